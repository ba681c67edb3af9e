//! Building the suites of models, and finding out what they hold.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gmp_loom_report::properties::Properties;
use serde::Deserialize;
use xshell::{Cmd, Shell, cmd};

use super::model::Model;
use crate::LIBRARIES;
use crate::own::PACKAGE;

/// The first cfg switches our crates to loom and the second crossbeam-epoch. Models are optimised,
/// for speed, but keep their assertions.
const RUSTFLAGS: &str = "--cfg gmp_loom --cfg crossbeam_loom -C debug-assertions";

/// A suite is any test target of these packages whose name starts with `loom`.
const SUITES: [&str; 9] =
    ["--locked", "-p", "gmp-core", "-p", "gmp-queues", "-p", "gmp-runtime", "--test", "loom*"];

/// The models that run on any backend, which suites include by path.
const SHARED_MODELS: [&str; 2] = ["gmp-queues/src/models/policy", "gmp-queues/src/models/queue"];

/// A model spends its time inside loom, so our own crates are built quickly instead.
const QUICK_BUILD: [&str; 3] = ["opt-level=1", "debug=false", "incremental=true"];

pub fn clippy(sh: &Shell, directory: &Path) -> Result<()> {
    let clippy = cargo(sh, "clippy", directory).args(SUITES).arg("--lib");
    Ok(clippy.args(["--features", "gmp-queues/conformance", "--", "-D", "warnings"]).run()?)
}

/// The command that runs the models in the workspace of a user's backend.
pub fn test_own<'a>(sh: &'a Shell, directory: &Path) -> Cmd<'a> {
    let test = cargo(sh, "test", directory).args(quick_build(&["gmp-core", "gmp-queues", PACKAGE]));
    // These are the flags that the manual gives. A backend's own use of crossbeam stays as it is.
    let test = test.env("RUSTFLAGS", "--cfg gmp_loom -C debug-assertions");
    test.args(["--release", "--package", PACKAGE, "--test", "loom", "--", "--nocapture"])
}

fn quick_build(packages: &[&str]) -> Vec<String> {
    let settings = packages.iter().flat_map(|package| {
        QUICK_BUILD.map(|setting| format!("--config=profile.release.package.{package}.{setting}"))
    });
    settings.collect()
}

/// A Cargo command with loom switched on. It needs a target directory of its own, since other flags
/// would make Cargo rebuild everything.
fn cargo<'a>(sh: &'a Shell, subcommand: &str, directory: &Path) -> Cmd<'a> {
    cmd!(sh, "cargo {subcommand} --target-dir {directory}")
        .quiet()
        .env("RUSTFLAGS", RUSTFLAGS)
        // It would take the place of `RUSTFLAGS`.
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
}

#[derive(Deserialize)]
struct Artifact {
    executable: PathBuf,
    target: Target,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    src_path: PathBuf,
}

/// Builds the suites of the current directory's workspace in `directory`, and lists their models.
pub fn build(sh: &Shell, directory: &Path) -> Result<Vec<Model>> {
    let messages = cargo(sh, "test", directory)
        .args(SUITES)
        .args(["--release", "--no-run", "--message-format", "json-render-diagnostics"])
        .args(quick_build(&LIBRARIES))
        .read()
        .context("the models did not build")?;
    let mut models = Vec::new();
    for suite in messages.lines().filter_map(|line| serde_json::from_str::<Artifact>(line).ok()) {
        let name = &suite.target.name;
        models.extend(list(sh, &suite).with_context(|| format!("in suite `{name}`"))?);
    }
    models.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(models)
}

fn list(sh: &Shell, Artifact { executable, target }: &Artifact) -> Result<Vec<Model>> {
    let mut properties = Properties::default();
    let own = target.src_path.parent().context("its source has no directory")?;
    for folder in SHARED_MODELS.map(Path::new).into_iter().chain([own]) {
        for file in sh.read_dir(folder)? {
            if file.extension().is_some_and(|extension| extension == "rs") {
                properties.read(&sh.read_file(file)?);
            }
        }
    }
    let listing = cmd!(sh, "{executable} --list --format terse").quiet().read()?;
    let tests = listing.lines().filter_map(|line| line.strip_suffix(": test"));
    // A shipped file that a suite includes brings its unit tests along.
    let models = tests
        .filter(|test| !test.split("::").any(|module| module == "tests"))
        .map(|test| Ok(model(executable, &target.name, test, properties.of(test)?)))
        .collect::<Result<Vec<_>>>()?;
    ensure!(!models.is_empty(), "it holds no models");
    Ok(models)
}

/// A backend's models have its name, in snake case, as a module in their path.
pub fn model(executable: &Path, suite: &str, test: &str, property: &str) -> Model {
    let is_in = |backend: &&str| test.split("::").any(|at| at == backend.replace('-', "_"));
    Model::new(
        &format!("{suite}::{test}"),
        crate::backends().find(is_in),
        property,
        executable,
        test,
    )
}

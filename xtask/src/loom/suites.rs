//! Building the suites of models, and finding out what they hold.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use syn::visit::Visit;
use xshell::{Cmd, Shell, cmd};

use super::model::Model;
use crate::LIBRARIES;

/// The first cfg switches our crates to loom and the second crossbeam-epoch. Models are optimised,
/// for speed, but keep their assertions.
const RUSTFLAGS: &str = "--cfg gmp_loom --cfg crossbeam_loom -C debug-assertions";

/// A suite is any test target of these packages whose name starts with `loom`.
const SUITES: [&str; 8] =
    ["-p", "gmp-core", "-p", "gmp-queues", "-p", "gmp-runtime", "--test", "loom*"];

/// A model spends its time inside loom, so our own crates are built quickly instead.
const QUICK_BUILD: [&str; 3] = ["opt-level=1", "debug=false", "incremental=true"];

pub fn clippy(sh: &Shell, directory: &Path) -> Result<()> {
    Ok(cargo(sh, "clippy", directory).args(["--", "-D", "warnings"]).run()?)
}

/// A Cargo command with loom switched on. It needs a target directory of its own, since other flags
/// would make Cargo rebuild everything.
fn cargo<'a>(sh: &'a Shell, subcommand: &str, directory: &Path) -> Cmd<'a> {
    let suites = SUITES;
    cmd!(sh, "cargo {subcommand} --locked {suites...} --target-dir {directory}")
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
    let profile = LIBRARIES.iter().flat_map(|package| {
        QUICK_BUILD.map(|setting| format!("--config=profile.release.package.{package}.{setting}"))
    });
    let messages = cargo(sh, "test", directory)
        .args(["--release", "--no-run", "--message-format", "json-render-diagnostics"])
        .args(profile)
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
    for file in sh.read_dir(target.src_path.parent().context("its source has no directory")?)? {
        if file.extension().is_some_and(|extension| extension == "rs") {
            properties.read(&sh.read_file(file)?)?;
        }
    }
    let listing = cmd!(sh, "{executable} --list --format terse").quiet().read()?;
    let tests = listing.lines().filter_map(|line| line.strip_suffix(": test"));
    // A shipped file that a suite includes brings its unit tests along.
    let models = tests
        .filter(|test| !test.split("::").any(|module| module == "tests"))
        .map(|test| Ok(Model::new(executable, &target.name, test, properties.of(test)?)))
        .collect::<Result<Vec<_>>>()?;
    ensure!(!models.is_empty(), "it holds no models");
    Ok(models)
}

/// The first paragraph of each function's doc comment, by the function's name.
#[derive(Default)]
pub struct Properties(BTreeMap<String, Vec<String>>);

impl Properties {
    pub fn read(&mut self, source: &str) -> Result<()> {
        self.visit_file(&syn::parse_file(source)?);
        Ok(())
    }

    pub fn of(&self, test: &str) -> Result<&str> {
        let function = test.rsplit("::").next().unwrap_or(test);
        match self.0.get(function).map(Vec::as_slice) {
            Some([property]) => Ok(property),
            Some(_) => {
                bail!("several functions are named `{function}`, so its property is unclear")
            }
            None => bail!("model `{function}` needs a doc comment that states its property"),
        }
    }
}

impl Visit<'_> for Properties {
    fn visit_item_fn(&mut self, function: &syn::ItemFn) {
        let lines = function.attrs.iter().filter_map(doc_line);
        let paragraph: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        if !paragraph.is_empty() {
            self.0.entry(function.sig.ident.to_string()).or_default().push(paragraph.join(" "));
        }
    }
}

fn doc_line(attribute: &syn::Attribute) -> Option<String> {
    let doc = attribute.meta.require_name_value().ok().filter(|it| it.path.is_ident("doc"))?;
    let syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) = &doc.value else {
        return None;
    };
    Some(text.value().trim().to_owned())
}

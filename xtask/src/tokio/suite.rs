//! tokio's own tests, from its published package, on the real tokio and on the drop-in.
//!
//! All the files are modules of one program, which is far quicker to build. Each test still runs in a
//! process of its own.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use xshell::cmd;

use super::setup::{Setup, Tokio, drop_in, package};

const TIME_LIMIT: Duration = Duration::from_secs(180);

/// A runtime of gmp's warns of this unknown option as it starts, which shows that a test used one.
const PROBE: &str = "probe=1";

/// `gmp-tokio/checks/suite.toml`. Each entry gives a reason.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Exceptions {
    files_left_out: BTreeMap<String, String>,
    differences: BTreeMap<String, String>,
}

struct Outcome {
    passed: bool,
    started_gmp: bool,
    output: String,
}

pub fn run(setup: &Setup, filter: Option<&str>) -> Result<()> {
    let exceptions: Exceptions =
        toml::from_str(&setup.sh.read_file(drop_in().join("checks/suite.toml"))?)?;
    let [real, ours] = [Tokio::Real, Tokio::DropIn].map(|tokio| build(setup, &exceptions, tokio));
    let (real, ours) = (real?, ours?);
    let (mut names, our_names) = (list(setup, &real)?, list(setup, &ours)?);
    ensure!(names == our_names, "the two builds have different tests");
    let is_stale = |name: &&String| !names.contains(name);
    let stale: Vec<_> = exceptions.differences.keys().filter(is_stale).collect();
    ensure!(stale.is_empty(), "suite.toml names tests that do not exist: {stale:?}");
    names.retain(|name| filter.is_none_or(|filter| name.contains(filter)));
    ensure!(!names.is_empty(), "no test matches");

    let (mut controls, mut passed, mut on_gmp, mut failures) = (0, 0, 0, Vec::new());
    for name in &names {
        if !run_one(setup, &real, name)?.passed {
            eprintln!("{name} fails on the real tokio");
            continue;
        }
        controls += 1;
        if let Some(reason) = exceptions.differences.get(name) {
            eprintln!("{name} is not run: {reason}");
            continue;
        }
        let outcome = run_one(setup, &ours, name)?;
        passed += usize::from(outcome.passed);
        on_gmp += usize::from(outcome.passed && outcome.started_gmp);
        if !outcome.passed {
            eprintln!("FAILED: {name}\n{}", outcome.output);
            failures.push(name);
        }
    }
    eprintln!(
        "Of {} tests, {controls} pass on tokio {}. {passed} of those pass on the drop-in, and {on_gmp} \
         of them start gmp.",
        names.len(),
        setup.version
    );
    ensure!(failures.is_empty(), "these pass only on the real tokio: {failures:#?}");
    ensure!(on_gmp > 0 || filter.is_some(), "no test started gmp");
    Ok(())
}

fn build(setup: &Setup, exceptions: &Exceptions, tokio: Tokio) -> Result<PathBuf> {
    let published: toml::Table = setup.sh.read_file(setup.source.join("Cargo.toml"))?.parse()?;
    let mut dependencies = String::from("[dependencies]\n");
    let targets = published["target"].as_table().into_iter().flatten();
    let is_ours = |target: &str| {
        !["tokio_unstable", "loom", "windows", "freebsd"].iter().any(|it| target.contains(it))
            && !target.starts_with("cfg(all(target_family")
    };
    let tables = targets.filter(|(target, _)| is_ours(target)).filter_map(|(_, it)| it.as_table());
    for table in tables.chain([&published]).filter_map(|it| it.get("dev-dependencies")?.as_table())
    {
        table.iter().try_for_each(|(name, entry)| writeln!(dependencies, "{name} = {entry}"))?;
    }
    // The tests ask for the features of the package that they are in.
    let features = published["features"]["full"].as_array().context("tokio has no `full`")?;
    let mut own = String::from("[features]\nfull = []\ntest-util = []\n");
    features.iter().try_for_each(|feature| writeln!(own, "{feature} = []"))?;
    dependencies += "bytes = \"1\"\npin-project-lite = \"0.2\"\n";
    dependencies += "tokio = { version = \"1\", features = [\"full\", \"test-util\"] }\n";
    let name = format!("suite-{tokio:?}").to_lowercase();
    let project = setup.project(&package(&name, &(dependencies + &own)), tokio)?;

    // One file looks for this in the root of its crate.
    let mut root = String::from("use tokio::time;\n");
    for file in setup.sh.read_dir(setup.source.join("tests"))? {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        if file.is_file() && !exceptions.files_left_out.contains_key(&*stem) {
            writeln!(root, "#[path = {file:?}] mod {stem};")?;
        }
    }
    project.sh.write_file("src/lib.rs", root)?;
    project.build(
        &["rustc", "--lib", "--all-features", "--profile", "test", "--quiet"],
        &["--cap-lints", "allow"],
    )
}

fn list(setup: &Setup, program: &Path) -> Result<Vec<String>> {
    let list = |only: &[&str]| -> Result<Vec<String>> {
        let text = cmd!(setup.sh, "{program} --list --format terse {only...}").read()?;
        Ok(text.lines().filter_map(|line| line.strip_suffix(": test")).map(str::to_owned).collect())
    };
    let (mut all, ignored) = (list(&[])?, list(&["--ignored"])?);
    all.retain(|name| !ignored.contains(name));
    Ok(all)
}

fn run_one(setup: &Setup, program: &Path, name: &str) -> Result<Outcome> {
    let mut file = tempfile::tempfile()?;
    let mut command = Command::new(program);
    command
        .args([name, "--exact", "--nocapture"])
        .current_dir(&setup.source)
        .env("GMP_DEBUG", PROBE);
    command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file.try_clone()?);
    let status = crate::wait_or_kill(command.spawn()?, TIME_LIMIT)?;
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    let output = String::from_utf8_lossy(&bytes) + if status.is_none() { "\nIt hung." } else { "" };
    Ok(Outcome {
        passed: status.is_some_and(|status| status.success()),
        started_gmp: output.contains("GMP_DEBUG"),
        output: output.into_owned(),
    })
}

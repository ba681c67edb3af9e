//! Builds the sample programs that a plan needs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use super::catalogue::{Language, Program};
use super::plan::Plan;
use super::simulation::Simulation;

/// As major and minor version. `gmp-bench/go/go.mod` asks for the same.
const OLDEST_GO: (u32, u32) = (1, 24);

/// The path of each program that was built, by its name.
pub type Executables = BTreeMap<String, PathBuf>;

pub struct Built {
    pub executables: Executables,
    /// One build of the simulator has one set of curves, so they are part of the build.
    pub simulation: Option<Simulation>,
    /// Why each missing peer is missing.
    pub notes: Vec<String>,
    /// The harness's own directory, inside Cargo's target directory.
    pub directory: PathBuf,
}

/// The programs that have gmp's backends are built in the workspace of `ours`, and have to build. Any other
/// is left out with a note if it does not. That includes the drop-in, which has to fetch tokio.
pub fn programs(sh: &Shell, ours: &Shell, plan: &Plan<'_>) -> Result<Built> {
    let programs: BTreeMap<&str, &Program> = (plan.rows.iter())
        .flat_map(|planned| &planned.contenders)
        .map(|contender| (contender.program.name.as_str(), contender.program))
        .collect();
    let directory = crate::target_directory(sh)?.join("bench-matrix");
    let simulation = plan.simulates.then(|| Simulation::curves(ours)).transpose()?;
    let mut built =
        Built { executables: Executables::new(), simulation, notes: Vec::new(), directory };
    let loads: BTreeSet<_> = plan.rows.iter().filter_map(|it| it.row.load.as_ref()).collect();
    for name in loads {
        eprintln!("Building sample-{name}");
        built.executables.insert(name.clone(), build_rust(sh, name, &[], None)?);
    }
    for (name, program) in programs {
        eprintln!("Building sample-{name}");
        let executable = match program.language {
            Language::Rust => {
                let sh = if program.gmp_backends { ours } else { sh };
                let name = program.executable.as_deref().unwrap_or(name);
                build_rust(sh, name, &program.features, program.cfg.as_deref())
            }
            Language::DropIn => crate::tokio::build_sample(sh),
            Language::Go => build_go(sh, &built.directory),
        };
        match executable {
            Ok(path) => drop(built.executables.insert(name.to_owned(), path)),
            Err(error) if !program.gmp_backends => {
                built.notes.push(format!("{name} is left out: {error:#}"))
            }
            Err(error) => return Err(error.context(format!("cannot build sample-{name}"))),
        }
    }
    Ok(built)
}

fn build_rust(sh: &Shell, name: &str, features: &[String], cfg: Option<&str>) -> Result<PathBuf> {
    let features = features.join(",");
    let mut build = cmd!(
        sh,
        "cargo build --release --package gmp-bench --no-default-features --features {name},{features}
         --bin sample-{name} --message-format json-render-diagnostics"
    );
    if let Some(cfg) = cfg {
        let inherited = sh.var("RUSTFLAGS").unwrap_or_default();
        build = build.env("RUSTFLAGS", format!("{inherited} --cfg {cfg}"));
    }
    let messages = build.read()?;
    crate::executables_in(&messages).next().context("Cargo reported no executable")
}

fn build_go(sh: &Shell, directory: &Path) -> Result<PathBuf> {
    let (major, minor) = OLDEST_GO;
    let version =
        go_version(sh).with_context(|| format!("no Go {major}.{minor} or newer on PATH"))?;
    ensure!(!is_too_old(&version), "{version} is older than Go {major}.{minor}");
    let executable = directory.join("sample-go");
    let build = cmd!(sh, "go build -C gmp-bench/go -buildvcs=false -o {executable} .");
    build.env("CGO_ENABLED", "0").quiet().run()?;
    Ok(executable)
}

/// Such as `go1.26.3`.
pub fn go_version(sh: &Shell) -> Option<String> {
    cmd!(sh, "go env GOVERSION").ignore_stderr().read().ok()
}

/// A version in an unknown form, such as a development build's, is left to `go build` to judge.
pub(super) fn is_too_old(version: &str) -> bool {
    let mut numbers = version.split(|c: char| !c.is_ascii_digit()).filter_map(|n| n.parse().ok());
    numbers.next().zip(numbers.next()).is_some_and(|found| found < OLDEST_GO)
}

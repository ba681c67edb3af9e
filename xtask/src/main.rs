//! The project's commands. They run the libraries through Cargo and link none of them.

#[path = "../../gmp-queues/src/backends.rs"]
mod backends;
mod ci;
mod examples;
mod loom;
mod matrix;
mod own;
mod packaging;
mod sim;
mod stress;
mod tokio;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use gmp_loom_report::{markdown, replace_file, wait_or_kill};
use xshell::{Shell, cmd};

/// The crates that are published, and whose protocols the loom models run.
const LIBRARIES: [&str; 3] = ["gmp-core", "gmp-queues", "gmp-runtime"];

/// The commands for working on gmp.
#[derive(Parser)]
#[command(bin_name = "cargo xtask", arg_required_else_help = true)]
enum Command {
    /// Measure every backend beside tokio, smol, may, Go and plain threads
    BenchMatrix(matrix::Args),
    /// Run every check that needs only a Rust toolchain
    Ci(ci::Args),
    /// Model-check the lock-free protocols with loom
    Loom(loom::Args),
    /// Compare the backends on a simulated machine with up to 256 Ps
    Sim(sim::Args),
    /// Run random mixes of everything, with delays and faults injected
    Stress(stress::Args),
    /// Check the drop-in for tokio, or show what it changes
    Tokio(tokio::Args),
}

impl Command {
    fn run(self) -> Result<()> {
        let sh = Shell::new()?;
        sh.change_dir(workspace_root());
        match self {
            Self::BenchMatrix(args) => matrix::run(&sh, &args),
            Self::Ci(args) => ci::run(&sh, &args),
            Self::Loom(args) => loom::run(&sh, &args),
            Self::Sim(args) => sim::run(&sh, &args),
            Self::Stress(args) => stress::run(&sh, &args),
            Self::Tokio(args) => tokio::run(&sh, &args),
        }
    }
}

/// The names of the built-in backends.
fn backends() -> impl Iterator<Item = &'static str> {
    backend_names!().into_iter().map(|(name, _)| name)
}

fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// Where Cargo builds, which the user may have moved.
fn target_directory(sh: &Shell) -> Result<PathBuf> {
    let metadata = cmd!(sh, "cargo metadata --no-deps --format-version 1").read()?;
    let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
    Ok(metadata["target_directory"].as_str().context("Cargo named no target directory")?.into())
}

/// The programs that Cargo's JSON messages say it built.
fn executables_in(messages: &str) -> impl Iterator<Item = PathBuf> {
    messages.lines().filter_map(|line| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        message["executable"].as_str().map(PathBuf::from)
    })
}

fn main() -> ExitCode {
    match Command::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

//! The project's commands. They run the other crates through Cargo and link none of them.

mod ci;
mod examples;
mod loom;
mod markdown;
mod matrix;
mod packaging;
mod sim;
mod stress;
mod tokio;

use std::path::{Path, PathBuf};
use std::process::{Child, ExitCode, ExitStatus};
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result};
use clap::Parser;
use wait_timeout::ChildExt;
use xshell::{Shell, cmd};

/// The crates that are published, and whose protocols the loom models run.
const LIBRARIES: [&str; 3] = ["gmp-core", "gmp-queues", "gmp-runtime"];

/// The commands for working on gmp.
#[derive(Parser)]
#[command(bin_name = "cargo xtask", arg_required_else_help = true)]
enum Command {
    /// Measure every backend beside tokio, smol, may, Go and plain threads
    BenchMatrix(matrix::Args),
    /// Run every check that needs only a Rust toolchain, curl and wrk
    Ci(ci::Args),
    /// Model-check the lock-free protocols with loom
    Loom(loom::Options),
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
            Self::Loom(options) => loom::run(&sh, &options),
            Self::Sim(args) => sim::run(&sh, &args),
            Self::Stress(args) => stress::run(&sh, &args),
            Self::Tokio(args) => tokio::run(&sh, &args),
        }
    }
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

/// How `child` ended, or `None` if it outlasted `timeout` and was killed.
fn wait_or_kill(mut child: Child, timeout: Duration) -> io::Result<Option<ExitStatus>> {
    let exit = child.wait_timeout(timeout)?;
    if exit.is_none() {
        child.kill()?;
        child.wait()?;
    }
    Ok(exit)
}

/// Writes a draft and renames it, so that no reader sees half of a file.
fn replace_file(path: &Path, contents: &str) -> io::Result<()> {
    let mut draft = path.as_os_str().to_owned();
    draft.push(format!(".draft{}", std::process::id()));
    fs::write(&draft, contents)?;
    fs::rename(draft, path)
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

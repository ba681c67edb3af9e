//! `cargo xtask sim`: builds the simulator and hands it the command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{self, Command};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    forwarded: Vec<OsString>,
}

pub fn build(sh: &Shell) -> Result<PathBuf> {
    cmd!(sh, "cargo build --release --package gmp-bench --features sim --bin sim").quiet().run()?;
    program(sh)
}

/// Where [`build`] leaves the simulator.
pub fn program(sh: &Shell) -> Result<PathBuf> {
    Ok(crate::target_directory(sh)?.join("release/sim"))
}

pub fn run(sh: &Shell, args: &Args) -> Result<()> {
    let program = build(sh)?;
    // Not through the shell, so that a trace's path is relative to where the user stands.
    let status = Command::new(&program).args(&args.forwarded).status();
    let status = status.with_context(|| format!("cannot run {}", program.display()))?;
    // It has explained any failure itself.
    process::exit(status.code().with_context(|| format!("the simulator ended with {status}"))?)
}

//! `cargo xtask sim`: builds the simulator and hands it the command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{self, Command};

use anyhow::{Context, Result, anyhow};
use xshell::{Shell, cmd};

use crate::own::Own;

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    forwarded: Vec<OsString>,
}

impl Args {
    /// The one option that decides how the simulator is built.
    fn own(&self) -> Result<Option<Own>> {
        let mut words = self.forwarded.iter().map(|word| word.to_string_lossy());
        while let Some(word) = words.next() {
            let value = match word.strip_prefix("--own") {
                Some("") => words.next().unwrap_or_default().into_owned(),
                Some(rest) if rest.starts_with('=') => rest[1..].to_owned(),
                _ => continue,
            };
            return value.parse().map(Some).map_err(|why| anyhow!("--own: {why}"));
        }
        Ok(None)
    }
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
    let own = args.own()?.map(|own| own.conforming_workspace(sh)).transpose()?;
    let program = build(own.as_ref().map_or(sh, |own| &own.sh))?;
    // Not through the shell, so that a trace's path is relative to where the user stands.
    let status = Command::new(&program).args(&args.forwarded).status();
    let status = status.with_context(|| format!("cannot run {}", program.display()))?;
    // It has explained any failure itself.
    process::exit(status.code().with_context(|| format!("the simulator ended with {status}"))?)
}

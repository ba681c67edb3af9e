//! `gmp-loom-verify`: whether a report can be cited.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

const USAGE: &str = "usage: gmp-loom-verify REPORT.json [--commit HASH]";

fn run() -> Result<String> {
    let mut args = pico_args::Arguments::from_env();
    if args.contains(["-h", "--help"]) {
        return Ok(USAGE.to_owned());
    }
    let commit: Option<String> = args.opt_value_from_str("--commit")?;
    let path: PathBuf = args.opt_free_from_str()?.context(USAGE)?;
    let rest = args.finish();
    ensure!(rest.is_empty(), "unexpected arguments {rest:?}\n{USAGE}");
    gmp_loom_report::verify::verify(&path, commit.as_deref())
}

fn main() -> ExitCode {
    let outcome = run().map(|summary| println!("{summary}"));
    outcome
        .inspect_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

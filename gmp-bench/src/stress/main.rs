//! Runs seeded random mixes of everything in the runtime, with delays and faults injected.
//! `docs/internals/stress.md` says what is run, checked and injected.

mod inject;
mod ledger;
mod plan;
mod resources;
mod round;
mod scenarios;
mod supervisor;
mod worker;
mod world;

use anyhow::{Result, ensure};
use std::process::ExitCode;
use std::time::Duration;

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run() -> Result<()> {
    let mut args = pico_args::Arguments::from_env();
    if args.contains(worker::FLAG) {
        return worker::serve();
    }
    let seconds: u32 = args.value_from_str("--seconds")?;
    let jobs = args.opt_value_from_str("--jobs")?.unwrap_or(1);
    let seed = args.opt_value_from_str("--seed")?;
    let unknown = args.finish();
    ensure!(unknown.is_empty(), "unknown arguments: {unknown:?}");
    supervisor::run(Duration::from_secs(seconds.into()), jobs, seed)
}

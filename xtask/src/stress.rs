//! `cargo xtask stress`: builds the stress program, optimised and with debug assertions, and runs it.

use anyhow::Result;
use clap::value_parser;
use xshell::{Shell, cmd};

use crate::own::Own;

const SECONDS: u32 = 60;
const JOBS: u32 = 1;

#[derive(clap::Args)]
pub struct Args {
    /// How long to keep starting rounds
    #[arg(long, default_value_t = SECONDS, value_parser = value_parser!(u32).range(1..))]
    seconds: u32,
    /// Repeat this one round, as a failure names it [default: a new seed for each round]
    #[arg(long)]
    seed: Option<u64>,
    /// How many processes run rounds at once; more than the cores oversubscribes them
    #[arg(long, default_value_t = JOBS, value_parser = value_parser!(u32).range(1..=256))]
    jobs: u32,
    /// Run every round on a backend of your own: its crate's folder, and its type
    #[arg(long, value_name = "PATH=TYPE")]
    own: Option<Own>,
}

impl Default for Args {
    fn default() -> Self {
        Self { seconds: SECONDS, seed: None, jobs: JOBS, own: None }
    }
}

pub fn run(sh: &Shell, args: &Args) -> Result<()> {
    let (seconds, jobs) = (args.seconds.to_string(), args.jobs.to_string());
    let seed = args.seed.map(|seed| format!("--seed={seed}"));
    let own = args.own.as_ref().map(|own| own.conforming_workspace(sh)).transpose()?;
    let (sh, locked) = own.as_ref().map_or((sh, Some("--locked")), |own| (&own.sh, None));
    Ok(cmd!(
        sh,
        "cargo run {locked...} --profile stress --package gmp-bench --no-default-features
         --features stress --bin stress -- --seconds {seconds} --jobs {jobs} {seed...}"
    )
    .run()?)
}

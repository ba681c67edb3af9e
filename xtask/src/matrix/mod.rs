//! `cargo xtask bench-matrix`: every backend, workload and number of procs, beside the peers.

mod build;
mod catalogue;
mod compare;
mod host;
mod plan;
mod report;
mod runner;
mod sample;
mod table;
#[cfg(test)]
mod tests;

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use xshell::Shell;

pub use catalogue::Catalogue;
use host::Host;
use plan::{Filters, Plan};
use report::{Report, Settings};

const QUICK_SAMPLES: u32 = 3;
const FULL_SAMPLES: u32 = 7;

#[derive(clap::Args)]
pub struct Args {
    /// Take fewer and smaller samples
    #[arg(long)]
    quick: bool,

    #[command(flatten)]
    filters: Filters,

    /// Samples for each cell [default: 7, or 3 with --quick; fewer on slow rows]
    #[arg(long, value_name = "N")]
    samples: Option<NonZeroU32>,

    /// How long a sample may take before it counts as hung
    #[arg(long, value_name = "SECONDS", default_value = "60")]
    timeout: NonZeroU32,

    /// Where to save the run [default: a new file in target/bench-matrix]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Build the chosen sample programs and measure nothing
    #[arg(long)]
    build_only: bool,

    /// Print the tables of a saved run and measure nothing
    #[arg(long, value_name = "FILE", exclusive = true)]
    show: Option<PathBuf>,
}

pub fn run(sh: &Shell, args: &Args) -> Result<()> {
    if let Some(path) = &args.show {
        print!("{}", table::whole(&Report::load(path)?));
        return Ok(());
    }

    let catalogue = Catalogue::load()?;
    let cpus = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let plan = Plan::new(&catalogue, &args.filters, if args.quick { 1 } else { cpus })?;
    let built = build::programs(sh, &plan)?;
    if args.build_only {
        built.executables.values().for_each(|path| println!("{}", path.display()));
        built.notes.iter().for_each(|note| eprintln!("note: {note}"));
        return Ok(());
    }

    let usual_samples = if args.quick { QUICK_SAMPLES } else { FULL_SAMPLES };
    let settings = Settings {
        quick: args.quick,
        samples: args.samples.map_or(usual_samples, NonZeroU32::get),
        samples_chosen: args.samples.is_some(),
    };
    let mut report = Report::new(Host::describe(sh, cpus), settings, &catalogue, built.notes);
    let path = args.out.clone().unwrap_or_else(|| {
        built.directory.join(format!("{}.json", report.host.started_unix_seconds))
    });
    let timeout = Duration::from_secs(args.timeout.get().into());

    report.save(&path)?;
    eprintln!("Saving to {}\n", path.display());
    println!("{}", table::heading(&report));
    runner::run(&plan, &built.executables, timeout, &mut report, &path)?;
    print!("{}", table::summary(&report));

    let failures = report.failures_of_gmp();
    ensure!(failures == 0, "gmp crashed or hung in {failures} of the cells");
    Ok(())
}

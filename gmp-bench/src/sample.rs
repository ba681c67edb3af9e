//! The command line that every sample program shares.

use std::num::{NonZeroU64, NonZeroUsize};
use std::process::ExitCode;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use pico_args::Arguments;

use crate::catalogue::Suite;
use crate::measure::{Outcome, Stopwatch, peak_memory};

const USAGE: &str = "usage: sample-NAME ROW [--procs N] [--backend NAME] [--size OPERATIONS]";

/// The warm-up is the same workload at this fraction of the size.
const WARM_UP_DIVISOR: u64 = 10;

/// What to measure.
#[derive(Debug)]
#[non_exhaustive]
pub struct Request {
    /// A row of the catalogue.
    pub row: String,
    /// How many threads may run Gs at once.
    pub procs: usize,
    /// Which of the program's backends to use, if it has several.
    pub backend: Option<String>,
    /// How many operations to perform.
    pub size: u64,
    /// Whether the row shows the scheduler's own counts.
    pub observed: bool,
}

impl Request {
    /// Calls `workload` with a small size to warm up, and again with the full one.
    pub fn warm_up_and_run(&self, workload: impl Fn(u64) -> Result<Outcome>) -> Result<Outcome> {
        // Memory left over from a warm-up would be used again, and escape the count.
        if !self.row.starts_with("parked") {
            workload((self.size / WARM_UP_DIVISOR).max(1))?;
        }
        let watch = Stopwatch::start();
        let mut metrics = match workload(self.size)? {
            Outcome::Measured(metrics) => {
                metrics.with("cpu_time", watch.cpu_time().as_nanos() as f64)
            }
            other => return Ok(other),
        };
        if let Some(bytes) = peak_memory() {
            metrics = metrics.with("peak_memory", bytes);
        }
        Ok(Outcome::Measured(metrics))
    }

    /// The requested one of `backends`, or else the first.
    pub fn choose_backend<T: Copy>(&self, backends: &[(&str, T)]) -> Result<T> {
        choose_backend(self.backend.as_deref().unwrap_or(backends[0].0), backends)
    }

    fn parse(suite: Suite, mut args: Arguments) -> Result<Self> {
        let procs = positive(&mut args, "--procs")?.map_or(1, NonZeroUsize::get);
        let size = positive(&mut args, "--size")?.map(NonZeroU64::get);
        let backend = args.opt_value_from_str("--backend")?;
        let Some(name) = args.opt_free_from_str::<String>()? else { bail!("name a row\n{USAGE}") };
        let rest = args.finish();
        ensure!(rest.is_empty(), "unexpected arguments {rest:?}\n{USAGE}");

        let rows = suite.rows();
        let Some(row) = rows.iter().find(|row| row.name == name) else {
            return Err(unknown("row", &name, rows.iter().map(|row| row.name.as_str())));
        };
        let observed = row.metrics.iter().any(|metric| metric == "longest_wait");
        Ok(Self { row: name, procs, backend, size: size.unwrap_or(row.size), observed })
    }
}

pub(crate) fn choose_backend<T: Copy>(wanted: &str, backends: &[(&str, T)]) -> Result<T> {
    match backends.iter().find(|(name, _)| *name == wanted) {
        Some(&(_, backend)) => Ok(backend),
        None => Err(unknown("backend", wanted, backends.iter().map(|(name, _)| *name))),
    }
}

fn positive<T>(args: &mut Arguments, flag: &'static str) -> Result<Option<T>>
where
    T: FromStr<Err: std::fmt::Display>,
{
    args.opt_value_from_str(flag).with_context(|| format!("{flag} takes a positive number"))
}

pub(crate) fn unknown<'a>(
    kind: &str,
    name: &str,
    valid: impl Iterator<Item = &'a str>,
) -> anyhow::Error {
    anyhow!("unknown {kind} `{name}`; choose from: {}", valid.collect::<Vec<_>>().join(", "))
}

/// The `main` of a sample program: reads the request, takes the sample and prints its metrics.
pub fn main(suite: Suite, take: impl FnOnce(&Request) -> Result<Outcome>) -> ExitCode {
    let mut args = Arguments::from_env();
    if args.contains(["-h", "--help"]) {
        println!("{USAGE}");
        return ExitCode::SUCCESS;
    }
    finish(Request::parse(suite, args).and_then(|request| {
        // Or a runtime could win by using more CPUs than it has procs, which `hog_cpu` looks for.
        #[cfg(target_os = "linux")]
        if matches!(suite, Suite::Runtime) && request.row != "hog_cpu" {
            crate::threads::keep_to_cpus(request.procs)?;
        }
        take(&request)
    }))
}

/// Prints a sample's metrics, or why it has none.
pub fn finish(sample: Result<Outcome>) -> ExitCode {
    match sample {
        Ok(outcome) => {
            print!("{outcome}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

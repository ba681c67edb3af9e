//! The command line of `cargo xtask sim`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use clap::builder::RangedU64ValueParser;
use clap::{Parser, ValueEnum};

use super::report::{Report, Row, name};
use super::{Backend, Costs, Figures, MAX_PROCS, Prices, Script, Setup, Workload};

/// The largest `--grain`. Long computations are simulated a millisecond at a time.
const MAX_GRAIN: f64 = 100.0;

/// Compares the backends on a simulated machine with many cores
#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask sim", after_help = describe_costs())]
pub struct Args {
    /// The workloads to run [default: all]
    #[arg(long, value_delimiter = ',')]
    workload: Vec<Workload>,
    /// The backends to run [default: all]
    #[arg(long, value_delimiter = ',')]
    backend: Vec<Backend>,
    /// Adds a backend of your own: its crate's folder, and its type
    #[arg(long, value_name = "PATH=TYPE")]
    own: Option<String>,
    /// The numbers of Ps [default: the powers of two up to 256]
    #[arg(long, value_delimiter = ',', value_parser = RangedU64ValueParser::<usize>::from(1..=MAX_PROCS as u64))]
    procs: Vec<usize>,
    /// Decides every random choice
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Multiplies every computation: 0 leaves only the scheduler's own work
    #[arg(long, default_value_t = 1.0)]
    grain: f64,
    /// Sets one of the costs below
    #[arg(long, value_name = "NAME=NANOS", value_delimiter = ',')]
    cost: Vec<String>,
    /// Starts with one thread rather than one for each P
    #[arg(long)]
    cold: bool,
    /// Prints JSON instead of a table
    #[arg(long)]
    json: bool,
    /// Writes a Chrome trace of the one run that the filters select
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Runs the seed's random script and checks the invariants, as the property tests do
    #[arg(long, conflicts_with_all = ["workload", "grain", "cost", "cold", "json"])]
    audit: bool,
    /// Also runs on the real runtime, and prints the simulator's error [default: fifo-ring, 1 and 2 Ps]
    #[cfg(feature = "gmp")]
    #[arg(long, conflicts_with_all = ["audit", "cold", "trace"])]
    validate: bool,
}

fn describe_costs() -> String {
    let mut costs = Costs::default();
    let line = |(name, value, meaning)| format!("\n  {name:<11}{value:>6}  {meaning}");
    format!("Costs, in nanoseconds:{}", costs.entries().into_iter().map(line).collect::<String>())
}

fn or_default<T: Clone>(chosen: &[T], default: &[T]) -> Vec<T> {
    if chosen.is_empty() { default } else { chosen }.to_vec()
}

impl Args {
    /// Does what the arguments ask, and prints the result.
    pub fn run(&self) -> Result<()> {
        ensure!((0.0..=MAX_GRAIN).contains(&self.grain), "--grain must be 0 to {MAX_GRAIN}");
        ensure!(self.own.is_none() || cfg!(gmp_own), "--own works only through `cargo xtask sim`");
        let mut costs = Costs::default();
        self.cost.iter().try_for_each(|setting| costs.set(setting))?;
        let workloads = or_default(&self.workload, Workload::value_variants());
        let backends = or_default(&self.backend, Backend::value_variants());
        let mut out = io::stdout().lock();
        #[cfg(feature = "gmp")]
        if self.validate {
            let backends = or_default(&self.backend, &Backend::value_variants()[..1]);
            let setups = self.setups(&backends, &or_default(&self.procs, &[1, 2]), costs)?;
            return super::real::validate(&workloads, self.grain, &setups, self.json, out);
        }
        let powers: Vec<_> = (0..=MAX_PROCS.ilog2()).map(|power| 1 << power).collect();
        let setups = self.setups(&backends, &or_default(&self.procs, &powers), costs)?;
        ensure!(
            self.trace.is_none() || setups.len() == 1 && (self.audit || workloads.len() == 1),
            "--trace needs one run: give one --workload (or --audit), --backend and --procs"
        );
        if self.audit {
            return self.audit(&setups, out);
        }
        let mut report = Report::new(self.seed, self.grain, self.cold, costs, &setups);
        for workload in workloads {
            self.compare(workload, &setups, &mut report.rows)?;
        }
        if self.json {
            writeln!(out, "{}", serde_json::to_string_pretty(&report)?)?;
        } else {
            report.write_table(out)?;
        }
        Ok(())
    }

    fn setups(&self, backends: &[Backend], procs: &[usize], costs: Costs) -> Result<Vec<Setup>> {
        let (mut setups, traced) = (Vec::new(), self.trace.is_some());
        for &backend in backends {
            // An audit must replay on any machine.
            let (base, prices): (fn(_, _, _) -> Setup, _) = match self.audit {
                true => (Setup::audited, Prices::default()),
                false => (Setup::new, Prices::remembered(backend.name, backend.measure)?),
            };
            setups.extend(procs.iter().map(|&procs| {
                let setup = base(backend, procs, self.seed);
                Setup { costs, prices, cold: setup.cold || self.cold, traced, ..setup }
            }));
        }
        Ok(setups)
    }

    fn compare(&self, workload: Workload, setups: &[Setup], rows: &mut Vec<Row>) -> Result<()> {
        let script = workload.script(self.grain);
        for setups in setups.chunk_by(|a, b| a.backend.name == b.backend.name) {
            let alone = self.simulate(&Setup { procs: 1, traced: false, ..setups[0] }, &script)?;
            for setup @ &Setup { backend, procs, .. } in setups {
                let is_done = procs == 1 && !setup.traced;
                let figures = if is_done { alone } else { self.simulate(setup, &script)? };
                let speedup = alone.elapsed_ns as f64 / figures.elapsed_ns.max(1) as f64;
                rows.push(Row { workload, backend: backend.name, procs, speedup, figures });
            }
        }
        Ok(())
    }

    fn audit(&self, setups: &[Setup], mut out: impl Write) -> Result<()> {
        let script = Script::random(self.seed);
        for setup in setups {
            self.simulate(setup, &script)?;
            writeln!(out, "{} on {} Ps: the invariants hold", name(setup.backend), setup.procs)?;
        }
        Ok(())
    }

    /// Runs once. The trace is written even if the run fails, since that is when it is wanted.
    fn simulate(&self, setup: &Setup, script: &Script) -> Result<Figures> {
        let outcome = setup.run(script);
        if let (Some(path), Some(trace)) = (&self.trace, outcome.trace) {
            File::create(path)
                .and_then(|file| trace.write(BufWriter::new(file)))
                .with_context(|| format!("cannot write the trace to {}", path.display()))?;
        }
        let Setup { backend, procs, seed, .. } = *setup;
        outcome.result.map_err(|why| anyhow!("{} on {procs} Ps, seed {seed}: {why}", name(backend)))
    }
}

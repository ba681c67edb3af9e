//! The simulator's part of a run: its curves, and how far it is off where that can be checked.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use xshell::{Shell, cmd};

use super::compare::Spread;
use super::report::Resumed;

const PROCS: &str = "1,4,16,64,256";

/// The workloads as they are, and with nothing left but the scheduler's own work.
const CHECKED_GRAINS: [&str; 2] = ["1", "0"];

/// The fields of `cargo xtask sim --json` that the report shows.
#[derive(Debug, PartialEq, Deserialize, Serialize)]
pub struct Simulation {
    simulated: bool,
    pub seed: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    prices_ns: Option<serde_json::Value>,
    pub rows: Vec<Point>,
    #[serde(default)]
    pub checks: Vec<Check>,
    pub resumed: Option<Resumed>,
}

#[derive(Debug, PartialEq, Deserialize, Serialize)]
pub struct Point {
    pub workload: String,
    pub backend: String,
    pub procs: usize,
    pub speedup: f64,
    /// The first release did not save it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub elapsed_ns: Option<f64>,
}

/// One script, on the simulator and on the real runtime.
#[derive(Debug, PartialEq, Deserialize, Serialize)]
pub struct Check {
    pub workload: String,
    pub procs: usize,
    pub grain: f64,
    pub simulated_ns: f64,
    pub real_ns: f64,
}

impl Check {
    /// Makes the real time the median of its own and those of the same script among `others`.
    pub fn pool(&mut self, others: &[Self]) {
        let is_same = |it: &&Self| {
            (&it.workload, it.procs, it.grain) == (&self.workload, self.procs, self.grain)
        };
        let times = others.iter().filter(is_same).map(|it| it.real_ns).chain([self.real_ns]);
        self.real_ns = Spread::of(times.collect()).expect("it has its own time").median;
    }
}

impl Simulation {
    /// One build of the simulator always gives the same curves, so the last ones are kept with
    /// the prices that it measured.
    pub fn curves(sh: &Shell) -> Result<Self> {
        eprintln!("Building sim");
        let program = crate::sim::build(sh)?;
        let mut hasher = DefaultHasher::new();
        (fs::metadata(&program)?.modified()?, PROCS).hash(&mut hasher);
        let (key, cache) =
            (hasher.finish().to_string(), program.with_file_name("sim-prices/curves"));
        let cached = sh.read_file(&cache).unwrap_or_default();
        if let Some(Ok(curves)) = cached.strip_prefix(&key).map(serde_json::from_str) {
            return Ok(curves);
        }
        eprintln!("Simulating {PROCS} Ps");
        let json = cmd!(sh, "{program} --json --procs {PROCS}").read()?;
        sh.write_file(&cache, key + &json)?;
        serde_json::from_str(&json).context("cannot read the simulator's output")
    }

    /// Times the real runtime, so it wants the machine as quiet as the rows do.
    pub fn check(&mut self, sh: &Shell) -> Result<()> {
        let program = crate::sim::program(sh)?;
        for grain in CHECKED_GRAINS {
            let json = cmd!(sh, "{program} --validate --json --grain {grain}").read()?;
            self.checks.extend(serde_json::from_str::<Vec<Check>>(&json)?);
        }
        Ok(())
    }
}

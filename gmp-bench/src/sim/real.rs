//! The same scripts on the real runtime, to see how far off the simulator is.

use std::hint::black_box;
use std::io::Write;
use std::num::NonZero;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use gmp_runtime::chan::{self, Receiver, Sender};
use gmp_runtime::{JoinHandle, blocking, spawn, time, yield_now};
use serde::Serialize;

use super::program::{Op, Script};
use super::report::{name, table};
use super::{Setup, Workload};
use crate::contender::{Drivers, Runtime};
use crate::runtimes::gmp::Gmp;
use crate::workloads::fanout::compute;

/// The rows take turns this many times, so that a time in which the machine is slow affects all alike.
const ROUNDS: usize = 5;

/// In each round a row is run until it has taken this long, since the times of short runs vary widely.
const SHORTEST_TURN: Duration = Duration::from_millis(200);

/// One script on a real runtime, which only its first run finds cold.
struct RealRuns<'a> {
    workload: Workload,
    script: Script,
    setup: &'a Setup,
    runtime: Gmp,
    times: Vec<u64>,
}

impl RealRuns<'_> {
    fn take_turn(&mut self) {
        let start = Instant::now();
        while start.elapsed() < SHORTEST_TURN {
            self.times.push(measure(&self.runtime, &self.script).as_nanos() as u64);
        }
    }

    fn check(self, grain: f64) -> Result<Check> {
        let Self { workload, script, setup, mut times, .. } = self;
        times.sort_unstable();
        Ok(Check {
            workload: name(workload),
            backend: name(setup.backend),
            procs: setup.procs,
            grain,
            simulated_ns: setup.run(&script).result.map_err(|why| anyhow!(why))?.elapsed_ns,
            real_ns: times[times.len() / 2],
            real_range_ns: [times[0], times[times.len() - 1]],
        })
    }
}

/// One script, on the simulator and on the real runtime.
#[derive(Serialize)]
struct Check {
    workload: String,
    backend: String,
    procs: usize,
    grain: f64,
    simulated_ns: u64,
    /// The median.
    real_ns: u64,
    real_range_ns: [u64; 2],
}

/// Prints each workload's simulated time beside its real one.
pub(super) fn validate(
    workloads: &[Workload],
    grain: f64,
    setups: &[Setup],
    json: bool,
    mut out: impl Write,
) -> Result<()> {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let fits = setups.iter().all(|setup| setup.procs <= cores);
    ensure!(fits, "--validate needs a core for each P, and this machine has {cores}");
    let mut rows = Vec::new();
    for &workload in workloads {
        for setup in setups {
            let runtime = Gmp::start(setup.procs, Some(&name(setup.backend)), Drivers::Timers)?;
            let (script, times) = (workload.script(grain), Vec::new());
            rows.push(RealRuns { workload, script, setup, runtime, times });
        }
    }
    for _ in 0..ROUNDS {
        rows.iter_mut().for_each(RealRuns::take_turn);
    }
    let checks = rows.into_iter().map(|row| row.check(grain)).collect::<Result<Vec<_>>>()?;
    if json {
        return Ok(writeln!(out, "{}", serde_json::to_string_pretty(&checks)?)?);
    }
    let mut out = table(out);
    writeln!(out, "Simulated time against the median of real runs. Grain {grain}.")?;
    writeln!(out, "workload\tbackend\tPs\tsimulated ms\treal ms\treal range\terror\t")?;
    for Check { workload, backend, procs, simulated_ns, real_ns, real_range_ns, .. } in checks {
        let [simulated, real, least, most] =
            [simulated_ns, real_ns, real_range_ns[0], real_range_ns[1]].map(|ns| ns as f64 / 1e6);
        writeln!(
            out,
            "{workload}\t{backend}\t{procs}\t{simulated:.2}\t{real:.2}\t\
             {least:.2} to {most:.2}\t{:+.0}%\t",
            100.0 * (simulated / real - 1.0)
        )?;
    }
    Ok(out.flush()?)
}

/// What the Gs of one run share.
struct RunShared {
    channels: Vec<(Sender<()>, Receiver<()>)>,
    rounds_per_nano: f64,
}

fn measure(runtime: &Gmp, script: &Script) -> Duration {
    let channels = (0..script.channels).map(|_| chan::unbounded()).collect();
    // Leaked, so that the Gs share no reference count that the simulated ones lack.
    let shared = &*Box::leak(Box::new(RunShared { channels, rounds_per_nano: calibrate() }));
    let root = &**Box::leak(Box::new(Arc::clone(&script.root)));
    let timed = async move {
        let start = Instant::now();
        perform(shared, root).await;
        start.elapsed()
    };
    runtime.block_on(async { Gmp::join(spawn(timed)).await })
}

/// How fast this core computes now, when nothing disturbs it.
fn calibrate() -> f64 {
    const ROUNDS: u64 = 200_000;
    let rate = |_| {
        let start = Instant::now();
        black_box(compute(1, ROUNDS));
        ROUNDS as f64 / start.elapsed().as_nanos() as f64
    };
    (0..10).map(rate).fold(0.0, f64::max)
}

/// A function of its own, since a future that spawns its own kind cannot be shown to be `Send`.
fn spawn_program(shared: &'static RunShared, program: &'static [Op]) -> JoinHandle<()> {
    spawn(perform(shared, program))
}

async fn perform(shared: &'static RunShared, program: &'static [Op]) {
    let mut children = Vec::new();
    for op in program {
        match *op {
            Op::Compute(0) => {}
            Op::Compute(time) => {
                black_box(compute(1, (time as f64 * shared.rounds_per_nano) as u64));
            }
            Op::Yield => yield_now().await,
            Op::Sleep(nanos) => time::sleep(Duration::from_nanos(nanos)).await,
            Op::Block { time, declared } => {
                let call = || thread::sleep(Duration::from_nanos(time));
                if declared { blocking(call) } else { call() }
            }
            Op::Spawn(ref child) => children.push(spawn_program(shared, child)),
            Op::Background(_) | Op::SpawnWith(..) => unreachable!("no workload has these"),
            Op::Join => {
                for child in children.drain(..) {
                    Gmp::join(child).await;
                }
            }
            Op::Send(to) => shared.channels[to].0.send(()).await.expect("it is open"),
            Op::Receive(from) => shared.channels[from].1.recv().await.expect("it is open"),
        }
    }
}

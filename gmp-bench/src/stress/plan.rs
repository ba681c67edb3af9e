//! What a seed stands for.

use crate::inject::{Fault, Rates};
use fastrand::Rng;
use gmp_runtime::Preemption;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Every scenario is joined before shutdown.
    Drained,
    /// Shutdown comes after this long, and waits for every G.
    MidFlight(Duration),
    /// Shutdown comes after this long with no timeout, and has to leave some Gs behind.
    Abrupt(Duration),
}

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub backend: &'static str,
    pub preemption: Preemption,
    pub procs: usize,
    pub time_slice: Duration,
    pub keep_alive: Duration,
    /// A limit so low that it is reached. No G then holds a thread while it waits for another.
    pub max_threads: Option<usize>,
    /// How many threads the OS allows once the round has begun, if that is as low.
    pub more_threads: Option<usize>,
    /// Whether a second runtime gets half of the Gs. It is shut down after the first.
    pub has_twin: bool,
    pub scenarios: usize,
    /// A pause, after which as many scenarios are run again.
    pub interval: Option<Duration>,
    pub ending: Ending,
    pub traced: bool,
    pub stall_reports: bool,
    pub rates: Rates,
    /// When the supervisor stops the process, and for how long.
    pub freeze: Option<(Duration, Duration)>,
    pub script: u64,
}

impl Plan {
    pub fn new(seed: u64) -> Self {
        use Preemption::*;
        let rng = &mut Rng::with_seed(seed);
        let all = gmp_bench::backends::names();
        // A user's backend is the last, and gets every round.
        let backends = if cfg!(gmp_own) { &all[all.len() - 1..] } else { &all };
        let procs = pick(rng, &[1, 2, 8]);
        let (delays, faults) = (rng.u8(..4) > 0, rng.bool());
        let mut plan = Self {
            backend: pick(rng, backends),
            preemption: pick(rng, &[Adaptive, Detach, Suspend, Off]),
            procs,
            time_slice: Duration::from_micros(pick(rng, &[100, 500, 2000])),
            keep_alive: Duration::from_micros(pick(rng, &[0, 500, 10_000_000])),
            max_threads: one_in(rng, 6).then(|| rng.usize(1..=procs + 2)),
            more_threads: one_in(rng, 6).then(|| rng.usize(..12)),
            has_twin: one_in(rng, 5),
            // In a small round, nothing else comes along to cover up a lost wake-up.
            scenarios: pick(rng, &[1, 1, 2, 3, 6, 12, 30]),
            interval: match rng.u16(..500) {
                // When free stacks and cells are given back.
                0 => Some(Duration::from_millis(pick(rng, &[1000, 2000])) - up_to(rng, 10_000)),
                // When sysmon goes to sleep.
                1..100 => Some(Duration::from_micros(rng.u64(9000..13_000))),
                _ => None,
            },
            ending: match rng.u8(..32) {
                0 => Ending::Abrupt(up_to(rng, 10_000)),
                1..12 => Ending::MidFlight(up_to(rng, 20_000)),
                _ => Ending::Drained,
            },
            traced: one_in(rng, 12),
            stall_reports: one_in(rng, 8),
            rates: Rates::new(|fault| match fault {
                Fault::CallDelay | Fault::QueueDelay if delays => pick(rng, &[0, 4, 16, 64]),
                Fault::SignalDelay if delays => pick(rng, &[0, 4, 32]),
                Fault::CallDelay | Fault::QueueDelay | Fault::SignalDelay => 0,
                _ if faults => pick(rng, &[0, 0, 16, 128]),
                _ => 0,
            }),
            freeze: one_in(rng, 12).then(|| {
                // Past a second, suspended threads take sysmon for dead.
                let long = Duration::from_millis(1100);
                (up_to(rng, 10_000), if one_in(rng, 40) { long } else { up_to(rng, 50_000) })
            }),
            script: rng.u64(..),
        };
        // The closure that outlasts such a shutdown keeps a thread while it waits for other Gs.
        plan.more_threads.take_if(|_| matches!(plan.ending, Ending::Abrupt(_)));
        plan
    }
}

pub fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}

pub fn one_in(rng: &mut Rng, count: u32) -> bool {
    rng.u32(..count) == 0
}

/// At most `micros`, and often far less.
pub fn up_to(rng: &mut Rng, micros: u64) -> Duration {
    Duration::from_nanos(rng.u64(..=micros * 1000) >> pick(rng, &[0, 0, 2, 5]))
}

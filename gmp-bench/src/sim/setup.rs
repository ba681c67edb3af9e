//! What goes into a run, and what comes out.

use gmp_core::{Nanos, Preemption};
use serde::Serialize;

use super::{Costs, Prices, Script, Trace};

/// The most Ps that can be simulated.
pub const MAX_PROCS: usize = 256;

/// A design for a P's local queue.
#[derive(Clone, Copy, Debug)]
pub struct Backend {
    /// Its name on the command line.
    pub name: &'static str,
    pub(super) run: fn(&Setup, &Script) -> Outcome,
    pub(super) measure: fn() -> Prices,
}

/// The machine and the scheduler of one run.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Setup {
    /// The local queue.
    pub backend: Backend,
    /// From one to [`MAX_PROCS`].
    pub procs: usize,
    /// Decides the victims of steals, and how long each wake-up takes.
    pub seed: u64,
    /// What the machine charges.
    pub costs: Costs,
    /// What the backend's operations cost.
    pub prices: Prices,
    /// Whether to start with one M, as a new runtime does, rather than with one for each P.
    pub cold: bool,
    /// Whether to keep a [`Trace`].
    pub traced: bool,
    pub(super) preemption: Preemption,
    /// Whether threads stall at random, and the invariants are checked at every step.
    pub(super) erratic: bool,
}

impl Setup {
    /// A warm runtime with its default settings.
    pub fn new(backend: Backend, procs: usize, seed: u64) -> Self {
        let (costs, preemption) = (Costs::default(), Preemption::default());
        let prices = Prices::default();
        Self {
            backend,
            procs,
            seed,
            costs,
            prices,
            cold: false,
            traced: false,
            preemption,
            erratic: false,
        }
    }

    /// A test of the invariants, for [`Script::random`](super::Script::random). The seed also picks the settings.
    pub fn audited(backend: Backend, procs: usize, seed: u64) -> Self {
        let modes = [Preemption::Adaptive, Preemption::Detach, Preemption::Suspend];
        let (preemption, cold) = (modes[(seed % 3) as usize], seed % 2 == 1);
        Self { preemption, cold, erratic: true, ..Self::new(backend, procs, seed) }
    }
}

/// What came of a run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// Its figures, or the invariant that the scheduler broke.
    pub result: Result<Figures, String>,
    /// Its trace up to either, if one was asked for.
    pub trace: Option<Trace>,
}

/// Simulated figures, from the first run of the root G to its end.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Figures {
    /// The length of that time.
    pub elapsed_ns: Nanos,
    /// The part of the Ps' time in which they ran no G, searching included.
    pub idle_share: f64,
    /// The part in which they burned CPU in search of one.
    pub search_share: f64,
    /// Steals that took something.
    pub steals: u64,
    /// How often a full queue spilled into the global queue.
    pub overflows: u64,
    /// How often a P left a blocked M.
    pub handoffs: u64,
    /// How often a P left a hog.
    pub preemptions: u64,
    /// How often one thread woke another.
    pub thread_wakeups: u64,
    /// How many Ms there were at the end.
    pub threads: usize,
    /// How often a thread found the global queue's lock held.
    pub global_lock_waits: u64,
    /// The sum of those waits.
    pub global_lock_wait_ns: Nanos,
    /// How often a thread found the lock on the lists of idle Ps and Ms held.
    #[serde(rename = "roster_lock_waits")]
    pub idle_lock_waits: u64,
    /// The sum of those waits.
    #[serde(rename = "roster_lock_wait_ns")]
    pub idle_lock_wait_ns: Nanos,
    /// The longest that a runnable G waited for a P.
    pub longest_wait_ns: Nanos,
}

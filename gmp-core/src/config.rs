//! The scheduler's settings.

use crate::tuning;
use crate::units::Nanos;

/// The most Ps that one scheduler can have.
pub const MAX_PROCS: usize = 1024;

/// What happens to a G that runs for a whole time slice while other work waits.
///
/// The modes differ in one number: how many such threads may run on without a P. A thread that is
/// blocked loses its P in every mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Preemption {
    /// A few such threads run on. Any more are suspended, and all take turns to run, so that CPU use
    /// stays at about `procs`.
    #[default]
    Adaptive,
    /// Every such thread runs on, under the kernel's scheduler. No signal is ever sent, and
    /// `procs` does not cap CPU use.
    Detach,
    /// Every such thread is suspended until its G is picked again, so CPU use stays at `procs`.
    Suspend,
    /// The G keeps its P for as long as it computes.
    Off,
}

/// How a [`Scheduler`](crate::Scheduler) behaves.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Config {
    /// How long a G may keep a P while other work waits.
    pub time_slice: Nanos,
    /// What happens then.
    pub preemption: Preemption,
    /// How long a spare M stays parked before it retires.
    pub keep_alive: Nanos,
    /// How many times a spinning M looks at every other P before it gives up.
    pub spin_passes: u32,
    /// How many CPUs the threads can run on at once. With more than there are Ps, hogs have to be
    /// kept from using them.
    pub cpus: usize,
    /// The most Ps that [`set_procs`](crate::Scheduler::set_procs) may ask for, if that is more than
    /// there are at first. Room for them is set aside, since sysmon must not allocate.
    pub most_procs: usize,
    /// Seeds the choice of victims.
    pub seed: u64,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            time_slice: tuning::TIME_SLICE,
            preemption: Preemption::default(),
            keep_alive: tuning::THREAD_KEEP_ALIVE,
            spin_passes: tuning::SPIN_PASSES,
            cpus: 1,
            most_procs: 1,
            seed: 0,
        }
    }
}

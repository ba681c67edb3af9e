//! Changing the number of Ps: on request, or to follow the CPUs that the process may use.
//! Go: `GOMAXPROCS` and `sysmonUpdateGOMAXPROCS`.
//!
//! Reading a quota may block, so sysmon only says when it is time, and the spawner does it. A runtime that
//! is idle therefore does not look.

use super::Shared;
use crate::sys::{self, CpuLimits};
use crate::util::lock::Lock;
use gmp_core::tuning::QUOTA_LOOK_INTERVAL;
use gmp_core::{MAX_PROCS, Nanos};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub(super) struct Resizer {
    /// Held throughout a change.
    changing: Lock<()>,
    limits: Option<CpuLimits>,
    /// Cleared for good when the program chooses a number.
    follows_limits: AtomicBool,
    is_look_due: AtomicBool,
}

impl Resizer {
    pub fn new(limits: Option<CpuLimits>) -> Self {
        let follows_limits = AtomicBool::new(limits.is_some());
        Self {
            changing: Lock::new(()),
            limits,
            follows_limits,
            is_look_due: AtomicBool::new(false),
        }
    }

    /// Waits for a change that is under way. Any later one finds the runtime stopped, and so makes no
    /// timers that shutdown would miss.
    pub fn await_change(&self) {
        drop(self.changing.lock());
    }
}

impl Shared {
    /// `count` must be in range. Returns false if the runtime has shut down.
    pub fn set_procs(&self, count: usize) -> bool {
        let _changing = self.resizer.changing.lock();
        self.resizer.follows_limits.store(false, Relaxed);
        self.resize(count)
    }

    /// The caller has the lock.
    fn resize(&self, count: usize) -> bool {
        if self.flags.is_stopped() {
            return false;
        }
        if self.deterministic().is_none() {
            self.drivers.grow_to(count);
            self.events.grow_to(count);
            self.scheduler.set_procs(count, self);
            // It keeps threads in reserve for the Ps.
            self.closures.set_procs(count);
            self.threads.wake_spawner();
        }
        true
    }

    /// Sysmon calls this in each round, and keeps `next_look`.
    pub(super) fn remind_of_cpu_limits(&self, next_look: &mut Nanos) {
        if self.resizer.follows_limits.load(Relaxed) && sys::now() >= *next_look {
            *next_look = sys::now() + QUOTA_LOOK_INTERVAL;
            self.resizer.is_look_due.store(true, Relaxed);
            self.threads.wake_spawner();
        }
    }

    /// The spawner calls this whenever it wakes.
    pub(super) fn follow_cpu_limits(&self) {
        let Resizer { changing, limits: Some(limits), follows_limits, is_look_due } = &self.resizer
        else {
            return;
        };
        let look = is_look_due.swap(false, Relaxed).then(|| limits.read_again());
        let Some(cpus) = look.flatten() else { return };
        self.scheduler.set_cpus(cpus.allowed);
        let (count, _changing) = (cpus.usable.min(MAX_PROCS), changing.lock());
        if follows_limits.load(Relaxed) && count != self.procs() {
            self.resize(count);
        }
    }
}

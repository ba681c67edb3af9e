//! Keeps the Ps and the detached hogs together to `procs` CPUs, as `GOMAXPROCS` does in Go.
//!
//! A container with a quota is throttled as a whole if it uses more. A hog stops only at a tick of the
//! kernel's clock, so the cap holds on average: time that was used in excess is owed, and no hog runs
//! detached until it is made up.

use crate::sched::Scheduler;
use crate::traits::Host;
use crate::tuning::{CPU_CREDIT, CPU_MARGIN_DIVISOR, MOST_CPU_EXCESS, SIGNAL_LIMIT};
use crate::units::Nanos;

#[derive(Debug, Default)]
pub(super) struct CpuCap {
    /// The CPU time that has been used beyond the allowance, of which `CPU_CREDIT` for each P is free.
    excess: Nanos,
    is_exceeded: bool,
    counted_to: Nanos,
}

/// With a P for every CPU, the hardware is the cap.
pub(super) fn has_cap<H: Host>(scheduler: &Scheduler<H>) -> bool {
    scheduler.procs() < scheduler.cpus()
}

impl CpuCap {
    pub fn is_exceeded(&self) -> bool {
        self.is_exceeded
    }

    /// Counts the time since the last call, as used by the Ps that are busy now and `detached` hogs.
    pub fn count<H: Host>(&mut self, scheduler: &Scheduler<H>, detached: usize, now: Nanos) {
        // After a longer gap, sysmon has slept or the process was stopped.
        let elapsed = SIGNAL_LIMIT.min(now - self.counted_to);
        let running = scheduler.busy_procs() + detached;
        let used = running.min(scheduler.cpus()) as u64 * elapsed;
        let procs = scheduler.procs() as u64;
        let allowed = procs * (elapsed + elapsed / CPU_MARGIN_DIVISOR);
        self.excess = (self.excess + used).saturating_sub(allowed).min(procs * MOST_CPU_EXCESS);
        self.is_exceeded = self.excess > procs * CPU_CREDIT;
        self.counted_to = now;
    }
}

//! Spinning at the start of a wait. Waking a thread on another core takes tens of microseconds, and two
//! closures that answer each other at once would pay that for each message.

use super::Shared;
use super::threads::WaitParker;
use gmp_core::tuning::{MOST_WAITS_WITHOUT_SPIN, WAIT_SPIN};
use std::cell::Cell;
use std::hint;

/// How often one M's spins have caught no wake, and so how many of its waits do not spin.
#[derive(Default)]
pub(super) struct WaitSpin {
    /// How many waits are skipped after a spin that catches no wake. It doubles with each such spin.
    backoff: Cell<u32>,
    waits_to_skip: Cell<u32>,
}

impl WaitSpin {
    /// For an M that has released its P. Returns whether it has taken a wake from `parker`.
    pub fn spin(&self, runtime: &Shared, parker: &WaitParker) -> bool {
        // It uses the CPU of an idle P. With one P, the thread that would wake it needs that CPU.
        let has_cpu = || runtime.scheduler.idle_procs() > 0;
        if runtime.procs() == 1 || !has_cpu() {
            return false;
        }
        if let Some(left) = self.waits_to_skip.get().checked_sub(1) {
            self.waits_to_skip.set(left);
            return false;
        }
        let until = runtime.drivers.clock.now() + WAIT_SPIN;
        while runtime.drivers.clock.now() < until && has_cpu() {
            if parker.take_wake() {
                self.backoff.set(0);
                return true;
            }
            hint::spin_loop();
        }
        self.backoff.set((2 * self.backoff.get()).clamp(1, MOST_WAITS_WITHOUT_SPIN));
        self.waits_to_skip.set(self.backoff.get());
        false
    }
}

//! A coarse time, which a G notes as it begins to wait. Reading a real clock would double a switch's cost.
//!
//! Sysmon moves it on in each round. So does any thread that may run a G while sysmon sleeps.

use super::Shared;
use crate::g::STAMP_BITS;
use gmp_core::Nanos;
use gmp_core::tuning::WAIT_TICK;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

/// It is read after every poll and seldom written, so it has a cache line of its own.
#[repr(align(128))]
pub(crate) struct WaitClock {
    /// The ticks since `began`.
    stamp: AtomicU32,
    began: Nanos,
    /// Gs may have run since this was last cleared.
    has_moved: AtomicBool,
}

impl WaitClock {
    pub(super) fn new(began: Nanos) -> Self {
        Self { stamp: AtomicU32::new(0), began, has_moved: AtomicBool::new(true) }
    }

    #[inline]
    pub(super) fn stamp(&self) -> u32 {
        self.stamp.load(Relaxed)
    }

    /// Whether Gs may have run since `clear_moved`.
    pub fn has_moved(&self) -> bool {
        self.has_moved.load(Relaxed)
    }

    pub fn clear_moved(&self) {
        self.has_moved.store(false, Relaxed);
    }
}

/// A reading of a [`WaitClock`] that is up to date.
#[derive(Clone, Copy)]
pub(crate) struct WaitTime(u32);

impl WaitTime {
    /// The least time that can have passed since `stamp`.
    pub fn since(self, stamp: u32) -> Duration {
        // A G may note a later time while a scan is under way. That must not pass for a very old one.
        const AHEAD: u32 = 1 << 14;
        let ticks = self.0.wrapping_add(AHEAD).wrapping_sub(stamp) % (1 << STAMP_BITS);
        Duration::from_nanos(u64::from(ticks.saturating_sub(AHEAD + 1)) * WAIT_TICK)
    }
}

impl Shared {
    /// Moves the clock on. A poll that begins after this ends with no earlier stamp.
    pub fn wait_time(&self) -> WaitTime {
        let clock = &self.wait_clock;
        let stamp = ((self.drivers.clock.now() - clock.began) / WAIT_TICK) as u32;
        if stamp > clock.stamp() {
            clock.stamp.fetch_max(stamp, Relaxed);
        }
        WaitTime(stamp)
    }

    /// The same, for a thread that may be about to run Gs, or has just done so. Returns the stamp.
    #[inline(never)]
    pub fn advance_wait_clock(&self) -> u32 {
        let WaitTime(stamp) = self.wait_time();
        let has_moved = &self.wait_clock.has_moved;
        if self.settings.deadlock_report && !has_moved.load(Relaxed) {
            has_moved.store(true, Relaxed);
            self.threads.wake_spawner();
        }
        stamp
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_that_began_after_the_clock_was_read_has_no_age() {
        let ages = [91, 99, 100, 102, 1000].map(|stamp| WaitTime(100).since(stamp).as_secs_f32());
        assert_eq!(ages, [2.0, 0.0, 0.0, 0.0, 0.0]);
    }
}

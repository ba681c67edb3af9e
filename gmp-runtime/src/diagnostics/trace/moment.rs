//! Turning the ticks of records into nanoseconds.

use crate::sys::{self, Ticks};
use gmp_core::Nanos;

/// One time on both clocks.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub ticks: Ticks,
    pub nanos: Nanos,
}

impl Moment {
    /// The closest of a few readings, since the thread may lose its core in the middle of one.
    pub fn now() -> Self {
        let read = || {
            let (before, nanos, ticks) = (sys::ticks(), sys::now(), sys::ticks());
            (ticks.wrapping_sub(before), Self { ticks, nanos })
        };
        [read(), read()].into_iter().fold(read(), |a, b| if b.0 < a.0 { b } else { a }).1
    }

    /// The time of `at`, which is between this and `end`.
    pub fn time_between(self, end: Self, at: Ticks) -> Nanos {
        let rate =
            (end.nanos - self.nanos) as f64 / end.ticks.saturating_sub(self.ticks).max(1) as f64;
        end.nanos.min(self.nanos + (at.saturating_sub(self.ticks) as f64 * rate) as Nanos)
    }
}

//! One P's timers.

use gmp_core::{NEVER, Nanos};
use std::task::Waker;

#[derive(Debug, Default)]
pub(crate) struct Timers {}

impl Timers {
    /// A time no later than the earliest timer, or `NEVER`. It takes no lock.
    #[inline]
    pub fn next_deadline(&self) -> Nanos {
        NEVER
    }

    /// Appends the wakers of the timers that are due, earliest first, and brings `next_deadline` up
    /// to date. Any thread may call this.
    pub fn take_due(&self, _now: Nanos, _wakers: &mut Vec<Waker>) {}

    /// Appends the wakers of all timers. None will fire from here again.
    pub fn close(&self, _wakers: &mut Vec<Waker>) {}
}

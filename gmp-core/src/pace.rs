//! How soon an M that has run dry may take Gs from elsewhere again.
//!
//! Moving a G to another core costs both cores microseconds in cache misses. An M that takes a
//! few short Gs at a time therefore slows their P down more than it helps.

use crate::Nanos;

/// A P that takes fewer Gs than this from elsewhere, and soon runs dry again, is on the heels of
/// a producer. Both go faster if it lets a batch build up.
const SMALL_BATCH: usize = 32;

/// How long after a small batch the next may be taken.
const REFILL_GAP: Nanos = 5_000;

/// A steal that keeps the thief busy for less than this was not worth its cache misses.
const WORTHWHILE: Nanos = 10_000;

/// The time without stealing after such a steal. It doubles with each one, up to the longest, and
/// halves with each steal that pays.
const FIRST_RESTRAINT: Nanos = 2_500;

/// About what it takes to wake a parked thread, so a G waits no longer for a restrained M than it
/// would for an idle one.
const LONGEST_RESTRAINT: Nanos = 40_000;

#[derive(Debug, Default)]
pub(crate) struct Pace {
    refill_after: Option<Nanos>,
    /// The time of the steal that the M is working off.
    stole_at: Option<Nanos>,
    restraint: Nanos,
    steal_after: Nanos,
}

impl Pace {
    /// Notes that the M has taken `count` Gs from the global queue or another P.
    pub fn refilled(&mut self, count: usize, now: impl FnOnce() -> Nanos) {
        if count < SMALL_BATCH {
            self.refill_after = Some(now() + REFILL_GAP);
        }
    }

    pub fn stole(&mut self, now: Nanos) {
        self.stole_at = Some(now);
    }

    /// Notes that the M has nothing to run, and returns how long it is to wait before it looks.
    pub fn ran_dry(&mut self, now: impl FnOnce() -> Nanos) -> Nanos {
        if self.refill_after.is_none() && self.stole_at.is_none() {
            return 0;
        }
        let now = now();
        if let Some(stole_at) = self.stole_at.take() {
            if now.saturating_sub(stole_at) < WORTHWHILE {
                self.restraint = (2 * self.restraint).clamp(FIRST_RESTRAINT, LONGEST_RESTRAINT);
                self.steal_after = now + self.restraint;
            } else {
                self.restraint /= 2;
            }
        }
        self.refill_after.take().map_or(0, |after| after.saturating_sub(now))
    }

    /// How much longer the M is to leave other Ps alone.
    pub fn restraint_left(&self, now: Nanos) -> Nanos {
        self.steal_after.saturating_sub(now)
    }
}

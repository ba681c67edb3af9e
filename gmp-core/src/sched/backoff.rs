//! How soon an M that has run dry may take Gs from elsewhere again.
//!
//! Moving a G to another core costs both cores microseconds in cache misses. An M that takes a
//! few short Gs at a time therefore slows their P down more than it helps.

use crate::tuning::{
    FIRST_STEAL_BACKOFF, LONGEST_STEAL_BACKOFF, REFILL_GAP, SMALL_BATCH, WORTHWHILE_STEAL,
};
use crate::units::Nanos;

#[derive(Debug, Default)]
pub(super) struct StealBackoff {
    refill_after: Option<Nanos>,
    /// The time of the steal whose Gs the M is running.
    stole_at: Option<Nanos>,
    /// It doubles with each steal that is not worthwhile, and halves with each that is.
    delay: Nanos,
    steal_after: Nanos,
}

impl StealBackoff {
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
            if now.saturating_sub(stole_at) < WORTHWHILE_STEAL {
                self.delay = (2 * self.delay).clamp(FIRST_STEAL_BACKOFF, LONGEST_STEAL_BACKOFF);
                self.steal_after = now + self.delay;
            } else {
                self.delay /= 2;
            }
        }
        self.refill_after.take().map_or(0, |after| after.saturating_sub(now))
    }

    /// How much longer the M is to leave other Ps alone.
    pub fn time_left(&self, now: Nanos) -> Nanos {
        self.steal_after.saturating_sub(now)
    }
}

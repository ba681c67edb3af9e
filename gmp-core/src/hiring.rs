//! When a new M is made. Go: `startm`, and the limit in `checkmcount`.

use crate::{Machine, Scheduler};

/// The most idle Ms that are kept ready while hogs pile up. A new thread waits behind them for a
/// core, for several kernel ticks, whereas one that wakes goes ahead of them.
const SPARES: usize = 8;

/// The host's count of its Ms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Headcount {
    /// Those that have been made and have not ended.
    pub alive: usize,
    /// Those of them that have not yet returned from their first [`Scheduler::rest`].
    pub starting: usize,
    /// Those of them that sleep until some G wakes them.
    pub waiting: usize,
    /// The most that there should be.
    pub limit: usize,
}

/// How many Gs that may keep their Ms as they wait can have started at once, with a `limit` on Ms.
/// The rest are left for the Ps, to run whoever will wake those Gs.
pub fn most_keeping_machines(limit: usize, procs: usize) -> usize {
    limit.saturating_sub(procs).max(1)
}

/// Whether a P needs a new M.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Hiring {
    /// None does.
    Enough,
    /// Make one, and ask again.
    Needed,
    /// One does, but the limit allows no more.
    AtLimit,
}

impl<M: Machine> Scheduler<M> {
    /// Says what to do about [`Machine::request_machines`].
    pub fn hiring(&self, count: Headcount) -> Hiring {
        // An M takes its P before it stops counting as starting, so this never asks for too many.
        if count.starting >= self.unserved() {
            return Hiring::Enough;
        }
        // If all are waiting, it takes one past the limit to wake them.
        let stranded = count.waiting >= count.limit;
        match count.alive < count.limit.saturating_add(usize::from(stranded)) {
            true => Hiring::Needed,
            false => Hiring::AtLimit,
        }
    }

    /// How many Ms to make ahead of need, after [`Monitored::mark_hog`](crate::Monitored).
    pub fn spares_wanted(&self, count: Headcount) -> usize {
        let census = self.census();
        let ready = count.starting + census.idle_machines;
        // One G that was slow once is no sign of a crowd.
        let without_procs = count.alive.saturating_sub(ready + self.procs());
        let wanted = if census.suspended > 0 { SPARES } else { SPARES.min(without_procs) };
        wanted.saturating_sub(ready).min(count.limit.saturating_sub(count.alive))
    }
}

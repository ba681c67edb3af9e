//! When a new M is made. Go: `startm`, and the limit in `checkmcount`.

use super::Scheduler;
use crate::traits::Host;
use crate::tuning::SPARE_THREADS;

/// The host's count of its Ms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadCounts {
    /// Those that have been made and have not ended.
    pub alive: usize,
    /// Those of them that have not yet reached [`on_started`](crate::Machine::on_started).
    pub starting: usize,
    /// Those of them that sleep until some G wakes them.
    pub waiting: usize,
    /// The most that there should be.
    pub limit: usize,
}

/// How many Gs that keep their Ms as they wait may have started at once, when `alive` Ms exist of
/// the `limit` that can. The other Ms are left for the Ps, to run whoever will wake those Gs.
///
/// Only Ms that exist count, since the host may be refused the next. While there are few, half are
/// left, so that the first such G does not wait for an M for every P.
pub fn most_gs_keeping_machines(alive: usize, limit: usize, procs: usize) -> usize {
    let at_limit = limit.saturating_sub(procs).max(1);
    if alive >= limit { at_limit } else { at_limit.min(alive - procs.min(alive.div_ceil(2))) }
}

/// Whether a P, or a G that is set aside as a likely hog, needs a new M.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum NewMachine {
    /// None does.
    NotNeeded,
    /// Make one, and ask again.
    Needed,
    /// One does, but the limit allows no more.
    AtLimit,
}

impl<H: Host> Scheduler<H> {
    /// Says what to do about [`Host::request_machines`].
    pub fn needs_new_machine(&self, threads: ThreadCounts) -> NewMachine {
        // An M takes its P before it stops counting as starting, so this never asks for too many.
        if threads.starting >= self.unserved() && !self.backlog_waits_for_thread() {
            return NewMachine::NotNeeded;
        }
        // If all are waiting, it takes one past the limit to wake them.
        let extra = usize::from(threads.waiting >= threads.limit);
        match threads.alive < threads.limit.saturating_add(extra) {
            true => NewMachine::Needed,
            false => NewMachine::AtLimit,
        }
    }

    /// How many Ms to make in advance, after [`mark_hog`](crate::MachineHandle::mark_hog).
    ///
    /// Starting a thread is slow when the CPUs are busy, so spares are started before they are
    /// needed: one for each thread that runs without a P, and the most once a hog is suspended.
    pub fn spares_wanted(&self, threads: ThreadCounts) -> usize {
        let counts = self.counts();
        let ready = threads.starting + counts.idle_machines;
        let without_procs = threads.alive.saturating_sub(ready + self.procs());
        let wanted =
            if counts.suspended > 0 { SPARE_THREADS } else { SPARE_THREADS.min(without_procs) };
        wanted.saturating_sub(ready).min(threads.limit.saturating_sub(threads.alive))
    }
}

//! Recovery from lock inversion: what sysmon does when the scheduler itself cannot go on.
//!
//! A suspended M may hold any lock, the allocator's included, and a new thread may be refused.
//!
//! | sign | remedy |
//! |---|---|
//! | an M sleeps inside the scheduler | every suspended M runs for a moment |
//! | a P has waited [`UNSERVED_LIMIT`] for a thread | a pinned M gets it; busy Ps take its work |
//! | no suspended M has had a turn for four slices and [`FIRST_SUSPENDED_LIMIT`] | every suspended M runs for a moment |
//!
//! The last covers whatever the others miss. They only act sooner.

use super::detached::release_all_suspended;
use crate::sched::Scheduler;
use crate::status::Status;
use crate::traits::{Host, MachineHandle};
use crate::tuning::{FIRST_SUSPENDED_LIMIT, SIGNAL_LIMIT, UNSERVED_LIMIT};
use crate::units::{MachineId, NEVER, Nanos, ProcId};

/// Since when each round has found one M asleep in the scheduler.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SleepInScheduler(Option<Nanos>);

impl SleepInScheduler {
    /// The scheduler sleeps only on a lock, which a suspended M may hold. Other Ps being idle is no
    /// help: if the sleeper is a spinner, nobody wakes them.
    ///
    /// One look proves nothing. A hog enters the scheduler to suspend itself, and may have parked by
    /// the time that the kernel is asked. Releasing every hog for that would stall all the Ps.
    pub fn check<H: Host>(
        &mut self,
        scheduler: &Scheduler<H>,
        machine: MachineId,
        status: Status,
        now: Nanos,
    ) {
        let is_blocked = status.in_scheduler()
            && scheduler.has_suspended()
            && scheduler.host().machine(machine).is_asleep();
        self.0 = is_blocked.then(|| self.0.unwrap_or(now));
        let limit = scheduler.config().time_slice.min(SIGNAL_LIMIT) / 2;
        if self.0.is_some_and(|since| now - since >= limit) {
            release_all_suspended(scheduler);
        }
    }
}

#[derive(Debug)]
pub(super) struct Recovery {
    /// Since when some P has had no M.
    unserved_since: Nanos,
    /// When such a P was last offered to a pinned M.
    offered_at: Nanos,
    /// The M that has been suspended for longest, with its run, and since when it has been that.
    first_suspended: Option<(MachineId, u64)>,
    first_since: Nanos,
}

impl Recovery {
    pub fn new() -> Self {
        Self { unserved_since: NEVER, offered_at: 0, first_suspended: None, first_since: 0 }
    }

    /// Whether some P was waiting for a new M at the last look.
    pub fn lacks_thread(&self) -> bool {
        self.unserved_since != NEVER
    }

    /// A P that has work and has long had no M.
    pub fn proc_without_thread<H: Host>(
        &self,
        scheduler: &Scheduler<H>,
        now: Nanos,
    ) -> Option<ProcId> {
        if now.saturating_sub(self.unserved_since) < UNSERVED_LIMIT {
            return None;
        }
        (0..scheduler.made_procs()).find(|&id| {
            let proc = scheduler.proc(id);
            (proc.queued() > 0 || scheduler.next_timer_for(id).0 <= now) && proc.holder().is_none()
        })
    }

    /// Gives a P that has waited too long for a thread to a pinned M. That M may be what holds up
    /// the creation of threads, or the only kind that the thread limit has left.
    pub fn serve_unserved<H: Host>(&mut self, scheduler: &Scheduler<H>, now: Nanos) {
        self.unserved_since =
            if scheduler.unserved() == 0 { NEVER } else { self.unserved_since.min(now) };
        if now.saturating_sub(self.unserved_since.max(self.offered_at)) >= UNSERVED_LIMIT {
            self.offered_at = now;
            if let Some(machine) = scheduler.with_idle(|lists| lists.serve_with_pinned()) {
                scheduler.host().machine(machine).unpark();
            }
        }
    }

    /// Whatever keeps the suspended Ms from having turns may be waiting for one of them.
    pub fn check_suspended_move<H: Host>(&mut self, scheduler: &Scheduler<H>, now: Nanos) {
        let first = match scheduler.has_suspended() {
            true => scheduler.with_idle(|lists| lists.first_suspended()),
            false => None,
        };
        let first = first.map(|id| (id, scheduler.host().machine(id).status().get().run()));
        let slices = scheduler.config().time_slice.saturating_mul(4);
        if first.is_none() || first != self.first_suspended {
            (self.first_suspended, self.first_since) = (first, now);
        } else if now - self.first_since >= slices.saturating_add(FIRST_SUSPENDED_LIMIT) {
            (self.first_suspended, self.first_since) = (None, now);
            release_all_suspended(scheduler);
        }
    }
}

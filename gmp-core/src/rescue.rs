//! What sysmon does when the scheduler itself cannot go on.
//!
//! A suspended M may hold any lock, the allocator's included, and a new thread may be refused.
//!
//! | sign | remedy |
//! |---|---|
//! | an M sleeps inside the scheduler | every suspended M runs for a moment |
//! | a P has waited [`UNSERVED_LIMIT`] for a thread | a pinned M gets it; busy Ps take its work |
//! | the line of suspended Ms has not moved for [`LINE_LIMIT`] | every suspended M runs for a moment |
//!
//! The last covers whatever the others miss. They only act sooner.

use crate::retake::{Run, SIGNAL_LIMIT};
use crate::roster::Seat;
use crate::{AtomicWord, Lock, MachineId, Monitored, NEVER, Nanos, ProcId, Processor, Scheduler};
use std::sync::atomic::Ordering::Relaxed;

/// How long a P may wait for a new thread before a pinned M gets it.
const UNSERVED_LIMIT: Nanos = 3_000_000;

/// How long one M may stay first among the suspended, on top of the slices that it has to wait.
const LINE_LIMIT: Nanos = 500_000_000;

#[derive(Debug)]
pub(crate) struct Rescue {
    /// Since when some P has had no M.
    unserved_since: Nanos,
    /// When such a P was last offered to a pinned M.
    offered_at: Nanos,
    /// The M that has been suspended for longest, its run, and since when it has been first.
    first_in_line: (Option<(MachineId, u64)>, Nanos),
}

impl Rescue {
    pub fn new() -> Self {
        Self { unserved_since: NEVER, offered_at: 0, first_in_line: (None, 0) }
    }
}

impl<M: Monitored> Scheduler<M> {
    /// The scheduler sleeps only on a lock, which a suspended M may hold. Other Ps being idle is no
    /// help: if the sleeper is a spinner, nobody wakes them.
    ///
    /// One look proves nothing. A hog enters the scheduler to suspend itself, and may have parked by
    /// the time that the kernel is asked. Releasing a crowd for that would stall every P behind it.
    pub(crate) fn free_scheduler(&self, run: &mut Run, now: Nanos) {
        let is_blocked = run.status.in_scheduler()
            && self.has_suspended()
            && self.machines.is_asleep(run.machine);
        run.blocked_since = if is_blocked { run.blocked_since.min(now) } else { NEVER };
        if is_blocked && now - run.blocked_since >= self.config.time_slice.min(SIGNAL_LIMIT) / 2 {
            self.release_suspended();
        }
    }

    /// A P that has work and has long had no M. Busy Ps must help it, since none may ever run dry
    /// and steal.
    pub(crate) fn neglected_proc(&self, rescue: &Rescue, now: Nanos) -> Option<ProcId> {
        if now.saturating_sub(rescue.unserved_since) < UNSERVED_LIMIT {
            return None;
        }
        (0..self.procs()).find(|&proc| {
            let has_work = self.queued(proc) > 0 || self.procs[proc].host.next_timer() <= now;
            has_work && self.procs[proc].holder.load(Relaxed) == 0
        })
    }

    /// Offers a P to a pinned M each time that Ps have waited too long for threads.
    pub(crate) fn serve_unserved(&self, rescue: &mut Rescue, now: Nanos) {
        rescue.unserved_since =
            if self.unserved() == 0 { NEVER } else { rescue.unserved_since.min(now) };
        if now.saturating_sub(rescue.unserved_since.max(rescue.offered_at)) >= UNSERVED_LIMIT {
            rescue.offered_at = now;
            self.serve_with_pinned();
        }
    }

    /// Gives an unserved P to a pinned M, since no other seems to be coming. That M may be what
    /// holds up the creation of threads, or the only kind that the thread limit has left.
    fn serve_with_pinned(&self) {
        let served = self.roster.with(|roster| {
            let grant = *roster.unserved.front()?;
            let machines = &roster.machines;
            let machine = (machines.suspended.front().copied())
                .or_else(|| machines.seats.iter().position(|&seat| seat == Seat::Pinned))?;
            roster.unserved.pop_front();
            self.grant_pinned(roster, machine, grant).then_some(machine)
        });
        if let Some(machine) = served {
            self.machines.unpark(machine);
        }
    }

    /// Whatever keeps the line of suspended Ms from moving may be waiting for one of them.
    pub(crate) fn keep_line_moving(&self, rescue: &mut Rescue, now: Nanos) {
        let front = || self.roster.with(|roster| roster.machines.suspended.front().copied());
        let first = self.has_suspended().then(front).flatten();
        let first = first.map(|machine| (machine, self.machines.tenure(machine).observe().run()));
        let limit = self.config.time_slice.saturating_mul(4).saturating_add(LINE_LIMIT);
        if first.is_none() || first != rescue.first_in_line.0 {
            rescue.first_in_line = (first, now);
        } else if now - rescue.first_in_line.1 >= limit {
            rescue.first_in_line = (None, now);
            self.release_suspended();
        }
    }
}

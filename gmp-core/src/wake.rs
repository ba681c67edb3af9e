//! The spinning protocol: no G waits while a P is idle, yet few threads are woken.
//!
//! Work is *attended* while some M spins, or no P is idle. Two sides keep it so:
//!
//! | a producer | an M that idles a P, or stops spinning |
//! |---|---|
//! | 1. queues the G | 1. raises `idle_procs`, or lowers `spinning` |
//! | 2. fence | 2. fence |
//! | 3. reads both counts; if unattended, wakes a spinner | 3. if unattended, reads every queue; on finding a G, wakes a spinner |
//!
//! One of the fences comes first, so one side sees the other's first step. A side that finds a
//! spinner leaves the duty to it, and the spinner takes the right-hand steps when it stops. Unlike
//! in Go, every M that idles a P takes them, so there is no `needspinning`, and a producer with no
//! idle P writes nothing shared.
//!
//! **The watcher.** Two Gs that wake each other leave a G in `runnext` on every message. Waking a
//! thread for each would cost a hundred times the message. So while slots are in use, one parked M
//! sets `watched` and looks at them at intervals, and a producer that only filled an empty slot
//! wakes nobody. Clearing `watched` is one more first step for the right-hand side.

use crate::roster::Grant;
use crate::{AtomicWord, Lock, Machine, MachineId, Nanos, NextSlot, ProcId, Scheduler, Stealer};
use std::sync::atomic::Ordering::Relaxed;

/// How long a G stays in `runnext` before another P may take it. Go's value.
const RUNNEXT_GRACE: Nanos = 3_000;

/// How long after its last use a slot is still worth watching.
const RUNNEXT_LINGER: Nanos = 200_000;

/// How many spinners one that has found plenty starts. Each costs it a system call.
const RECRUITS: usize = 2;

/// What an onlooker sees, from least to most pressing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outlook {
    Quiet,
    /// A `runnext` slot was used lately.
    Lively,
    /// A slot holds a G that its P may be about to run.
    Occupied,
    /// A G can be taken.
    Work,
}

impl<M: Machine> Scheduler<M> {
    #[inline]
    fn is_unattended(&self) -> bool {
        self.idle_procs() != 0 && self.spinning() == 0
    }

    /// Starts a spinner on an idle P, unless there is one. Go: `wakep`.
    #[inline]
    pub(crate) fn wake_proc(&self, preferred: Option<MachineId>) {
        if self.is_unattended() {
            self.start_spinner(0, preferred);
        }
    }

    /// Starts spinners for `surplus` Gs that the caller has found and cannot run, even if others
    /// spin already. If each spinner woke only its successor, the last of 64 Ps would start 64
    /// wake-ups after the first. This way their number doubles with each.
    fn recruit(&self, surplus: usize) {
        for _ in 0..surplus.min(RECRUITS) {
            let (spinning, idle) = (self.spinning(), self.idle_procs());
            if idle == 0 || 2 * spinning > self.procs() - idle {
                return;
            }
            self.start_spinner(spinning, None);
        }
    }

    /// Starts one more spinner, if their number is still `seen` and a P is idle.
    #[cold]
    fn start_spinner(&self, seen: usize, preferred: Option<MachineId>) {
        // Counted before the lock is taken, or every busy P would queue for it at once.
        if !self.signals.spinning.compare_and_set(seen as u64, seen as u64 + 1, Relaxed) {
            return;
        }
        let assigned = self.roster.with(|roster| {
            let Some(proc) = self.take_idle(roster, None) else {
                // Under the lock, so the next M to idle a P sees it, and takes on the duty.
                self.signals.spinning.fetch_sub(1, Relaxed);
                return None;
            };
            Some(roster.assign(Grant { proc, spinning: true }, preferred))
        });
        if let Some(chosen) = assigned {
            self.notify(chosen);
        }
    }

    /// Uncounts a spinner that has found work, and finds it a successor if more is waiting. It
    /// knows of `surplus` more Gs already.
    pub(crate) fn stop_spinning(&self, surplus: usize) {
        self.signals.spinning.fetch_sub(1, Relaxed);
        self.recruit(surplus);
        self.pass_duty();
    }

    /// The right-hand steps 2 and 3, for a thread that will neither search nor watch.
    pub(crate) fn pass_duty(&self) {
        let needs_spinner = match self.survey() {
            Outlook::Work => true,
            Outlook::Occupied => self.signals.watched.load(Relaxed) == 0,
            Outlook::Lively | Outlook::Quiet => false,
        };
        if needs_spinner {
            self.wake_proc(None);
        }
    }

    /// Fences, and looks for unattended work. Go: `checkRunqsNoP`.
    pub(crate) fn survey(&self) -> Outlook {
        M::fence();
        if !self.is_unattended() {
            return Outlook::Quiet;
        }
        if self.has_shared_work() {
            return Outlook::Work;
        }
        let (mut outlook, now) = (Outlook::Quiet, self.machines.now());
        for (id, proc) in self.procs.iter().enumerate() {
            outlook = outlook.max(self.runnext_outlook(id, now));
            if outlook == Outlook::Work || !proc.stealer.is_empty() {
                return Outlook::Work;
            }
        }
        match outlook {
            Outlook::Lively if self.idle_procs() == self.procs() => Outlook::Quiet,
            _ => outlook,
        }
    }

    /// Looks at one `runnext`. Onlookers may race on the sighting, which at worst moves a steal
    /// by one look.
    pub(crate) fn runnext_outlook(&self, proc: ProcId, now: Nanos) -> Outlook {
        let (next, sighting) = (&self.procs[proc].next, &self.procs[proc].sighting);
        let occupied = next.slot.is_occupied();
        let fills = next.fills.load(Relaxed);
        let unchanged_for = if sighting.fills.load(Relaxed) == fills {
            now.saturating_sub(sighting.since.load(Relaxed))
        } else {
            sighting.since.store(now, Relaxed);
            sighting.fills.store(fills, Relaxed);
            0
        };
        match occupied {
            true if unchanged_for >= RUNNEXT_GRACE => Outlook::Work,
            true => Outlook::Occupied,
            false if fills != 0 && unchanged_for < RUNNEXT_LINGER => Outlook::Lively,
            false => Outlook::Quiet,
        }
    }

    /// Call this after a P's [`next_timer`](crate::Processor::next_timer) has dropped to
    /// `deadline`, or with zero after the first socket is opened. Go: `wakeNetPoller`.
    ///
    /// If there is no poller, sysmon is awake and will appoint one.
    pub fn alert_poller(&self, deadline: Nanos) {
        // Pairs with the fence between the poller's enlisting and its reading of the timers.
        M::fence();
        if deadline < self.signals.poll_until.load(Relaxed)
            && let Some(poller) = self.roster.with(|roster| roster.poller)
        {
            self.machines.unpark(poller);
        }
    }
}

//! The spinning protocol: no G waits while a P is idle, yet few threads are woken.
//!
//! Work is *attended* while some M spins, or no P is idle. Two sides keep it so:
//!
//! | a producer | an M that idles a P, or stops spinning |
//! |---|---|
//! | 1. queues the G | 1. raises the idle count, or lowers the spinning count |
//! | 2. fence | 2. fence |
//! | 3. reads both counts; if unattended, wakes a spinner | 3. if unattended, reads every queue; on finding a G, wakes a spinner |
//!
//! One of the fences comes first, so one side sees the other's first step. A side that finds a
//! spinner leaves the work to it, and the spinner takes the right-hand steps when it stops. Unlike
//! in Go, every M that idles a P takes them, so there is no `needspinning`, and a producer with no
//! idle P writes nothing shared.
//!
//! **The watcher.** Two Gs that wake each other leave a G in `runnext` on every message. Waking a
//! thread for each would cost a hundred times the message. So while slots are in use, one parked M
//! looks at them at intervals, and a producer that only filled an empty slot wakes nobody. Ceasing
//! to watch is one more first step for the right-hand side.

use super::Scheduler;
use crate::state::{Grant, Runnext};
use crate::traits::{Host, MachineHandle};
use crate::tuning::EXTRA_SPINNERS;
use crate::units::{MachineId, NEVER, Nanos};

/// What a look at every run queue finds unattended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unattended {
    /// A G that can be taken.
    Work,
    /// No such G. This is the most pressing of the `runnext` slots.
    AtMost(Runnext),
}

impl<H: Host> Scheduler<H> {
    #[inline]
    fn is_unattended(&self) -> bool {
        self.idle_procs() != 0 && self.spinning() == 0
    }

    /// The producer's steps 2 and 3, for a caller that holds a P. With only one P there is nobody to
    /// wake; `resize.rs` keeps that true when another is added.
    #[inline]
    pub(super) fn announce_work(&self) {
        if self.procs() > 1 {
            H::fence();
            self.wake_proc(None);
        }
    }

    /// Starts a spinner on an idle P, unless there is one. Go: `wakep`.
    #[inline]
    pub(crate) fn wake_proc(&self, preferred: Option<MachineId>) {
        if self.is_unattended() {
            self.start_spinner(0, preferred);
        }
    }

    /// Starts one more spinner, if their number is still `seen` and a P is idle.
    #[cold]
    fn start_spinner(&self, seen: usize, preferred: Option<MachineId>) {
        // Counted before the lock is taken, or every busy P would queue for it at once.
        if !self.spinning.add_if(seen) {
            return;
        }
        let assigned = self.with_idle(|lists| {
            let Some(proc) = lists.take_proc(None) else {
                // Under the lock, so the next M to idle a P sees it, and checks the queues.
                self.spinning.remove();
                return None;
            };
            Some(lists.assign(Grant { proc, spinning: true }, preferred))
        });
        if let Some(machine) = assigned {
            self.unpark_or_create(machine);
        }
    }

    /// Wakes the M that a P was assigned to, or asks for a new one. Go: `startm`.
    pub(super) fn unpark_or_create(&self, machine: Option<MachineId>) {
        match machine {
            Some(machine) => self.host.machine(machine).unpark(),
            None => self.host.request_machines(),
        }
    }

    /// Counts the caller as spinning, unless half of the Ps that are not idle spin, as in Go.
    pub(super) fn try_start_spinning(&self) -> bool {
        let has_room = |spinning| 2 * spinning < self.busy_procs();
        if !has_room(self.spinning()) {
            return false;
        }
        // Not a compare-and-swap: when many Ps run dry together, the retries swamp the line.
        let started = has_room(self.spinning.add());
        if !started {
            self.stop_spinning(0);
        }
        started
    }

    /// Uncounts a spinner that has found work, and knows of `surplus` more Gs that it cannot run.
    pub(super) fn stop_spinning(&self, surplus: usize) {
        self.spinning.remove();
        // If each spinner woke only its successor, the last of 64 Ps would start 64 wake-ups after
        // the first. So a surplus starts two, even if others spin already.
        for _ in 0..surplus.min(EXTRA_SPINNERS) {
            let spinning = self.spinning();
            if self.idle_procs() == 0 || 2 * spinning > self.busy_procs() {
                break;
            }
            self.start_spinner(spinning, None);
        }
        self.wake_if_unattended();
    }

    /// The right-hand steps 2 and 3, for a thread that will neither search nor watch.
    pub(super) fn wake_if_unattended(&self) {
        let needs_spinner = match self.check_run_queues() {
            Unattended::Work => true,
            Unattended::AtMost(slot) => slot == Runnext::Fresh && !self.spinning.has_watcher(),
        };
        if needs_spinner {
            self.wake_proc(None);
        }
    }

    /// Fences, and looks for unattended work. Go: `checkRunqsNoP`.
    pub(super) fn check_run_queues(&self) -> Unattended {
        H::fence();
        if !self.is_unattended() {
            return Unattended::AtMost(Runnext::Unused);
        }
        if self.has_shared_work() {
            return Unattended::Work;
        }
        let (mut slots, now) = (Runnext::Unused, self.host.now());
        for proc in self.all_procs() {
            slots = slots.max(proc.look_at_runnext(now));
            if slots == Runnext::Stale || !proc.queue_is_empty() {
                return Unattended::Work;
            }
        }
        if slots == Runnext::UsedLately && self.busy_procs() == 0 {
            // No G runs, so none will fill a slot again.
            slots = Runnext::Unused;
        }
        Unattended::AtMost(slots)
    }

    /// Call this after a P's [`next_timer`](crate::Processor::next_timer) has dropped to
    /// `deadline`, or with zero after the first socket is opened. Go: `wakeNetPoller`.
    ///
    /// If there is no poller, sysmon is awake and will see that there comes to be one.
    pub fn alert_poller(&self, deadline: Nanos) {
        // Pairs with the fence between an M's becoming the poller and its reading of the timers.
        H::fence();
        if self.idle.poll_until().is_some_and(|until| deadline < until)
            && let Some(poller) = self.with_idle(|lists| lists.poller())
        {
            self.host.machine(poller).unpark();
        }
    }

    /// Makes sure that, if a P is idle, some M will wait for timers and sockets.
    pub(crate) fn ensure_poller(&self) {
        if self.idle.poll_until().is_none()
            && (self.host.has_sockets() || self.earliest_timer().0 != NEVER)
        {
            self.wake_proc(None);
        }
    }
}

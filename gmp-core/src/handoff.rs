//! How a P leaves an M whose G cannot go on, and how that G gets a P back.
//!
//! Such a G is *pinned*: it is stopped in mid-run on its M's stack. It waits in the queues like any
//! other, and the M that picks it hands over its own P.

use crate::roster::{Grant, Roster, Seat};
use crate::{
    AtomicWord, Event, Goroutine, Lock, Machine, MachineId, NEVER, ProcId, Processor, Scheduler,
};
use std::sync::atomic::Ordering::Relaxed;

/// The answer to a pinned M that wants a P.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Claim {
    /// It holds this P.
    Granted(ProcId),
    /// Park until [`Machine::unpark`], and call [`Scheduler::claim`].
    Wait,
    /// Go on without one.
    Released,
}

impl<M: Machine> Scheduler<M> {
    /// Disposes of a P whose M is blocked, or about to block. Go: `handoffp`.
    pub fn handoff(&self, proc: ProcId) {
        self.pass_on(proc, Event::HandedOff);
    }

    pub(crate) fn pass_on(&self, proc: ProcId, why: Event) {
        self.procs[proc].host.record(why);
        self.clear_holder(proc);
        if self.queued(proc) > 0 || self.has_shared_work() || self.timer_is_due(proc) {
            return self.send_on(proc);
        }
        self.roster.with(|roster| self.put_idle(roster, proc));
        self.pass_duty();
        self.appoint_poller();
    }

    /// Gives `proc` to an idle M, or else to the next new one.
    fn send_on(&self, proc: ProcId) {
        let grant = Grant { proc, spinning: false };
        self.notify(self.roster.with(|roster| roster.assign(grant, None)));
    }

    /// Makes sure that, if a P is idle, some M will wait for timers and sockets.
    pub(crate) fn appoint_poller(&self) {
        if !self.has_poller() && (self.machines.has_sockets() || self.earliest_timer() != NEVER) {
            self.wake_proc(None);
        }
    }

    /// Takes an idle P for `machine`, if there is one.
    pub fn try_acquire(&self, machine: MachineId) -> Option<ProcId> {
        if self.idle_procs() == 0 {
            return None;
        }
        let proc = self.roster.with(|roster| self.take_idle(roster, None))?;
        self.set_holder(proc, machine);
        Some(proc)
    }

    /// Finds a P for a G that has stopped blocking: its `old` one, or another that no M holds.
    /// Failing that, the G joins the global queue. Go: `exitsyscall`.
    pub fn reacquire(&self, machine: MachineId, old: Option<ProcId>) -> Claim {
        let claim = self.take_free_or(machine, old, true, |_| {});
        if claim == Claim::Wait {
            self.ready_global(M::G::pinned(machine));
        }
        claim
    }

    /// Suspends the G on `machine` in answer to [`Monitored::interrupt`](crate::Monitored), and
    /// disposes of the P that it `held`.
    ///
    /// A signal handler can call this, and then [`claim`](Self::claim) and
    /// [`withdraw`](Self::withdraw). None of them allocates or calls the backend, whose safe code
    /// may do what a handler must not.
    pub fn suspend(&self, machine: MachineId, held: Option<ProcId>) -> Claim {
        let enlist = |roster: &mut Roster| {
            roster.machines.suspended.push_back(machine);
            self.publish_suspended(roster);
        };
        let Some(proc) = held else {
            // With others suspended, a free P would let this hog go on out of turn.
            let claim = self.take_free_or(machine, None, !self.has_suspended(), enlist);
            M::fence();
            if self.suspended_need_procs() {
                self.wake_proc(None);
            }
            return claim;
        };
        self.roster.with(|roster| {
            roster.machines.seats[machine] = Seat::Pinned;
            enlist(roster);
        });
        self.procs[proc].host.record(Event::Preempted);
        self.clear_holder(proc);
        // Work was waiting when sysmon asked for this.
        self.send_on(proc);
        self.claim(machine)
    }

    /// Takes a P that no M holds, if it `may_take` one, or else pins `machine` and calls `enlist`, in one step.
    fn take_free_or(
        &self,
        machine: MachineId,
        old: Option<ProcId>,
        may_take: bool,
        enlist: impl FnOnce(&mut Roster),
    ) -> Claim {
        let found = self.roster.with(|roster| {
            if roster.stopped {
                return Err(Claim::Released);
            }
            let mut free = None;
            // A sleeping sysmon would never resume it, and means that every P is idle.
            if may_take || roster.sysmon_asleep {
                let idle = self.take_idle(roster, old).map(|proc| Grant { proc, spinning: false });
                free = idle.or_else(|| roster.unserved.pop_front());
            }
            free.ok_or_else(|| {
                roster.machines.seats[machine] = Seat::Pinned;
                enlist(roster);
                Claim::Wait
            })
        });
        found.map_or_else(|claim| claim, |grant| self.accept(machine, grant))
    }

    /// Asks whether a pinned M's wait is over.
    pub fn claim(&self, machine: MachineId) -> Claim {
        self.settle(machine, false)
    }

    /// Ends a pinned M's wait, with a P or without one.
    pub fn withdraw(&self, machine: MachineId) -> Claim {
        self.settle(machine, true)
    }

    fn settle(&self, machine: MachineId, give_up: bool) -> Claim {
        let found = self.roster.with(|roster| {
            let found = match roster.machines.seats[machine] {
                Seat::Pinned if !give_up && !roster.stopped => return Err(Claim::Wait),
                Seat::Granted(grant) => Ok(grant),
                _ => {
                    roster.machines.suspended.retain(|&other| other != machine);
                    self.publish_suspended(roster);
                    Err(Claim::Released)
                }
            };
            roster.machines.seats[machine] = Seat::Busy;
            found
        });
        found.map_or_else(|claim| claim, |grant| self.accept(machine, grant))
    }

    fn accept(&self, machine: MachineId, grant: Grant) -> Claim {
        if grant.spinning {
            // The search passes to another M, with no look at the queues for whether it is needed.
            self.signals.spinning.fetch_sub(1, Relaxed);
            M::fence();
            self.wake_proc(None);
        }
        self.set_holder(grant.proc, machine);
        Claim::Granted(grant.proc)
    }

    /// Gives `proc` to the pinned M whose G was picked. If that M waits no longer, this returns
    /// `false` and the caller keeps the P. Go: `startlockedm`.
    #[must_use]
    pub fn hand_over(&self, proc: ProcId, machine: MachineId) -> bool {
        let grant = Grant { proc, spinning: false };
        let given = self.roster.with(|roster| self.grant_pinned(roster, machine, grant));
        if given {
            self.machines.unpark(machine);
        }
        given
    }

    pub(crate) fn grant_pinned(
        &self,
        roster: &mut Roster,
        machine: MachineId,
        grant: Grant,
    ) -> bool {
        let Some(seat @ Seat::Pinned) = roster.machines.seats.get_mut(machine) else {
            return false;
        };
        *seat = Seat::Granted(grant);
        self.clear_holder(grant.proc);
        // It is still listed if the G that was picked is left over from an earlier wait.
        roster.machines.suspended.retain(|&other| other != machine);
        self.publish_suspended(roster);
        true
    }

    pub(crate) fn pop_suspended(&self) -> Option<MachineId> {
        if !self.suspended_need_procs() {
            return None;
        }
        self.roster.with(|roster| {
            let machine = roster.machines.suspended.pop_front();
            self.publish_suspended(roster);
            machine
        })
    }
}

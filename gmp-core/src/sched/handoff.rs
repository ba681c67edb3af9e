//! How a P leaves an M whose G cannot go on, and how that G gets a P back.
//!
//! Such a G is *pinned*: it is stopped in mid-run on its M's stack. It waits in the queues like any
//! other, and the M that picks it hands over its own P. An M that has woken such a G, and is about to
//! block, does so too if one is next. So two threads that wake each other pass a P back and forth,
//! with no third between them.
//!
//! A signal handler takes the steps of suspension. None of them allocates or calls the backend,
//! whose safe code may do what a handler must not.

use super::Scheduler;
use crate::config::Preemption;
use crate::primitives::Exclusive;
use crate::state::{End, Grant, IdleLists, ProcWait};
use crate::traits::{Cause, Event, Goroutine, Host, Machine, MachineHandle};
use crate::units::{MachineId, ProcId};

/// What user code on an M calls.
impl<H: Host> Scheduler<H> {
    /// Gives up the P of an M that is about to block, and returns which it was.
    /// Go: `entersyscallblock`.
    ///
    /// # Panics
    /// If `machine` is in the scheduler.
    pub fn release_proc(&self, machine: &H::M<'_>) -> Option<ProcId> {
        let status = machine.status().enter_checked();
        let has_queued_sleeper = machine.local().has_queued_sleeper().take();
        let pinned =
            status.proc().filter(|_| has_queued_sleeper).and_then(|it| self.pick_pinned(it));
        machine.status().leave(status.next_run().with_proc(None));
        machine.cancel_interrupt();
        let proc = status.proc()?;
        if !pinned.is_some_and(|next| self.hand_over(proc, next)) {
            self.handoff(proc);
        }
        Some(proc)
    }

    /// For a `machine` that wakes the G on `sleeper`, which has released its P and parked. With no P idle,
    /// that thread could only queue its G and park again. So this pins it and gives the G, which the caller
    /// must pass to [`ready_sleeper`](Self::ready_sleeper). The sleeper must then
    /// [`await_hand_over`](Self::await_hand_over).
    pub fn pin_sleeper(&self, machine: &H::M<'_>, sleeper: MachineId) -> Option<H::G> {
        // Only its own thread knows a pinned G's priority.
        let is_worthwhile = machine.status().get().proc().is_some()
            && self.idle_procs() == 0
            && !self.priorities.are_used();
        let pin = |lists: &mut IdleLists| {
            // With no other thread to be had, the sleeper has to come for a P itself.
            let has_thread = lists.idle_machines() > 0 || self.host.machines_left() > 0;
            has_thread && lists.pin_unless_stopped(sleeper)
        };
        (is_worthwhile && self.with_idle(pin)).then(|| H::G::pinned(sleeper))
    }

    /// Queues what [`pin_sleeper`](Self::pin_sleeper) gave. It goes behind the P's other Gs, since a
    /// thread that waits for many of them would otherwise be woken once for each.
    pub fn ready_sleeper(&self, machine: &H::M<'_>, g: H::G) {
        machine.local().has_queued_sleeper().set(true);
        self.ready(machine, g, Cause::Yield);
        // Unlike a G that yields, the caller may go on for long.
        H::fence();
        self.wake_proc(None);
    }

    /// [`regain_proc`](Self::regain_proc), for an M that [`pin_sleeper`](Self::pin_sleeper) has pinned.
    pub fn await_hand_over(&self, machine: &H::M<'_>) {
        self.resume_after(machine, |id| self.check_wait(id, false));
    }

    /// Waits for a P, `old` if possible, after [`release_proc`](Self::release_proc). A guest needs
    /// none. Go: `exitsyscall`.
    pub fn regain_proc(&self, machine: &H::M<'_>, old: Option<ProcId>) {
        let seen = machine.status().get();
        if seen.is_guest() || seen.proc().is_some() || !machine.local().wants_proc() {
            return;
        }
        self.resume_after(machine, |id| self.reacquire(id, old));
    }

    fn resume_after(&self, machine: &H::M<'_>, ask: impl FnOnce(MachineId) -> ProcWait) {
        let status = machine.status().enter_checked();
        let proc = self.await_proc(machine, ask(machine.local().id()), false);
        machine.status().leave(status.next_run().with_proc(proc));
    }

    /// Answers [`MachineHandle::interrupt`]: if sysmon still wants this run suspended, it parks the
    /// thread until its turn comes. The M must be in user code.
    pub fn suspend_if_asked(&self, machine: &H::M<'_>) {
        let status = machine.status().enter();
        machine.cancel_interrupt();
        if !status.suspend_wanted() {
            return machine.status().leave(status);
        }
        let proc =
            self.await_proc(machine, self.suspend(machine.local().id(), status.proc()), true);
        // With no P it goes on in the same run, until the interrupt that sysmon has set again.
        let resumed = if proc.is_some() { status.next_run() } else { status };
        machine.status().leave(resumed.with_proc(proc));
    }

    /// Answers [`MachineHandle::interrupt`] for a thread that should not park where it is. Under
    /// `Adaptive` it passes its P on, so that nobody waits for it to get somewhere else. The interrupt
    /// must come again. The M must be in user code.
    pub fn leave_proc_if_asked(&self, machine: &H::M<'_>) {
        let mut status = machine.status().enter();
        if let Some(proc) = status.proc()
            && status.suspend_wanted()
            && self.config.preemption == Preemption::Adaptive
        {
            self.pass_on_from_hog(proc);
            status = status.with_proc(None);
        }
        machine.status().leave(status);
    }

    fn await_proc(
        &self,
        machine: &H::M<'_>,
        mut wait: ProcWait,
        suspended: bool,
    ) -> Option<ProcId> {
        while wait == ProcWait::Waiting {
            let give_up = machine.park_pinned(suspended).is_break();
            wait = self.check_wait(machine.local().id(), give_up);
        }
        let proc = if let ProcWait::Granted(proc) = wait { Some(proc) } else { None };
        machine.on_resume(proc);
        proc
    }
}

/// The steps.
impl<H: Host> Scheduler<H> {
    /// The step that passes on a P whose M is blocked, or about to block. Go: `handoffp`.
    pub fn handoff(&self, proc: ProcId) {
        self.proc(proc).record(Event::HandedOff);
        self.proc(proc).set_holder(None);
        if self.queued(proc) > 0 || self.has_shared_work() || self.due_timer_for(proc).is_some() {
            return self.start_machine(proc);
        }
        self.with_idle(|lists| lists.put_proc(proc));
        self.wake_if_unattended();
        self.ensure_poller();
    }

    /// Gives `proc` to an idle M, or else to the next new one.
    fn start_machine(&self, proc: ProcId) {
        let grant = Grant { proc, spinning: false };
        self.unpark_or_create(self.with_idle(|lists| lists.assign(grant, None)));
    }

    /// The step that takes an idle P for `machine`, if there is one.
    pub fn try_acquire(&self, machine: MachineId) -> Option<ProcId> {
        if self.idle_procs() == 0 {
            return None;
        }
        let proc = self.with_idle(IdleLists::take_proc_unless_stopped)?;
        self.proc(proc).set_holder(Some(machine));
        Some(proc)
    }

    /// The step that finds a P for a G that has stopped blocking: its `old` one, or another that no
    /// M holds. Failing that, the G joins the global queue.
    pub fn reacquire(&self, machine: MachineId, old: Option<ProcId>) -> ProcWait {
        let wait = self.ask_for_proc(machine, |lists| lists.take_proc_or_pin(machine, old, false));
        if wait == ProcWait::Waiting {
            self.ready_global_as(H::G::pinned(machine), self.host.machine(machine).priority());
        }
        wait
    }

    /// The step that suspends the G on `machine`, and passes on the P that it `held`.
    pub fn suspend(&self, machine: MachineId, held: Option<ProcId>) -> ProcWait {
        let Some(proc) = held else {
            let wait = self.ask_for_proc(machine, |it| it.take_proc_or_pin(machine, None, true));
            H::fence();
            if self.suspended_need_procs() {
                self.wake_proc(None);
            }
            return wait;
        };
        self.with_idle(|lists| lists.pin(machine, true));
        self.pass_on_from_hog(proc);
        self.check_wait(machine, false)
    }

    pub(crate) fn pass_on_from_hog(&self, proc: ProcId) {
        self.held(proc).with(|held| held.burst.note_lost_hog(self.proc(proc).holder()));
        self.proc(proc).record(Event::Preempted);
        self.proc(proc).set_holder(None);
        // Work was waiting when sysmon asked for this.
        self.start_machine(proc);
    }

    /// The step that asks whether a pinned M's wait is over. If it is to `give_up`, it is.
    pub fn check_wait(&self, machine: MachineId, give_up: bool) -> ProcWait {
        self.ask_for_proc(machine, |lists| lists.end_wait(machine, give_up))
    }

    fn ask_for_proc(
        &self,
        machine: MachineId,
        ask: impl FnOnce(&mut IdleLists) -> Result<Grant, ProcWait>,
    ) -> ProcWait {
        let grant = match self.with_idle(ask) {
            Ok(grant) => grant,
            Err(wait) => return wait,
        };
        if grant.spinning {
            // This M will not search, and may not look at the queues, so another M must.
            self.spinning.remove();
            H::fence();
            self.wake_proc(None);
        }
        self.proc(grant.proc).set_holder(Some(machine));
        ProcWait::Granted(grant.proc)
    }

    /// The step that gives `proc` to the pinned M whose G was picked. If that M waits no longer,
    /// this returns `false` and the caller keeps the P. Go: `startlockedm`.
    #[must_use]
    pub fn hand_over(&self, proc: ProcId, machine: MachineId) -> bool {
        let given = self.with_idle(|lists| {
            let given = lists.grant_pinned(machine, Grant { proc, spinning: false });
            if given {
                self.proc(proc).set_holder(None);
            }
            given
        });
        if given {
            self.host.machine(machine).unpark();
        }
        given
    }

    /// The G that has been suspended for longest.
    pub(super) fn pick_suspended(&self) -> Option<H::G> {
        self.with_idle(|lists| lists.pop_suspended(End::Front)).map(H::G::pinned)
    }
}

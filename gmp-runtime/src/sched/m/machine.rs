//! What the M loop asks of a real thread and a real G.

use super::Worker;
use crate::events::RecordKind;
use crate::g::{self, Runnable};
use crate::sched::host::OsHost;
use crate::sched::settings::Hook;
use crate::sched::{idle_hint, preempt};
use crate::util::unwind;
use gmp_core::tuning::BUDGET;
use gmp_core::{
    Cause, Goroutine, Machine, MachineId, MachineLocal, Nanos, Origin, Priority, ProcId, RunQueue,
    StatusWord,
};
use std::hint;
use std::ops::ControlFlow;
use std::sync::atomic::AtomicU64;
use std::task::Waker;

impl<Q: RunQueue<Runnable>> Goroutine<OsHost<Q>> for Runnable {
    #[inline(always)]
    fn run(self, worker: &Worker<'_>) -> Option<Self> {
        let (shared, record) = (worker.shared, worker.record);
        // If it has lost its P, sysmon may have gone to sleep long ago.
        let stamp = || match record.status.get().proc() {
            Some(_) => shared.wait_clock.stamp(),
            None => shared.advance_wait_clock(),
        };
        self.run(worker.context, &record.activity, BUDGET, || shared.flags.is_stopped(), stamp)
    }

    fn pinned(machine: MachineId) -> Self {
        Self::pinned(machine)
    }

    #[inline]
    fn pinned_to(&self) -> Option<MachineId> {
        self.pinned_to()
    }

    fn origin(&self) -> Option<Origin> {
        self.origin()
    }

    #[inline]
    fn priority(&self) -> Priority {
        self.label().and_then(|label| label.priority()).unwrap_or_default()
    }
}

impl Worker<'_> {
    /// `queued` gives the lengths of the P's queue and the global one.
    pub(in crate::sched) fn trace_run(
        &self,
        proc: ProcId,
        g: &Runnable,
        queued: impl FnOnce() -> [usize; 2],
    ) {
        let Some(label) = g.label() else { return };
        let narrow = |number| u32::try_from(number).unwrap_or(u32::MAX);
        let track = &self.shared.events.proc_tracks[proc];
        track.flight.record_run(g.id(), label);
        track.trace.record(|| RecordKind::Run {
            g: g.id(),
            label,
            name: label.is_named().then(|| self.shared.gs.name_of(g.address())).flatten(),
            machine: narrow(self.local.id()),
            queued: queued().map(narrow),
        });
    }

    fn sleep(&self, until: Nanos, network: Option<&mut Vec<Waker>>) {
        let (parker, drivers) = (&self.record.parker, &self.shared.drivers);
        idle_hint::before_sleep(self.shared);
        let _short = self.shared.threads.shorten_slice_beside_hogs(&self.shared.settings);
        let timeout = drivers.clock.time_until(until);
        let Some(wakers) = network.filter(|_| drivers.io.is_active()) else {
            parker.park(timeout);
            return;
        };
        // Gs that the driver wakes by itself are kept for this M, which has no P yet. In the global
        // queue they would wake another thread.
        self.is_in_driver.set(true);
        parker.park_in(|| drivers.io.wait(timeout, wakers));
        self.is_in_driver.set(false);
        if !self.woken_in_driver.borrow().is_empty() {
            // This gets it a P, and then a call of `wake`.
            wakers.push(Waker::noop().clone());
        }
    }

    #[cold]
    fn ready_woken_in_driver(&self) {
        let mut gs = self.woken_in_driver.take();
        gs.drain(..).for_each(|g| self.shared.scheduler.ready_woken(self, g));
        self.woken_in_driver.replace(gs);
    }
}

impl<Q: RunQueue<Runnable>> Machine<OsHost<Q>> for Worker<'_> {
    #[inline]
    fn local(&self) -> &MachineLocal {
        &self.local
    }

    #[inline]
    fn status(&self) -> &StatusWord<AtomicU64> {
        &self.record.status
    }

    fn park(&self, until: Nanos, network: Option<&mut Vec<Waker>>) -> ControlFlow<()> {
        let [before, after] = &self.shared.settings.around_park;
        let call = |hook: &Option<Hook>| {
            hook.iter().for_each(|hook| self.local.without_proc(|| unwind::contain(|| hook())));
        };
        call(before);
        self.sleep(until, network);
        call(after);
        self.shared.advance_wait_clock();
        ControlFlow::Continue(())
    }

    fn park_pinned(&self, suspended: bool) -> ControlFlow<()> {
        if suspended {
            return preempt::park_suspended(self);
        }
        self.record.parker.park(None);
        ControlFlow::Continue(())
    }

    fn pause(&self, time: Nanos, _spinning: bool) {
        let clock = &self.shared.drivers.clock;
        let until = clock.now() + time;
        while clock.now() < until {
            hint::spin_loop();
        }
    }

    fn poll_network(&self, wakers: &mut Vec<Waker>) {
        self.shared.drivers.io.poll(wakers);
    }

    fn wake(&self, waker: Waker) {
        if !self.woken_in_driver.borrow().is_empty() {
            self.ready_woken_in_driver();
        }
        unwind::contain(|| waker.wake());
    }

    fn queue_without_proc(&self, mut g: Runnable) {
        if self.shared.flags.has_priorities() {
            g.inherit_priority();
        }
        match self.is_in_driver.get() {
            true => self.woken_in_driver.borrow_mut().push(g),
            false => self.shared.ready_global(g),
        }
    }

    #[inline]
    fn cancel_interrupt(&self) {
        self.record.cancel_alarm();
    }

    fn may_retire(&self) -> bool {
        !self.ran_stackful()
    }

    #[inline]
    fn is_instrumented(&self) -> bool {
        self.shared.flags.any()
    }

    fn on_ready(&self, proc: ProcId, g: &mut Runnable, cause: Cause) {
        let events = &self.shared.events;
        if self.shared.flags.is_sampling() {
            events.latencies.on_ready(self.context, g);
        }
        if cause == Cause::Spawn && self.shared.flags.has_priorities() {
            g.inherit_priority();
        }
        if cause != Cause::Yield {
            events.proc_tracks[proc].record(|| RecordKind::Wake(g.id()));
        }
    }

    fn on_run(&self, proc: ProcId, g: &mut Runnable) {
        let (shared, Some(label)) = (self.shared, g.label()) else { return };
        self.trace_run(proc, g, || shared.scheduler.queued(proc));
        if label.is_timed() {
            shared.events.latencies.on_run(g.address());
        }
        // Shutdown's scan may not have seen this G yet.
        if shared.flags.is_closing() {
            g.abort();
        }
    }

    fn on_resume(&self, proc: Option<ProcId>) {
        self.shared.advance_wait_clock();
        let Some(proc) = proc else { return };
        self.shared.scheduler.note_resume(proc);
        let resume = || RecordKind::Resume { g: g::running_here(), machine: self.local.id() };
        self.shared.events.proc_tracks[proc].record(resume);
    }

    fn on_started(&self) {
        self.shared.advance_wait_clock();
        self.shared.threads.machine_started();
    }

    fn on_idle(&self) {
        gmp_queues::flush_deferred();
        self.release_stacks(0);
    }
}

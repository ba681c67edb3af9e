//! `gmp_core::Scheduler`, with its backend's type hidden.
//!
//! So only the scheduler is compiled for each backend. A spawn or a wake pays an indirect call for
//! that, and an M's loop pays nothing.

use super::host::{OsHost, OsProc};
use super::{Deterministic, Shared, Worker};
use crate::events::ProcStats;
use crate::g::Runnable;
use crate::util::unwind::abort_on_panic;
use gmp_core::{
    Cause, Counts, LoopState, MachineId, Nanos, NewMachine, ProcId, RunQueue, Scheduler, Sysmon,
    ThreadCounts,
};

/// Each method is the one of that name in [`Scheduler`] or [`Sysmon`]. A `worker` must work for this
/// scheduler's runtime. Those that user code calls abort if the scheduler or its backend panics.
pub(crate) trait AnyScheduler: Send + Sync {
    /// Itself, if it is that other implementation.
    fn deterministic(&self) -> Option<&Deterministic> {
        None
    }

    fn queue_name(&self) -> &'static str;
    fn counts(&self) -> Counts;
    fn wanted_procs(&self) -> usize;
    fn made_procs(&self) -> usize;
    fn idle_procs(&self) -> usize;
    /// `runtime` must have the timers and tracks for them.
    fn set_procs(&self, count: usize, runtime: &Shared);
    fn set_cpus(&self, cpus: usize);
    fn proc_stats(&self, proc: ProcId) -> ProcStats;
    /// Counts `proc`, which the caller has just been given, as busy.
    fn note_resume(&self, proc: ProcId);
    /// The lengths of `proc`'s queue and the global one.
    fn queued(&self, proc: ProcId) -> [usize; 2];

    fn add_machine(&self) -> MachineId;
    fn remove_machine(&self, machine: MachineId);
    fn needs_new_machine(&self, threads: ThreadCounts) -> NewMachine;
    fn spares_wanted(&self, threads: ThreadCounts) -> usize;

    fn run(&self, worker: &Worker<'_>, id: MachineId);
    // One for each cause, so that each is compiled without the choice.
    fn ready_spawned(&self, worker: &Worker<'_>, g: Runnable);
    fn ready_woken(&self, worker: &Worker<'_>, g: Runnable);
    fn ready_joiner(&self, worker: &Worker<'_>, g: Runnable);
    fn ready_global(&self, g: Runnable);
    fn alert_poller(&self, deadline: Nanos);
    fn release_proc(&self, worker: &Worker<'_>) -> Option<ProcId>;
    fn regain_proc(&self, worker: &Worker<'_>, old: Option<ProcId>);
    fn pin_sleeper(&self, worker: &Worker<'_>, sleeper: MachineId) -> Option<Runnable>;
    fn ready_sleeper(&self, worker: &Worker<'_>, g: Runnable);
    fn await_hand_over(&self, worker: &Worker<'_>);
    fn suspend_if_asked(&self, worker: &Worker<'_>);
    fn leave_proc_if_asked(&self, worker: &Worker<'_>);
    fn round(&self, sysmon: &mut Sysmon) -> Nanos;

    fn stop(&self);
    fn drain_one(&self) -> Option<Runnable>;
}

impl<Q: RunQueue<Runnable>> AnyScheduler for Scheduler<OsHost<Q>> {
    fn queue_name(&self) -> &'static str {
        Q::NAME
    }

    fn counts(&self) -> Counts {
        self.counts()
    }

    fn wanted_procs(&self) -> usize {
        self.wanted_procs()
    }

    fn made_procs(&self) -> usize {
        self.made_procs()
    }

    fn idle_procs(&self) -> usize {
        self.idle_procs()
    }

    fn set_procs(&self, count: usize, runtime: &Shared) {
        let make = |id| OsProc::new(id, &runtime.drivers, &runtime.events);
        abort_on_panic(|| self.set_procs(count, make, std::thread::yield_now));
    }

    fn set_cpus(&self, cpus: usize) {
        self.set_cpus(cpus);
    }

    fn proc_stats(&self, proc: ProcId) -> ProcStats {
        self.processor(proc).stats(self.queued(proc))
    }

    fn note_resume(&self, proc: ProcId) {
        self.processor(proc).counters.set_busy(true);
    }

    fn queued(&self, proc: ProcId) -> [usize; 2] {
        [self.queued(proc), self.queued_globally()]
    }

    fn add_machine(&self) -> MachineId {
        self.add_machine()
    }

    fn remove_machine(&self, machine: MachineId) {
        self.remove_machine(machine);
    }

    fn needs_new_machine(&self, threads: ThreadCounts) -> NewMachine {
        self.needs_new_machine(threads)
    }

    fn spares_wanted(&self, threads: ThreadCounts) -> usize {
        self.spares_wanted(threads)
    }

    fn run(&self, worker: &Worker<'_>, id: MachineId) {
        abort_on_panic(|| self.run(worker, &mut LoopState::new(id), None));
    }

    fn ready_spawned(&self, worker: &Worker<'_>, g: Runnable) {
        abort_on_panic(|| self.ready(worker, g, Cause::Spawn));
    }

    fn ready_woken(&self, worker: &Worker<'_>, g: Runnable) {
        abort_on_panic(|| self.ready(worker, g, Cause::Wake));
    }

    fn ready_joiner(&self, worker: &Worker<'_>, g: Runnable) {
        abort_on_panic(|| self.ready(worker, g, Cause::Join));
    }

    fn ready_global(&self, g: Runnable) {
        self.ready_global(g);
    }

    fn alert_poller(&self, deadline: Nanos) {
        self.alert_poller(deadline);
    }

    fn release_proc(&self, worker: &Worker<'_>) -> Option<ProcId> {
        abort_on_panic(|| self.release_proc(worker))
    }

    fn regain_proc(&self, worker: &Worker<'_>, old: Option<ProcId>) {
        abort_on_panic(|| self.regain_proc(worker, old));
    }

    fn pin_sleeper(&self, worker: &Worker<'_>, sleeper: MachineId) -> Option<Runnable> {
        self.pin_sleeper(worker, sleeper)
    }

    fn ready_sleeper(&self, worker: &Worker<'_>, g: Runnable) {
        abort_on_panic(|| self.ready_sleeper(worker, g));
    }

    fn await_hand_over(&self, worker: &Worker<'_>) {
        abort_on_panic(|| self.await_hand_over(worker));
    }

    fn suspend_if_asked(&self, worker: &Worker<'_>) {
        self.suspend_if_asked(worker);
    }

    fn leave_proc_if_asked(&self, worker: &Worker<'_>) {
        self.leave_proc_if_asked(worker);
    }

    fn round(&self, sysmon: &mut Sysmon) -> Nanos {
        sysmon.round(self)
    }

    fn stop(&self) {
        self.stop();
    }

    fn drain_one(&self) -> Option<Runnable> {
        abort_on_panic(|| self.drain_one())
    }
}

//! What the scheduler records on the paths that every G takes, kept out of their way.

use super::Worker;
use super::core::Core;
use super::engine::Engine;
use crate::driver::trace::{Chore, What};
use crate::g::{self, GId, Runnable};
use gmp_core::{MachineId, ProcId, RunQueue};

impl<Q: RunQueue<Runnable>> Core<Q> {
    /// The caller is in the scheduler and holds `proc`, if there is one.
    #[inline(never)]
    pub(super) fn trace_chore(&self, proc: Option<ProcId>, chore: Chore) {
        proc.inspect(|&proc| self.shared().tracks.procs[proc].record(|| What::Chore(chore)));
    }

    /// The caller is in the scheduler, holds `proc` and is about to run `g`.
    pub(super) fn trace_run(&self, proc: ProcId, machine: MachineId, g: &Runnable) {
        let (shared, scheduler) = (self.shared(), &self.scheduler);
        let (g, Some(label)) = (g.id(), g.label()) else { return };
        let narrow = |number| u32::try_from(number).unwrap_or(u32::MAX);
        shared.tracks.procs[proc].record(|| What::Run {
            g,
            label,
            name: label.is_named().then(|| shared.home.name_of(g)).flatten(),
            machine: narrow(machine),
            queued: [narrow(scheduler.queued(proc)), narrow(scheduler.queued_globally())],
        });
    }

    /// The caller is about to queue `g`. If it names a P, it is in the scheduler and holds that.
    #[cold]
    #[inline(never)]
    pub(super) fn trace_wake(&self, proc: Option<ProcId>, g: GId) {
        let tracks = &self.shared().tracks;
        match proc {
            Some(proc) => tracks.procs[proc].record(|| What::Wake(g)),
            None => tracks.outside.record_shared(What::Wake(g)),
        }
    }
}

impl Worker<'_> {
    /// The caller is in the scheduler, and has been given `proc` in the middle of user code.
    pub(super) fn trace_resume(&self, proc: ProcId) {
        self.shared.tracks.procs[proc]
            .record(|| What::Resume { g: g::running_here(), machine: self.id });
    }
}

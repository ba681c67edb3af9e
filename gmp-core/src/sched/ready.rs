//! Where a G goes when it becomes ready.

use super::Scheduler;
use crate::state::{FirstShard, Local, discipline};
use crate::status::Status;
use crate::traits::{
    Batch, Cause, Discipline, Event, GlobalQueue, Goroutine, Host, Machine, Priority, ProcActivity,
};
use crate::units::ProcId;

impl<H: Host> Scheduler<H> {
    /// Queues a G that user code on `machine` has made ready: on its P, or globally if it has none.
    /// Go: `ready`.
    ///
    /// # Panics
    /// If `machine` is in the scheduler.
    #[inline(always)]
    pub fn ready(&self, machine: &H::M<'_>, g: H::G, cause: Cause) {
        let word = machine.status();
        let status = word.enter_checked();
        match status.proc() {
            Some(proc)
                if !machine.is_instrumented() && machine.local().batch().get() == Batch::None =>
            {
                self.ready_on(proc, g, cause);
                word.leave(status);
            }
            _ => self.ready_slow(machine, g, cause, status),
        }
    }

    /// The rest of `ready`. The M has entered the scheduler at `status`.
    #[inline(never)]
    fn ready_slow(&self, machine: &H::M<'_>, mut g: H::G, cause: Cause, mut status: Status) {
        // A guest borrows an idle P to spawn on, since that is cheaper than the global queue's lock.
        let may_borrow = status.is_guest() && cause == Cause::Spawn && machine.local().wants_proc();
        if status.proc().is_none() && may_borrow {
            let proc = self.try_acquire(machine.local().id());
            proc.inspect(|&proc| self.proc(proc).record(Event::Began(ProcActivity::Guest)));
            status = status.next_run().with_proc(proc);
        }
        let Some(proc) = status.proc() else {
            machine.status().leave(status);
            return machine.queue_without_proc(g);
        };
        if machine.is_instrumented() {
            machine.on_ready(proc, &mut g, cause);
        }
        let Some(g) = self.ready_by_priority(g) else { return machine.status().leave(status) };
        let batch = machine.local().batch();
        if batch.get() == Batch::None {
            self.ready_on(proc, g, cause);
        } else {
            let is_first = batch.replace(Batch::HasGs) == Batch::Begun;
            self.with_local(proc, |local| self.put_in_batch(local, g, is_first));
        }
        machine.status().leave(status);
    }

    /// The step that queues a G on `proc`.
    #[inline(always)]
    pub fn ready_on(&self, proc: ProcId, g: H::G, cause: Cause) {
        self.with_local(
            proc,
            #[inline(always)]
            move |local| self.put(local, g, cause),
        );
    }

    /// Queues a G from a thread that holds no P.
    pub fn ready_global(&self, g: H::G) {
        let priority = g.priority();
        self.ready_global_as(g, priority);
    }

    pub(super) fn ready_global_as(&self, g: H::G, priority: Priority) {
        if let Some(g) = self.priorities.push(g, priority) {
            self.global.of(self.host.thread_number()).push(g);
        }
        H::fence();
        self.wake_proc(None);
    }

    #[inline(always)]
    pub(super) fn put(&self, local: &mut Local<H>, g: H::G, cause: Cause) {
        // A parent that awaits many children in order would wake once for each. So while its
        // children are taken oldest first it goes to the back, and collects many results in one go.
        let awaits_siblings =
            |local: &Local<H>| local.is_oldest_first() && !local.ran_runnext() && !local.is_empty();
        match cause {
            Cause::Yield => self.put_last(local, g),
            Cause::Join if awaits_siblings(local) => {
                local.push_joiner(g, &self.global);
                self.announce_work();
            }
            Cause::Spawn | Cause::Wake | Cause::Join => self.put_next(local, g, cause),
        }
    }

    /// Puts `g` in `runnext`, since it probably shares data with the G that made it ready.
    #[inline(always)]
    fn put_next(&self, local: &mut Local<H>, g: H::G, cause: Cause) {
        if discipline::<H>() == Discipline::Unqueued {
            return self.ready_global(g);
        }
        let displaced = local.push_next(g, cause, &self.global);
        if self.procs() > 1 {
            H::fence();
            // A lone `runnext` G is usually about to run here. If it is not, the watcher finds it.
            if displaced || !self.spinning.has_watcher() {
                self.wake_proc(None);
            }
        }
    }

    /// Puts `g` behind all that waits on this P.
    #[inline(always)]
    fn put_last(&self, local: &mut Local<H>, g: H::G) {
        let others_wait = discipline::<H>() == Discipline::Unqueued
            || !local.is_empty()
            || self.find_others(local);
        local.push_last(g, &self.global);
        // If this G is alone, this M is about to pick it again.
        if others_wait {
            self.announce_work();
        }
    }

    /// For a yield into an empty queue. The P never runs dry while that G keeps yielding, so the
    /// global queue would otherwise get only one pick in 61.
    #[inline(never)]
    fn find_others(&self, local: &mut Local<H>) -> bool {
        local.queue_global(&self.global, FirstShard::InTurn, self.procs(), usize::MAX)
            || local.proc().has_runnext()
    }

    /// Queues a G that a timer or socket woke. The first of a batch runs next, and the others follow
    /// in order. Go: `injectglist`.
    fn put_in_batch(&self, local: &mut Local<H>, g: H::G, is_first: bool) {
        if is_first && discipline::<H>() != Discipline::Unqueued {
            local.push_next(g, Cause::Wake, &self.global);
        } else {
            local.push_last(g, &self.global);
        }
    }

    /// Wakes another P if a batch has left more work than `proc` is about to run.
    pub(super) fn end_batch(&self, proc: ProcId) {
        if self.queued(proc) + self.global.len() > 1 {
            self.announce_work();
        }
    }
}

//! Where a G goes when it becomes runnable.

use crate::{
    AtomicWord, Discipline, Event, GlobalQueue, Local, Machine, NextSlot, Owner, Processor,
    Scheduler,
};
use std::sync::atomic::Ordering::{Relaxed, Release};

impl<M: Machine> Scheduler<M> {
    /// Queues a G that the running G has spawned or woken. It goes in `runnext`, since the two
    /// probably share data. Go: `ready`.
    #[inline(always)]
    pub fn ready(&self, local: &mut Local<M>, g: M::G) {
        if Self::DISCIPLINE == Discipline::Unqueued {
            return self.ready_global(g);
        }
        let displaced = self.fill_runnext(local, g);
        if self.procs() > 1 {
            M::fence();
            // A lone `runnext` G is usually about to run here. If it is not, the watcher finds it.
            if displaced || self.signals.watched.load(Relaxed) == 0 {
                self.wake_proc(None);
            }
        }
    }

    /// Queues a G that waited for the end of the one that has just run.
    ///
    /// If that one came from a FIFO queue, the next to be joined is probably behind it. The joiner
    /// then goes last and finds many ended, where from `runnext` it would run once for each.
    #[inline]
    pub fn ready_joiner(&self, local: &mut Local<M>, g: M::G) {
        if Self::DISCIPLINE == Discipline::Fifo && !local.ran_runnext() && !local.queue.is_empty() {
            self.push(local, g);
            return self.announce_work();
        }
        self.ready(local, g);
    }

    /// Queues a G behind all that waits on this P: one that yields, or was woken as it ran.
    #[inline(always)]
    pub fn ready_last(&self, local: &mut Local<M>, g: M::G) {
        let has_company = Self::DISCIPLINE == Discipline::Unqueued
            || !local.queue.is_empty()
            || self.find_company(local);
        self.push_last(local, g);
        // If this G is alone, this M is about to pick it again.
        if has_company {
            self.announce_work();
        }
    }

    /// For a yield into an empty queue. The P never runs dry while that G keeps yielding, so the
    /// global queue would otherwise get only one pick in 61.
    #[inline(never)]
    fn find_company(&self, local: &mut Local<M>) -> bool {
        self.queue_global(local, usize::MAX) || local.shared.next.slot.is_occupied()
    }

    /// Queues a G that a timer or socket woke, as one of a batch that this M is delivering. The
    /// first runs next and the others follow in order. Go: `injectglist`.
    pub fn ready_event(&self, local: &mut Local<M>, g: M::G, is_first: bool) {
        if is_first && Self::DISCIPLINE != Discipline::Unqueued {
            self.fill_runnext(local, g);
        } else {
            self.push_last(local, g);
        }
    }

    /// Ends a batch of [`ready_event`](Self::ready_event) calls, and gets help if it was large.
    pub fn end_events(&self, local: &Local<M>) {
        if self.queued(local.id) + self.global.len() > 1 {
            self.announce_work();
        }
    }

    /// Queues a G from a thread that holds no P.
    pub fn ready_global(&self, g: M::G) {
        self.global.push(g);
        M::fence();
        self.wake_proc(None);
    }

    /// Wakes another P for work that the caller, which holds a P, has just queued.
    #[inline]
    pub(crate) fn announce_work(&self) {
        if self.procs() > 1 {
            M::fence();
            self.wake_proc(None);
        }
    }

    /// Returns whether a G was displaced into the queue.
    #[inline(always)]
    fn fill_runnext(&self, local: &mut Local<M>, g: M::G) -> bool {
        let next = &local.shared.next;
        let displaced = next.slot.replace(g);
        local.fills += 1;
        // Release: whoever sees this count in `queued` sees the fill.
        next.fills.store(local.fills, Release);
        displaced.map(|g| self.push(local, g)).is_some()
    }

    #[inline]
    fn push_last(&self, local: &mut Local<M>, g: M::G) {
        self.push(local, g);
        if Self::DISCIPLINE == Discipline::Lifo {
            // It is the newest, so it would be picked first. Serve the others from the far end.
            local.oldest_turns = local.queue.len() - usize::from(!local.queue.is_empty());
        }
    }

    /// Go: `runqput`.
    #[inline(always)]
    pub(crate) fn push(&self, local: &mut Local<M>, g: M::G) {
        if let Err(g) = local.queue.push(g) {
            self.overflow(local, g);
        }
    }

    /// Moves the oldest half of a full queue, and then `g`, to the global queue.
    /// Go: `runqputslow`.
    #[cold]
    fn overflow(&self, local: &mut Local<M>, g: M::G) {
        if Self::DISCIPLINE == Discipline::Unqueued {
            return self.global.push(g);
        }
        local.queue.shed_half(&mut local.overflow);
        local.overflow.push(g);
        self.global.push_all(&mut local.overflow);
        local.shared.host.record(Event::Overflowed);
    }
}

//! One P's timers. Any thread may arm, cancel or fire them.
//!
//! Wakers only move under the lock: they are cloned before it is taken, and dropped or called after
//! it is released. Nothing here points at a future, so forgetting one is harmless.

mod heap;
mod slots;
#[cfg(test)]
mod tests;

use super::Clock;
use crate::util::lock::{Guard, Lock};
use crossbeam_utils::CachePadded;
use gmp_core::tuning::TIMER_BATCH;
use gmp_core::{NEVER, Nanos};
use gmp_queues::sync::{AtomicBool, AtomicU64};
use heap::Heap;
use std::mem;
use std::sync::Weak;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

pub(crate) use slots::TimerKey;

/// The scheduler that fires a set of timers.
pub(crate) trait Alert: Send + Sync {
    /// Says that `next_deadline` has dropped to `deadline`. No lock is held.
    fn alert(&self, deadline: Nanos);
}

pub(crate) struct Timers {
    /// Written only under the lock. Relaxed: the scheduler fences in `alert`, and before it sleeps.
    bound: AtomicU64,
    /// Written only under the lock.
    closed: AtomicBool,
    scheduler: Weak<dyn Alert>,
    clock: Clock,
    /// Every timer writes this, so it is kept off the cache line that idle Ms and sysmon read.
    heap: CachePadded<Lock<Heap>>,
}

impl Timers {
    pub fn new(clock: Clock, scheduler: Weak<dyn Alert>) -> Self {
        let (bound, closed) = (AtomicU64::new(NEVER), AtomicBool::new(false));
        Self { bound, closed, scheduler, clock, heap: CachePadded::default() }
    }

    /// The clock that their deadlines are on.
    #[inline]
    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    /// A time no later than the earliest timer, or `NEVER`. It takes no lock.
    ///
    /// Cancelling leaves it as it is, so a loop that arms and cancels alerts the scheduler once.
    #[inline]
    pub fn next_deadline(&self) -> Nanos {
        self.bound.load(Relaxed)
    }

    /// Whether a timer is armed that has a deadline. Unlike `next_deadline`, it is exact.
    pub fn will_fire(&self) -> bool {
        self.next_deadline() != NEVER && self.earliest() != NEVER
    }

    /// The deadline of the earliest timer, or `NEVER`.
    pub fn earliest(&self) -> Nanos {
        self.heap.lock().earliest()
    }

    #[inline]
    pub fn is_closed(&self) -> bool {
        self.closed.load(Relaxed)
    }

    pub fn shares_runtime_with(&self, other: &Self) -> bool {
        self.scheduler.ptr_eq(&other.scheduler)
    }

    /// Has `waker` called at `deadline`, or gives it back if the runtime has shut down.
    #[inline]
    pub fn arm(&self, deadline: Nanos, waker: Waker) -> Result<TimerKey, Waker> {
        let mut heap = self.heap.lock();
        if self.is_closed() {
            return Err(waker);
        }
        let key = heap.insert(deadline, waker);
        if deadline < self.next_deadline() {
            self.lower_bound(heap, deadline);
        }
        Ok(key)
    }

    /// Returns the timer's waker, unless it has fired.
    #[inline]
    pub fn cancel(&self, key: TimerKey) -> Option<Waker> {
        self.heap.lock().remove(key)
    }

    /// Moves a timer to `deadline`. Returns false if it has fired.
    pub fn reschedule(&self, key: TimerKey, deadline: Nanos) -> bool {
        let mut heap = self.heap.lock();
        let armed = heap.reschedule(key, deadline);
        if armed && deadline < self.next_deadline() {
            self.lower_bound(heap, deadline);
        }
        armed
    }

    /// Exchanges a timer's waker with `waker`. Returns false if it has fired.
    pub fn swap_waker(&self, key: TimerKey, waker: &mut Waker) -> bool {
        self.heap.lock().waker_mut(key).map(|stored| mem::swap(stored, waker)).is_some()
    }

    /// Appends the wakers of a batch of the timers that are due, earliest first, and brings
    /// `next_deadline` up to date.
    pub fn take_due(&self, now: Nanos, wakers: &mut Vec<Waker>) {
        let mut heap = self.heap.lock();
        wakers.extend((0..TIMER_BATCH).map_while(|_| heap.pop_due(now)));
        self.bound.store(heap.earliest(), Relaxed);
    }

    /// Appends the wakers of all timers. None will fire from here again.
    pub fn close(&self, wakers: &mut Vec<Waker>) {
        let mut heap = self.heap.lock();
        self.closed.store(true, Relaxed);
        self.bound.store(NEVER, Relaxed);
        wakers.extend(heap.drain());
    }

    /// Unlocks, and then tells the scheduler of the new bound.
    #[cold]
    fn lower_bound(&self, heap: Guard<'_, Heap>, deadline: Nanos) {
        self.bound.store(deadline, Relaxed);
        drop(heap);
        if let Some(scheduler) = self.scheduler.upgrade() {
            scheduler.alert(deadline);
        }
    }
}

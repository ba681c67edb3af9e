//! A first-come, first-served pool of permits, under the semaphore and the read-write lock.
//!
//! One word holds the permits that nobody has taken, and `QUEUED`, which is set while a waiter is
//! asleep or has a [turn](crate::waiters). While it is set, the word changes only with the list open,
//! so nobody overtakes a waiter. A turn reserves all the permits that its waiter wants.

use super::shared_list::{LockedList, SharedList};
use crate::waiters::Ticket;
use gmp_queues::sync::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::task::Waker;

/// The callers keep the permits in existence, free or held, at or below this.
pub(crate) const MAX_PERMITS: usize = usize::MAX >> 1;

const QUEUED: usize = !MAX_PERMITS;

pub(crate) struct Permits {
    pub(super) state: AtomicUsize,
    pub waiters: SharedList,
}

/// The state after a newcomer takes `count`, if it may.
fn taken(state: usize, count: usize) -> Option<usize> {
    state.checked_sub(count).filter(|_| state & QUEUED == 0 || count == 0)
}

impl Permits {
    /// How many are neither held nor reserved.
    pub fn available(&self) -> usize {
        let state = self.state.load(Relaxed);
        if state & QUEUED == 0 {
            return state;
        }
        let waiters = self.waiters.lock();
        (self.state.load(Relaxed) & MAX_PERMITS) - waiters.list.reserved()
    }

    /// The fast path. It gives the state that it found if it fails.
    #[inline]
    fn acquire_or_get_state(&self, count: usize) -> Result<usize, usize> {
        // Acquire, here and wherever permits are taken: pairs with their release.
        self.state.fetch_update(Acquire, Relaxed, |state| taken(state, count))
    }

    /// For a caller that waits if it fails.
    #[inline]
    pub fn acquire_fast(&self, count: usize) -> bool {
        self.acquire_or_get_state(count).is_ok()
    }

    /// For a caller that does not wait.
    #[inline]
    pub fn try_acquire(&self, count: usize) -> bool {
        match self.acquire_or_get_state(count) {
            Ok(_) => true,
            Err(state) => state & MAX_PERMITS >= count && self.try_acquire_beside_waiters(count),
        }
    }

    /// Those who want the permits may never be polled again.
    #[cold]
    fn try_acquire_beside_waiters(&self, count: usize) -> bool {
        let mut waiters = self.waiters.lock();
        let acquired = self.take_in_order(count, None, &mut waiters);
        self.give_turns(&mut waiters);
        if !acquired {
            waiters.list.note_refusal();
        }
        acquired
    }

    #[inline]
    pub fn release(&self, count: usize) {
        let add = |state| (state & QUEUED == 0).then(|| state + count);
        if self.state.fetch_update(Release, Relaxed, add).is_err() {
            self.release_to_waiters(count);
        }
    }

    #[cold]
    fn release_to_waiters(&self, count: usize) {
        let mut waiters = self.waiters.lock();
        self.state.fetch_add(count, Release);
        self.give_turns(&mut waiters);
    }

    /// Takes the permits and the ticket, or else leaves `waker` in the queue.
    pub fn acquire_or_wait(
        &self,
        count: usize,
        ticket: &mut Option<Ticket>,
        waker: &Waker,
    ) -> bool {
        let mut waiters = self.waiters.lock_for(waker);
        let acquired = self.take_in_order(count, *ticket, &mut waiters);
        if acquired {
            waiters.leave(ticket.take())
        } else {
            waiters.wait(ticket, count)
        }
        self.give_turns(&mut waiters);
        acquired
    }

    /// Takes permits if the caller has a turn, or is next and they are not reserved. Either way it
    /// sets `QUEUED`.
    fn take_in_order(
        &self,
        count: usize,
        ticket: Option<Ticket>,
        waiters: &mut LockedList<'_>,
    ) -> bool {
        let list = &mut waiters.list;
        let needed = match list.has_turn(ticket) {
            true => Some(count),
            false => list.is_next(ticket).then(|| count + list.reserved()),
        };
        let suffices = |state| needed.is_some_and(|needed| state & MAX_PERMITS >= needed);
        let take = |state| Some(QUEUED | if suffices(state) { state - count } else { state });
        self.state.fetch_update(Acquire, Relaxed, take).is_ok_and(suffices)
    }

    /// Leaves the queue. Any turn goes to those behind.
    pub fn give_up(&self, ticket: Ticket) {
        let mut waiters = self.waiters.lock();
        waiters.leave(Some(ticket));
        self.give_turns(&mut waiters);
    }

    /// Gives as many turns as the permits allow, and clears `QUEUED` if nobody is left to need it.
    fn give_turns(&self, waiters: &mut LockedList<'_>) {
        let state = self.state.load(Relaxed);
        waiters.give_turns(state & MAX_PERMITS);
        if state & QUEUED != 0 && waiters.list.asleep() == 0 && waiters.list.reserved() == 0 {
            // Relaxed: as a read-modify-write, it continues the earlier releases.
            self.state.fetch_sub(QUEUED, Relaxed);
        }
    }
}

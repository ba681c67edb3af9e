//! A first-come, first-served pool of permits, under the semaphore and the read-write lock.
//!
//! One word holds the free permits and `QUEUED`, which is set exactly while the queue has waiters.
//! While it is set, the word changes only with the list open, so nobody overtakes a waiter. A waiter
//! gets all its permits at once, before it is woken.

use super::AtomicUsize;
use super::wait_list::{Open, Ticket, WaitList};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::task::Waker;

/// The callers keep the permits in existence, free or held, at or below this.
pub(crate) const MAX_PERMITS: usize = usize::MAX >> 1;

const QUEUED: usize = !MAX_PERMITS;

pub(crate) struct Permits {
    pub(super) state: AtomicUsize,
    /// Each with the number that it wants.
    pub(super) waiters: WaitList<usize>,
}

/// The state after a newcomer takes `count`, if it may.
fn taken(state: usize, count: usize) -> Option<usize> {
    state.checked_sub(count).filter(|_| state & QUEUED == 0 || count == 0)
}

impl Permits {
    pub fn available(&self) -> usize {
        self.state.load(Relaxed) & MAX_PERMITS
    }

    #[inline]
    pub fn try_acquire(&self, count: usize) -> bool {
        // Acquire, here and wherever permits are taken: pairs with their release.
        self.state.fetch_update(Acquire, Relaxed, |state| taken(state, count)).is_ok()
    }

    #[inline]
    pub fn release(&self, count: usize) {
        let add = |state| (state & QUEUED == 0).then(|| state + count);
        if self.state.fetch_update(Release, Relaxed, add).is_err() {
            self.share_out(count, &mut self.waiters.open());
        }
    }

    /// Takes the permits and the ticket, or else leaves `waker` in the queue.
    pub fn acquire_or_wait(
        &self,
        count: usize,
        ticket: &mut Option<Ticket>,
        waker: &Waker,
    ) -> bool {
        let mut waiters = self.waiters.open_for(waker);
        let acquired = if ticket.is_some() {
            waiters.collect(ticket)
        } else {
            let take_or_queue = |state| taken(state, count).or(Some(state | QUEUED));
            let before = self.state.fetch_update(Acquire, Relaxed, take_or_queue);
            before.is_ok_and(|state| taken(state, count).is_some())
        };
        if !acquired {
            waiters.wait(ticket, count);
        }
        acquired
    }

    /// Leaves the queue. Any permits that were already granted go to those behind.
    pub fn give_up(&self, count: usize, ticket: Ticket) {
        let mut waiters = self.waiters.open();
        let granted = if waiters.leave(ticket) { count } else { 0 };
        self.share_out(granted, &mut waiters);
    }

    /// Adds `count` permits, and serves as many waiters as the free ones allow.
    #[cold]
    fn share_out(&self, count: usize, waiters: &mut Open<'_, usize>) {
        // No Acquire: whoever set `QUEUED` saw the earlier releases, and the lock passes them on.
        let state = self.state.fetch_add(count, Release) + count;
        if state & QUEUED == 0 {
            return;
        }
        let mut free = state & MAX_PERMITS;
        waiters.serve_while(|&wants| free.checked_sub(wants).map(|left| free = left).is_some());
        let queued = if waiters.is_empty() { 0 } else { QUEUED };
        // Relaxed: it continues the release above.
        self.state.fetch_sub(state - (free | queued), Relaxed);
    }
}

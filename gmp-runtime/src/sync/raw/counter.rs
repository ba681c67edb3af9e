//! A wait group's count.
//!
//! It reaches zero only with the list open, and all waiters are served in that same step. So a
//! waiter is released by the first zero after its arrival, however soon the count rises again.

use super::shared_list::SharedList;
use crate::waiters::{Ticket, WaiterState};
use gmp_queues::sync::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::task::Waker;

pub(crate) struct Counter {
    pub(super) state: AtomicUsize,
    pub(super) waiters: SharedList,
}

impl Counter {
    pub fn get(&self) -> usize {
        // Acquire: pairs with every `count_down`, so that zero shows all the work.
        self.state.load(Acquire)
    }

    /// Returns false, and changes nothing, if the count would overflow.
    #[inline]
    pub fn add(&self, count: usize) -> bool {
        self.state.fetch_update(Relaxed, Relaxed, |old| old.checked_add(count)).is_ok()
    }

    /// Returns false, and changes nothing, if the count is zero.
    #[inline]
    pub fn count_down(&self) -> bool {
        self.state.fetch_update(Release, Relaxed, |old| (old > 1).then(|| old - 1)).is_ok()
            || self.count_down_last()
    }

    fn count_down_last(&self) -> bool {
        let mut waiters = self.waiters.lock();
        // Acquire: the lock passes the others' work on to the waiters.
        let before = self.state.fetch_update(AcqRel, Relaxed, |old| old.checked_sub(1));
        if before == Ok(1) {
            waiters.list.wake_all(WaiterState::Served, &mut waiters.wakes);
        }
        before.is_ok()
    }

    /// Takes the ticket if the count has been zero, or else leaves `waker` in the queue.
    pub fn pass_or_wait(&self, ticket: &mut Option<Ticket>, waker: &Waker) -> bool {
        let mut waiters = self.waiters.lock_for(waker);
        let is_served = |own| waiters.list.stage(own) == WaiterState::Served;
        let passed = ticket.map_or_else(|| self.get() == 0, is_served);
        if passed {
            waiters.leave(ticket.take())
        } else {
            waiters.wait(ticket, 1)
        }
        passed
    }

    pub fn give_up(&self, ticket: Ticket) {
        self.waiters.lock().leave(Some(ticket));
    }
}

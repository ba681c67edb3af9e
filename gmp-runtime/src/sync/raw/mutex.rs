//! The mutex's state word and queue.
//!
//! Only the first waiter competes for the lock; the others sleep until they are first. Whenever the
//! queue is not empty, one of these holds, so no wake is lost:
//!
//! 1. `WAKE` and `LOCKED` are set, and the holder will see `WAKE` when it unlocks;
//! 2. an unlocker has seen `WAKE` and is on its way to the list;
//! 3. the first waiter has been woken, and will take the lock, set `WAKE` again or wake the next.
//!
//! In the third case newcomers lock and unlock on the fast path, as if nobody waited. Every bit but
//! `LOCKED` changes only while the list is open.

use super::AtomicUsize;
use super::wait_list::{Open, Ticket, WaitList};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::task::Waker;

const LOCKED: usize = 1;
/// The first waiter sleeps, and the next to unlock must wake it.
const WAKE: usize = 1 << 1;
/// The first waiter is starving, and nobody else may lock.
const RESERVED: usize = 1 << 2;

pub(crate) struct RawMutex {
    pub(super) state: AtomicUsize,
    pub(super) waiters: WaitList,
}

impl RawMutex {
    #[inline]
    pub fn try_lock(&self) -> bool {
        let lock = |state| (state & (LOCKED | RESERVED) == 0).then_some(state | LOCKED);
        // Acquire, here and wherever `LOCKED` is set: pairs with `unlock`.
        self.state.fetch_update(Acquire, Relaxed, lock).is_ok()
    }

    /// The caller must hold the lock.
    #[inline]
    pub fn unlock(&self) {
        if self.state.fetch_sub(LOCKED, Release) & WAKE != 0 {
            self.wake_sleeper();
        }
    }

    #[cold]
    fn wake_sleeper(&self) {
        let mut waiters = self.waiters.open();
        if self.state.fetch_and(!WAKE, Relaxed) & WAKE != 0 {
            waiters.wake_first();
        }
    }

    /// Takes the lock and the ticket, or else leaves `waker` in the queue. A `starving` caller that
    /// is first in the queue reserves the next turn.
    pub fn lock_or_wait(&self, ticket: &mut Option<Ticket>, waker: &Waker, starving: bool) -> bool {
        let mut waiters = self.waiters.open_for(waker);
        let is_first = ticket.as_ref().map_or(waiters.is_empty(), |own| waiters.is_first(own));
        let when_held = if starving { WAKE | RESERVED } else { WAKE };
        let compete = |state| Some(if state & LOCKED == 0 { LOCKED } else { state | when_held });
        let won = is_first
            && self.state.fetch_update(Acquire, Relaxed, compete).is_ok_and(|s| s & LOCKED == 0);
        if !won {
            waiters.wait(ticket, ());
        } else if let Some(ticket) = ticket.take() {
            waiters.leave(ticket);
            self.promote_next(&mut waiters);
        }
        won
    }

    /// Leaves the queue without the lock.
    pub fn give_up(&self, ticket: Ticket) {
        let mut waiters = self.waiters.open();
        let was_first = waiters.is_first(&ticket);
        waiters.leave(ticket);
        if was_first {
            self.promote_next(&mut waiters);
        }
    }

    /// Drops the claims of a first waiter that has left, and sees that the next will be woken.
    fn promote_next(&self, waiters: &mut Open<'_, ()>) {
        let when_held = if waiters.is_empty() { LOCKED } else { LOCKED | WAKE };
        let renew = |state| Some(if state & LOCKED == 0 { 0 } else { when_held });
        if self.state.fetch_update(Relaxed, Relaxed, renew).is_ok_and(|state| state & LOCKED == 0) {
            waiters.wake_first();
        }
    }
}

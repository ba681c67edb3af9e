//! The mutex's state word and queue.
//!
//! Only the first waiter competes for the lock; the others sleep until they are first. Its
//! [turn](crate::waiters) does not keep newcomers out, unless it is starving. Whenever a waiter is
//! asleep, one of these holds, so no wake is lost:
//!
//! 1. `WAKE` and `LOCKED` are set, and the holder will see `WAKE` when it unlocks;
//! 2. an unlocker has seen `WAKE` and is on its way to the list;
//! 3. a waiter has a turn, and will take the lock, set `WAKE` again or pass the turn on;
//! 4. the list is stalled, and its timer is looking for a waiter that will do the same.
//!
//! In the last two cases newcomers lock and unlock on the fast path, as if nobody waited. Every bit
//! but `LOCKED` changes only while the list is open.

use super::shared_list::{LockedList, SharedList};
use crate::waiters::Ticket;
use gmp_queues::sync::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::task::Waker;

const LOCKED: usize = 1;
/// The first waiter sleeps, and the next to unlock must wake it.
const WAKE: usize = 1 << 1;
/// The first waiter is starving, and nobody else may lock.
const RESERVED: usize = 1 << 2;

pub(crate) struct RawMutex {
    pub(super) state: AtomicUsize,
    pub waiters: SharedList,
}

impl RawMutex {
    /// The fast path. It gives the state that it found if it fails.
    #[inline]
    fn lock_or_get_state(&self) -> Result<usize, usize> {
        let lock = |state| (state & (LOCKED | RESERVED) == 0).then_some(state | LOCKED);
        // Acquire, here and wherever `LOCKED` is set: pairs with `unlock`.
        self.state.fetch_update(Acquire, Relaxed, lock)
    }

    /// For a caller that waits if it fails.
    #[inline]
    pub fn lock_fast(&self) -> bool {
        self.lock_or_get_state().is_ok()
    }

    /// For a caller that does not wait.
    #[inline]
    pub fn try_lock(&self) -> bool {
        match self.lock_or_get_state() {
            Ok(_) => true,
            Err(state) => state & LOCKED == 0 && self.try_lock_reserved(),
        }
    }

    /// The starving waiter may never be polled again.
    #[cold]
    fn try_lock_reserved(&self) -> bool {
        let mut waiters = self.waiters.lock();
        if !may_compete(&mut waiters, None) {
            waiters.list.note_refusal();
            return false;
        }
        let lock = |state| (state & LOCKED == 0).then_some(LOCKED);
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
        let mut waiters = self.waiters.lock();
        if self.state.fetch_and(!WAKE, Relaxed) & WAKE != 0 {
            waiters.give_turns(1);
        }
    }

    /// Takes the lock and the ticket, or else leaves `waker` in the queue. A `starving` caller that
    /// is first in the queue reserves the next turn.
    pub fn lock_or_wait(&self, ticket: &mut Option<Ticket>, waker: &Waker, starving: bool) -> bool {
        let mut waiters = self.waiters.lock_for(waker);
        let is_first = may_compete(&mut waiters, *ticket);
        let when_held = if starving { WAKE | RESERVED } else { WAKE };
        let compete = |state| Some(if state & LOCKED == 0 { LOCKED } else { state | when_held });
        let won = is_first
            && self.state.fetch_update(Acquire, Relaxed, compete).is_ok_and(|s| s & LOCKED == 0);
        if won {
            waiters.leave(ticket.take())
        } else {
            waiters.wait(ticket, 1)
        }
        // One that has competed and lost has set `WAKE` itself.
        if won || !is_first {
            self.ensure_first_is_woken(&mut waiters, RESERVED);
        }
        won
    }

    /// Leaves the queue without the lock.
    pub fn give_up(&self, ticket: Ticket) {
        let mut waiters = self.waiters.lock();
        let was_first = may_compete(&mut waiters, Some(ticket));
        waiters.leave(Some(ticket));
        self.ensure_first_is_woken(&mut waiters, if was_first { 0 } else { RESERVED });
    }

    /// Sees that the first waiter will be woken, unless one has a turn. Of the state's other flags,
    /// it keeps those in `kept`.
    fn ensure_first_is_woken(&self, waiters: &mut LockedList<'_>, kept: usize) {
        if waiters.list.reserved() > 0 {
            return;
        }
        let wake = if waiters.list.asleep() > 0 { WAKE } else { 0 };
        let kept = if wake == 0 { 0 } else { kept };
        let renew =
            |state| Some(state & kept | if state & LOCKED == 0 { 0 } else { LOCKED | wake });
        if self.state.fetch_update(Relaxed, Relaxed, renew).is_ok_and(|state| state & LOCKED == 0) {
            waiters.give_turns(1);
        }
    }
}

/// Whether the caller has the turn, or nobody has it and nobody older is asleep.
fn may_compete(waiters: &mut LockedList<'_>, ticket: Option<Ticket>) -> bool {
    waiters.list.has_turn(ticket) || (waiters.list.reserved() == 0 && waiters.list.is_next(ticket))
}

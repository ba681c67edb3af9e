//! A lock's list of waiters. It is on the heap, where the turn timer can reach it though the lock
//! is moved, and is made when somebody first waits.

use crate::context::NoPreemptGuard;
use crate::timer::start_turn_timer;
use crate::util::lock::{Guard, Lock};
use crate::waiters::{Ticket, WaitList, Wakes, discard};
use std::sync::{Arc, OnceLock};
use std::task::Waker;

pub(crate) struct SharedList(OnceLock<Arc<Lock<WaitList>>>);

/// A locked list. Its fields are dropped in order, so it is unlocked before any waker is touched.
pub(crate) struct LockedList<'a> {
    pub list: Guard<'a, WaitList>,
    pub wakes: Wakes,
    unused: Unused,
    owner: &'a Arc<Lock<WaitList>>,
}

#[derive(Default)]
struct Unused {
    /// The caller's waker, until it is stored.
    offered: Option<Waker>,
    stale: Option<Waker>,
}

impl SharedList {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// The caller must not be suspended while it makes the list, or others would wait for it.
    fn get(&self, _: &NoPreemptGuard) -> &Arc<Lock<WaitList>> {
        self.0.get_or_init(|| Arc::new(Lock::new(WaitList::new())))
    }

    #[cfg(not(gmp_loom))]
    pub fn downgrade(&self) -> std::sync::Weak<Lock<WaitList>> {
        Arc::downgrade(self.get(&NoPreemptGuard::new()))
    }

    pub fn lock(&self) -> LockedList<'_> {
        let no_preempt = NoPreemptGuard::new();
        let owner = self.get(&no_preempt);
        LockedList { list: owner.lock(), wakes: Wakes::default(), unused: Unused::default(), owner }
    }

    /// Locks the list for a caller that may go on to [`LockedList::wait`].
    pub fn lock_for(&self, waker: &Waker) -> LockedList<'_> {
        let offered = Some(waker.clone());
        let mut locked = self.lock();
        locked.unused.offered = offered;
        locked
    }
}

impl LockedList<'_> {
    pub fn wait(&mut self, ticket: &mut Option<Ticket>, units: usize) {
        let waker = self.unused.offered.take().expect("the list was locked for a waker");
        self.unused.stale = self.list.wait(ticket, units, waker);
    }

    /// Ends the caller's wait, if it had begun one.
    pub fn leave(&mut self, ticket: Option<Ticket>) {
        self.unused.stale = ticket.and_then(|ticket| self.list.leave(ticket).1);
    }

    pub fn give_turns(&mut self, available: usize) {
        self.list.give_turns(available, &mut self.wakes);
    }
}

impl Drop for LockedList<'_> {
    fn drop(&mut self) {
        if self.list.needs_timer() {
            start_turn_timer(self.owner, WaitList::tick, &mut self.wakes);
        }
    }
}

impl Drop for Unused {
    fn drop(&mut self) {
        discard(self.offered.take());
        discard(self.stale.take());
    }
}

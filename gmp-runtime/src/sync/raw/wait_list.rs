//! The queue of waiters that every primitive here shares.
//!
//! Waiters live in a slab that the list owns, and a future holds only a key, so forgetting a future
//! leaks a slot and leaves no pointer behind. Wakers are foreign code: they are cloned before the
//! list is locked, and called or dropped after it is unlocked.

use super::{Guard, Lock, WakerId, contain};
use slab::Slab;
use std::task::Waker;

/// An emptied slab keeps room for this many, and otherwise gives its memory back.
const KEPT_SLOTS: usize = 32;

/// Waiters in order of arrival, each with a `T` that says what it wants.
pub(crate) struct WaitList<T = ()>(pub(super) Lock<Queue<T>>);

pub(super) struct Queue<T> {
    slots: Slab<Waiter<T>>,
    first: Option<usize>,
    last: Option<usize>,
}

struct Waiter<T> {
    wants: T,
    waker: Option<Waker>,
    /// It has what it wanted and is out of the queue, but has yet to hand in its ticket.
    served: bool,
    ahead: Option<usize>,
    behind: Option<usize>,
}

/// A waiter's claim to its slot, which lasts until it is passed to [`Open::leave`].
#[derive(Debug)]
pub(crate) struct Ticket {
    key: usize,
    waker: WakerId,
}

impl Ticket {
    /// Whether the waker last stored for this ticket wakes the same task as `waker`.
    pub fn will_wake(&self, waker: &Waker) -> bool {
        self.waker == WakerId::of(waker)
    }
}

/// A locked list.
pub(crate) struct Open<'a, T> {
    // Declared first, so that it is unlocked before any waker is touched.
    queue: Guard<'a, Queue<T>>,
    wakers: Wakers,
}

#[derive(Default)]
struct Wakers {
    /// The caller's own, until it is stored.
    offered: Option<Waker>,
    stale: Option<Waker>,
    /// Kept apart from the rest, so that waking one waiter allocates nothing.
    first_due: Option<Waker>,
    more_due: Vec<Waker>,
}

impl Drop for Wakers {
    fn drop(&mut self) {
        // One waker's panic must not cost the others their wake, or the caller what it acquired.
        for waker in self.first_due.take().into_iter().chain(self.more_due.drain(..)) {
            contain(|| waker.wake());
        }
        for waker in [self.offered.take(), self.stale.take()].into_iter().flatten() {
            contain(|| drop(waker));
        }
    }
}

impl<T> WaitList<T> {
    pub fn open(&self) -> Open<'_, T> {
        Open { queue: self.0.lock(), wakers: Wakers::default() }
    }

    /// Opens the list for a caller that may go on to [`Open::wait`].
    pub fn open_for(&self, waker: &Waker) -> Open<'_, T> {
        let offered = Some(waker.clone());
        let mut list = self.open();
        list.wakers.offered = offered;
        list
    }
}

impl<T> Open<'_, T> {
    pub fn is_empty(&self) -> bool {
        self.queue.first.is_none()
    }

    pub fn is_first(&self, ticket: &Ticket) -> bool {
        self.queue.first == Some(ticket.key)
    }

    fn is_served(&self, ticket: &Ticket) -> bool {
        self.queue.slots[ticket.key].served
    }

    /// Stores the caller's waker. One with no ticket joins the back of the queue, and gets one.
    pub fn wait(&mut self, ticket: &mut Option<Ticket>, wants: T) {
        let waker = self.wakers.offered.take().expect("the list was opened for a waker");
        let key = ticket.as_ref().map_or_else(|| self.queue.push(wants), |ticket| ticket.key);
        *ticket = Some(Ticket { key, waker: WakerId::of(&waker) });
        self.wakers.stale = self.queue.slots[key].waker.replace(waker);
    }

    /// Hands in the ticket if it has been served, and returns whether it had.
    pub fn collect(&mut self, ticket: &mut Option<Ticket>) -> bool {
        ticket.take_if(|ticket| self.is_served(ticket)).is_some_and(|ticket| self.leave(ticket))
    }

    /// Frees a waiter's slot, and returns whether it had been served.
    pub fn leave(&mut self, ticket: Ticket) -> bool {
        let served = self.is_served(&ticket);
        if !served {
            self.queue.unlink(ticket.key);
        }
        self.wakers.stale = remove_and_trim(&mut self.queue.slots, ticket.key).waker;
        served
    }

    /// Wakes the first waiter, which keeps its place.
    pub fn wake_first(&mut self) {
        let Some(key) = self.queue.first else { return };
        let waker = self.queue.slots[key].waker.take();
        match self.wakers.first_due {
            None => self.wakers.first_due = waker,
            Some(_) => self.wakers.more_due.extend(waker),
        }
    }

    /// Wakes waiters and takes them out of the queue, from the front, until `grant` refuses one.
    pub fn serve_while(&mut self, mut grant: impl FnMut(&T) -> bool) {
        while let Some(key) = self.queue.first.filter(|&key| grant(&self.queue.slots[key].wants)) {
            self.wake_first();
            self.queue.unlink(key);
            self.queue.slots[key].served = true;
        }
    }
}

impl<T> Queue<T> {
    pub const fn new() -> Self {
        Self { slots: Slab::new(), first: None, last: None }
    }

    fn push(&mut self, wants: T) -> usize {
        let waiter = Waiter { wants, waker: None, served: false, ahead: self.last, behind: None };
        let key = self.slots.insert(waiter);
        match self.last.replace(key) {
            Some(ahead) => self.slots[ahead].behind = Some(key),
            None => self.first = Some(key),
        }
        key
    }

    fn unlink(&mut self, key: usize) {
        let Waiter { ahead, behind, .. } = self.slots[key];
        *ahead.map_or(&mut self.first, |ahead| &mut self.slots[ahead].behind) = behind;
        *behind.map_or(&mut self.last, |behind| &mut self.slots[behind].ahead) = ahead;
    }
}

/// Removes an entry. If it was the last of a crowd, the slab's memory goes too.
pub(crate) fn remove_and_trim<T>(slab: &mut Slab<T>, key: usize) -> T {
    let entry = slab.remove(key);
    if slab.is_empty() && slab.capacity() > KEPT_SLOTS {
        *slab = Slab::new();
    }
    entry
}

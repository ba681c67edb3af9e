//! What a channel's lock guards, and the rules for moving values through it.
//!
//! As in Go's `chansend` and `chanrecv`, whoever arrives second completes the operation of the one
//! who waits, so that nobody can overtake a woken waiter. Three things follow from cancellation:
//!
//! 1. A value handed to a waiting receiver is only *lent* until its future collects it. If that is
//!    dropped, the value returns to the front, even beyond the capacity.
//! 2. A closed channel is *drained* only when it holds no value and has none lent.
//! 3. A receiver is queued beside buffered values, or a sender beside free space, only if it is a
//!    select that has been told to look again (see [`Claim`]).
//!
//! An operation works on a slot. A send empties it and a receive fills it; one that ends because the
//! channel is closed leaves it as it was.

use super::claim::Claim;
use super::waiters::{Key, Side, Waiters};
use std::collections::VecDeque;
use std::task::{Poll, Waker};

/// A larger buffer shrinks to this when it empties, so that a burst is not paid for for ever.
const KEPT_VALUES: usize = 4096;

pub(super) struct State<T> {
    pub buffer: VecDeque<T>,
    pub capacity: usize,
    pub closed: bool,
    /// Grows whenever an operation that had to wait may have become possible, other than for good.
    pub version: u64,
    lent: u32,
    pub waiters: Waiters<T>,
    /// How many `Sender`s and `Receiver`s exist.
    pub ends: [usize; 2],
}

/// An operation's end, with the peer that it must wake.
pub(super) type Attempt = Poll<Option<Waker>>;

impl<T> State<T> {
    pub fn new(capacity: usize) -> Self {
        let (buffer, waiters) = (VecDeque::new(), Waiters::new());
        Self { buffer, capacity, closed: false, version: 0, lent: 0, waiters, ends: [1, 1] }
    }

    #[inline]
    pub fn is_drained(&self) -> bool {
        self.closed && self.lent == 0 && self.buffer.is_empty()
    }

    /// False only if `attempt` would certainly be pending.
    pub fn may_proceed(&self, side: Side, select: &Claim) -> bool {
        let alone = match side {
            Side::Send => self.closed || self.buffer.len() < self.capacity,
            Side::Recv => self.is_drained() || !self.buffer.is_empty(),
        };
        alone || self.waiters.has_other(side.opposite(), select)
    }

    /// Ends an operation if it need not wait. It never pairs with another arm of `select`.
    #[inline(always)]
    pub fn attempt(&mut self, side: Side, slot: &mut Option<T>, select: Option<&Claim>) -> Attempt {
        match side {
            Side::Send => self.send(slot, select),
            Side::Recv => self.recv(slot, select),
        }
    }

    #[inline(always)]
    fn send(&mut self, slot: &mut Option<T>, select: Option<&Claim>) -> Attempt {
        if self.closed {
            return Poll::Ready(None);
        }
        if let lent @ Poll::Ready(_) = self.lend(slot, select) {
            return lent;
        }
        if self.buffer.len() >= self.capacity {
            return Poll::Pending;
        }
        if let Some(value) = slot.take() {
            self.buffer.push_back(value);
        }
        self.version += 1;
        Poll::Ready(None)
    }

    #[inline(always)]
    fn recv(&mut self, slot: &mut Option<T>, select: Option<&Claim>) -> Attempt {
        *slot = self.buffer.pop_front();
        // The oldest sender takes the space that was freed, or else meets this receiver.
        let admits = !self.closed && (slot.is_none() || self.buffer.len() < self.capacity);
        if admits && let Some(sender) = self.waiters.complete(Side::Send, select) {
            match slot {
                None => *slot = sender.value.take(),
                Some(_) => self.buffer.extend(sender.value.take()),
            }
            return Poll::Ready(sender.waker.take());
        }
        if slot.is_none() {
            return if self.is_drained() { Poll::Ready(None) } else { Poll::Pending };
        }
        self.version += 1;
        if self.buffer.is_empty() && self.buffer.capacity() > KEPT_VALUES {
            self.buffer.shrink_to(KEPT_VALUES);
        }
        Poll::Ready(None)
    }

    /// Hands the value to the oldest receiver, unless it would overtake a buffered one.
    #[inline(always)]
    fn lend(&mut self, slot: &mut Option<T>, select: Option<&Claim>) -> Attempt {
        if self.buffer.is_empty()
            && let Some(receiver) = self.waiters.complete(Side::Recv, select)
        {
            receiver.value = slot.take();
            self.lent += 1;
            return Poll::Ready(receiver.waker.take());
        }
        Poll::Pending
    }

    /// Ends a wait, and moves the entry's value to `slot`. Returns whether a peer had completed the
    /// operation, and the waker to drop.
    #[inline(always)]
    pub fn leave(&mut self, side: Side, key: Key, slot: &mut Option<T>) -> (bool, Option<Waker>) {
        let entry = &mut self.waiters[key];
        let completed = entry.is_completed();
        *slot = entry.value.take();
        self.lent -= u32::from(completed && side == Side::Recv);
        (completed, self.waiters.remove(side, key))
    }

    /// Puts back a value that its receiver did not collect. Returns the receiver to wake instead.
    pub fn give_back(&mut self, mut slot: Option<T>) -> Option<Waker> {
        slot.as_ref()?;
        if let Poll::Ready(heir) = self.lend(&mut slot, None) {
            return heir;
        }
        self.buffer.push_front(slot?);
        self.version += 1;
        None
    }
}

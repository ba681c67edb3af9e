//! What one descriptor is believed able to do, and who waits until it can do more.
//!
//! Each direction counts its edges. An operation reads the count, makes its call, and on `EAGAIN`
//! records that count as *spent*. The direction is ready while the two differ, so an edge that
//! arrives during the call is never cleared with the ones before it. The count changes only under
//! the lock, where a waiter checks it again before it parks.

use crate::util::lock::Lock;
use crate::waiters::{Ticket, WaitList, discard};
use gmp_queues::sync::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::task::{Poll, Waker};

/// Flags, which are never cleared.
const CLOSED: u64 = 1;
const SHUT_DOWN: u64 = 1 << 1;
/// A short transfer no longer shows that the next would block.
const IRREGULAR: u64 = 1 << 2;
/// Nothing more will arrive. Only the word for reading has it.
const READ_CLOSED: u64 = 1 << 3;
/// One edge, in the count that fills the rest of the word and so never wraps.
const EDGE: u64 = 1 << 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Read,
    Write,
}

/// Why a descriptor can no longer be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ended {
    Closed,
    ShutDown,
}

/// A direction's word at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct EdgeCount(u64);

impl EdgeCount {
    /// Whether a stream that moves fewer bytes than asked has no more to give or take.
    #[inline]
    pub fn is_regular(self) -> bool {
        self.0 & IRREGULAR == 0
    }

    #[inline]
    fn unless_ended(self) -> Result<Self, Ended> {
        match self.0 & (CLOSED | SHUT_DOWN) {
            0 => Ok(self),
            SHUT_DOWN => Err(Ended::ShutDown),
            _ => Err(Ended::Closed),
        }
    }
}

/// One waiter's place in one direction of one descriptor. Its owner must `leave` it in the end.
#[derive(Debug)]
pub(crate) struct SocketWaiter {
    direction: Direction,
    /// Its ticket, and the count that it parked at. Any later edge has removed it.
    parked: Option<(Ticket, EdgeCount)>,
}

impl SocketWaiter {
    pub fn new(direction: Direction) -> Self {
        Self { direction, parked: None }
    }
}

/// Each array is indexed by direction.
pub(crate) struct Readiness {
    edge_counts: [AtomicU64; 2],
    /// Relaxed: any value that was ever stored is a count at which a call would have blocked. An old
    /// one only costs another call.
    spent: [AtomicU64; 2],
    /// An edge wakes them all, since it does not say how many calls would succeed.
    waiters: Lock<[WaitList; 2]>,
}

impl Readiness {
    /// Both directions start ready, since trying is cheaper than waiting for the first poll.
    pub fn new() -> Self {
        Self {
            edge_counts: [EDGE; 2].map(AtomicU64::new),
            spent: [0; 2].map(AtomicU64::new),
            waiters: Lock::new([WaitList::new(), WaitList::new()]),
        }
    }

    #[inline]
    fn edges(&self, direction: Direction) -> EdgeCount {
        // Acquire: pairs with `advance`, so that a call made next comes after the edges counted.
        EdgeCount(self.edge_counts[direction as usize].load(Acquire))
    }

    #[inline]
    pub fn check(&self, direction: Direction) -> Result<EdgeCount, Ended> {
        self.edges(direction).unless_ended()
    }

    /// The count to try a call at, or else `waker` is woken by the next edge.
    #[inline]
    pub fn poll(&self, waiter: &mut SocketWaiter, waker: &Waker) -> Poll<Result<EdgeCount, Ended>> {
        loop {
            let edges = self.check(waiter.direction)?;
            if edges.0 != self.spent[waiter.direction as usize].load(Relaxed) {
                return Poll::Ready(Ok(edges));
            }
            if self.park(waiter, edges, waker) {
                return Poll::Pending;
            }
        }
    }

    pub fn is_read_closed(&self) -> bool {
        self.edges(Direction::Read).0 & READ_CLOSED != 0
    }

    /// Ready once nothing more will arrive, whether or not all that has arrived has been read.
    #[cfg_attr(not(feature = "hyper"), allow(dead_code))]
    pub fn poll_read_closed(&self, waiter: &mut SocketWaiter, waker: &Waker) -> Poll<()> {
        loop {
            let edges = self.edges(waiter.direction);
            if edges.0 & READ_CLOSED != 0 {
                return Poll::Ready(());
            }
            // The connection may live on under another descriptor, of which this hears nothing.
            if edges.0 & (CLOSED | SHUT_DOWN) != 0 {
                return Poll::Pending;
            }
            if self.park(waiter, edges, waker) {
                return Poll::Pending;
            }
        }
    }

    /// Calls `f`, and keeps the descriptor from ending meanwhile, unless it has ended already.
    #[cfg_attr(not(feature = "hyper"), allow(dead_code))]
    pub fn unless_ended<R>(&self, f: impl FnOnce() -> R) -> Option<R> {
        let _waiters = self.waiters.lock();
        self.check(Direction::Read).is_ok().then(f)
    }

    /// Returns false if an edge has come since `edges`.
    fn park(&self, waiter: &mut SocketWaiter, edges: EdgeCount, current: &Waker) -> bool {
        // Declared before the guard, so that it is dropped after it.
        let waker = current.clone();
        let mut waiters = self.waiters.lock();
        if self.edges(waiter.direction) != edges {
            return false;
        }
        let mut ticket = waiter.parked.and_then(|(own, then)| (then == edges).then_some(own));
        let replaced = waiters[waiter.direction as usize].wait(&mut ticket, 1, waker);
        waiter.parked = ticket.map(|ticket| (ticket, edges));
        drop(waiters);
        discard(replaced);
        true
    }

    /// Records that a call made after `edges` was read has left nothing to do.
    #[inline]
    pub fn clear(&self, waiter: &SocketWaiter, edges: EdgeCount) {
        self.spent[waiter.direction as usize].store(edges.0, Relaxed);
    }

    /// Gives up `waiter`. After a wake this takes no lock.
    #[inline]
    pub fn leave(&self, waiter: &mut SocketWaiter) {
        if let Some((ticket, edges)) = waiter.parked.take()
            && edges == self.edges(waiter.direction)
        {
            let mut waiters = self.waiters.lock();
            // After an edge, the ticket may be another waiter's.
            if edges == self.edges(waiter.direction) {
                let ((), waker) = waiters[waiter.direction as usize].leave(ticket);
                drop(waiters);
                discard(waker);
            }
        }
    }

    pub fn has_waiters(&self) -> bool {
        !self.waiters.lock().iter().all(WaitList::is_empty)
    }

    /// Counts an edge in each direction that is true, and appends the wakers of its waiters.
    pub fn set(&self, read_and_write: [bool; 2], irregular: bool, wakers: &mut Vec<Waker>) {
        self.advance(read_and_write, if irregular { IRREGULAR } else { 0 }, wakers);
    }

    /// Notes that nothing more will arrive, and appends the wakers of the readers.
    pub fn close_reading(&self, wakers: &mut Vec<Waker>) {
        self.advance([true, false], READ_CLOSED | IRREGULAR, wakers);
    }

    /// Makes every operation fail from now on, and appends the wakers of all waiters.
    pub fn end(&self, why: Ended, wakers: &mut Vec<Waker>) {
        self.advance([true; 2], if why == Ended::Closed { CLOSED } else { SHUT_DOWN }, wakers);
    }

    fn advance(&self, directions: [bool; 2], flags: u64, wakers: &mut Vec<Waker>) {
        let mut waiters = self.waiters.lock();
        for index in (0..2).filter(|&index| directions[index]) {
            let edges = &self.edge_counts[index];
            edges.store((edges.load(Relaxed) + EDGE) | flags, Release);
            waiters[index].clear(wakers);
        }
    }
}

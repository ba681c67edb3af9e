//! The one future behind every wait in this module: its budget, fast path and cancellation.

use super::raw::counter::Counter;
use super::raw::mutex::RawMutex;
use super::raw::permits::Permits;
use super::raw::wait_list::Ticket;
use crate::g::{WaitReason, budget, note_wait};
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use std::time::{Duration, Instant};

/// How long newcomers may overtake a mutex's waiter. Go's value.
const PATIENCE: Duration = Duration::from_millis(1);

/// Something to wait for.
pub(super) trait Want: Unpin {
    const REASON: WaitReason = WaitReason::Lock;

    /// The fast path, for a caller with no ticket.
    fn try_now(&self) -> bool;

    /// Succeeds and takes the ticket, or leaves `waker` in the queue.
    fn get_or_wait(&mut self, ticket: &mut Option<Ticket>, waker: &Waker) -> bool;

    fn give_up(&self, ticket: Ticket);
}

pub(super) struct Acquire<W: Want> {
    want: W,
    ticket: Option<Ticket>,
}

impl<W: Want> Future for Acquire<W> {
    type Output = ();

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Self { want, ticket } = self.get_mut();
        // Charged only on arrival. If every poll paid, a G that polls many waiters in turn could
        // run out each time before it reached the one that was woken.
        if ticket.is_none() {
            ready!(budget::spend(cx));
            if want.try_now() {
                return Poll::Ready(());
            }
        }
        if want.get_or_wait(ticket, cx.waker()) {
            return Poll::Ready(());
        }
        note_wait(cx.waker(), W::REASON);
        Poll::Pending
    }
}

impl<W: Want> Drop for Acquire<W> {
    #[inline]
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket.take() {
            self.want.give_up(ticket);
        }
    }
}

#[inline]
pub(super) fn lock(mutex: &RawMutex) -> Acquire<impl Want> {
    Acquire { want: Turn { mutex, since: None }, ticket: None }
}

#[inline]
pub(super) fn permits(pool: &Permits, count: usize) -> Acquire<impl Want> {
    Acquire { want: Share { pool, count }, ticket: None }
}

pub(super) fn zero(counter: &Counter) -> Acquire<impl Want> {
    Acquire { want: counter, ticket: None }
}

struct Turn<'a> {
    mutex: &'a RawMutex,
    since: Option<Instant>,
}

impl Want for Turn<'_> {
    #[inline]
    fn try_now(&self) -> bool {
        self.mutex.try_lock()
    }

    fn get_or_wait(&mut self, ticket: &mut Option<Ticket>, waker: &Waker) -> bool {
        let now = Instant::now();
        let starving = now - *self.since.get_or_insert(now) > PATIENCE;
        self.mutex.lock_or_wait(ticket, waker, starving)
    }

    fn give_up(&self, ticket: Ticket) {
        self.mutex.give_up(ticket);
    }
}

struct Share<'a> {
    pool: &'a Permits,
    count: usize,
}

impl Want for Share<'_> {
    #[inline]
    fn try_now(&self) -> bool {
        self.pool.try_acquire(self.count)
    }

    fn get_or_wait(&mut self, ticket: &mut Option<Ticket>, waker: &Waker) -> bool {
        self.pool.acquire_or_wait(self.count, ticket, waker)
    }

    fn give_up(&self, ticket: Ticket) {
        self.pool.give_up(self.count, ticket);
    }
}

impl Want for &Counter {
    const REASON: WaitReason = WaitReason::WaitGroup;

    fn try_now(&self) -> bool {
        self.get() == 0
    }

    fn get_or_wait(&mut self, ticket: &mut Option<Ticket>, waker: &Waker) -> bool {
        self.pass_or_wait(ticket, waker)
    }

    fn give_up(&self, ticket: Ticket) {
        Counter::give_up(self, ticket);
    }
}

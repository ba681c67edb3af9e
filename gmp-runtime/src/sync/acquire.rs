//! The one future behind every wait in this module: its budget, fast path and cancellation.

use super::raw::counter::Counter;
use super::raw::permits::Permits;
use crate::context::{ThreadContext, budget};
use crate::diagnostics::Holder;
use crate::g::{WaitReason, noted};
use crate::waiters::Ticket;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

/// Something to wait for.
pub(super) trait Request: Unpin {
    /// What the caller gets.
    type Grant;
    const REASON: WaitReason = WaitReason::Lock;

    /// The fast path, for a caller with no ticket.
    fn try_now(&self) -> bool;

    /// Succeeds and takes the ticket, or leaves `waker` in the queue.
    fn get_or_wait(&mut self, ticket: &mut Option<Ticket>, waker: &Waker) -> bool;

    fn give_up(&self, ticket: Ticket);

    /// Called once for each success.
    fn grant(&self, context: &ThreadContext) -> Self::Grant;
}

/// With the ticket first, the fast path needs one register for both it and the whole.
#[repr(C)]
pub(super) struct Acquire<W: Request> {
    ticket: Option<Ticket>,
    request: W,
}

impl<W: Request> Acquire<W> {
    #[inline]
    pub fn new(request: W) -> Self {
        Self { request, ticket: None }
    }

    #[inline(never)]
    fn get_or_wait(&mut self, waker: &Waker) -> Poll<()> {
        let is_got = self.request.get_or_wait(&mut self.ticket, waker);
        noted(if is_got { Poll::Ready(()) } else { Poll::Pending }, waker, W::REASON)
    }

    #[inline(never)]
    fn give_up(&mut self) {
        self.ticket.take().into_iter().for_each(|ticket| self.request.give_up(ticket));
    }
}

impl<W: Request> Future for Acquire<W> {
    type Output = W::Grant;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<W::Grant> {
        let this = self.get_mut();
        // Charged only on arrival. If every poll paid, a G that polls many waiters in turn could
        // run out each time before it reached the one that was woken.
        if this.ticket.is_none() {
            let try_now = |context: &_| this.request.try_now().then(|| this.request.grant(context));
            if let Some(grant) = ready!(budget::spend_and(cx, try_now)) {
                return Poll::Ready(grant);
            }
        }
        this.get_or_wait(cx.waker()).map(|()| ThreadContext::with(|it| this.request.grant(it)))
    }
}

impl<W: Request> Drop for Acquire<W> {
    #[inline]
    fn drop(&mut self) {
        if self.ticket.is_some() {
            self.give_up();
        }
    }
}

#[inline]
pub(super) fn permits(pool: &Permits, count: usize) -> Acquire<impl Request<Grant = ()>> {
    Acquire::new(Share { pool, count, holder: None })
}

/// The same, for a lock that knows its `holder`.
#[inline]
pub(super) fn lock_permits<'a>(
    pool: &'a Permits,
    count: usize,
    holder: &'a Holder,
) -> Acquire<impl Request<Grant = ()>> {
    Acquire::new(Share { pool, count, holder: Some(holder) })
}

pub(super) fn zero(counter: &Counter) -> Acquire<impl Request<Grant = ()>> {
    Acquire::new(counter)
}

struct Share<'a> {
    pool: &'a Permits,
    count: usize,
    holder: Option<&'a Holder>,
}

impl Request for Share<'_> {
    type Grant = ();

    #[inline]
    fn try_now(&self) -> bool {
        self.pool.acquire_fast(self.count)
    }

    fn get_or_wait(&mut self, ticket: &mut Option<Ticket>, waker: &Waker) -> bool {
        self.holder.inspect(|holder| holder.expect_waiter(|| self.pool.waiters.downgrade()));
        self.pool.acquire_or_wait(self.count, ticket, waker)
    }

    fn give_up(&self, ticket: Ticket) {
        self.pool.give_up(ticket);
    }

    fn grant(&self, _: &ThreadContext) {}
}

impl Request for &Counter {
    type Grant = ();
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

    fn grant(&self, _: &ThreadContext) {}
}

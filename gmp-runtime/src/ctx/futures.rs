//! Waiting for a context to end. Nothing here spends the budget, so a G that has none left still
//! sees that it should stop.

use super::{CancelCause, Cancelled, Ctx};
use crate::claim::Claim;
use crate::g::{WaitReason, giving_up, noted};
use crate::timer::Timer;
use crate::util::WakerId;
use crate::waiters::{Ticket, discard};
use pin_project_lite::pin_project;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// The future of [`Ctx::done`]. It is `Unpin`, borrows nothing, and stays ready once it is.
#[derive(Debug)]
#[must_use = "a future does nothing unless it is awaited"]
pub struct Done {
    ctx: Ctx,
    ticket: Option<Ticket>,
    /// Kept here so that a repeated poll takes no lock.
    waker: Option<WakerId>,
    timer: Option<Timer>,
}

impl Done {
    pub(super) fn new(ctx: Ctx) -> Self {
        Self { ctx, ticket: None, waker: None, timer: None }
    }

    pub(crate) fn poll_cancelled(&mut self, cx: &Context<'_>) -> Poll<Cancelled> {
        let poll = self.cause_or_register(cx).map_or(Poll::Pending, Poll::Ready);
        noted(poll, cx.waker(), WaitReason::Ctx).map(Cancelled)
    }

    fn cause_or_register(&mut self, cx: &Context<'_>) -> Option<CancelCause> {
        let node = &*self.ctx.0;
        if let cause @ Some(_) = node.recorded_cause() {
            return cause;
        }
        if let Some(deadline) = node.deadline
            && self.timer.get_or_insert_with(|| Timer::at(deadline)).poll_elapsed(cx).is_ready()
        {
            return Some(node.record(CancelCause::Deadline));
        }
        if self.waker == Some(WakerId::of(cx.waker())) {
            return None;
        }
        let waker = cx.waker().clone();
        let mut waiters = node.waiters.lock();
        let cause = node.recorded_cause();
        let unused = match cause {
            Some(_) => Some(waker),
            None => {
                self.waker = Some(WakerId::of(&waker));
                waiters.wait(&mut self.ticket, 1, waker)
            }
        };
        drop(waiters);
        discard(unused);
        cause
    }
}

impl Future for Done {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.poll_cancelled(cx).map(drop)
    }
}

impl Drop for Done {
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket.take() {
            let ((), waker) = self.ctx.0.waiters.lock().leave(ticket);
            discard(waker);
        }
    }
}

/// Stops waiting for any future when a [`Ctx`] ends.
///
/// The context is checked before every poll. So one that has ended starts no work, and stops a loop
/// over a future that is always ready. It cannot interrupt a future that blocks or computes.
///
/// It never gives up on a channel operation that has happened, however deep in the future that is:
/// the future is then polled once more.
///
/// ```
/// use gmp_runtime::{Ctx, prelude::*};
///
/// let ctx = Ctx::root();
/// gmp_runtime::run(async {
///     assert_eq!(async { 7 }.until(&ctx).await, Ok(7));
///     ctx.cancel();
///     assert!(async { 7 }.until(&ctx).await.is_err());
/// });
/// ```
pub trait Until: IntoFuture + Sized {
    /// Gives up when `ctx` ends. The result does not borrow `ctx`.
    #[inline]
    fn until(self, ctx: &Ctx) -> WithCtx<Self::IntoFuture> {
        WithCtx { future: self.into_future(), done: ctx.done(), claim: Claim::default() }
    }
}

impl<F: IntoFuture> Until for F {}

pin_project! {
    /// The future of [`Until::until`].
    #[derive(Debug)]
    #[must_use = "a future does nothing unless it is awaited"]
    pub struct WithCtx<F> {
        #[pin]
        future: F,
        done: Done,
        claim: Claim,
    }
}

impl<F: Future> Future for WithCtx<F> {
    type Output = Result<F::Output, Cancelled>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let cancelled = match this.done.ctx.check() {
            Err(cancelled) => cancelled,
            Ok(()) => match this.claim.polling(0, || this.future.as_mut().poll(cx)) {
                Poll::Ready(output) => return Poll::Ready(Ok(output)),
                Poll::Pending => ready!(giving_up(this.done.poll_cancelled(cx), cx.waker())),
            },
        };
        this.claim.give_up(this.future, cx).map(|output| output.ok_or(cancelled))
    }
}

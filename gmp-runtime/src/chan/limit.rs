//! Giving up on a channel operation, and knowing for sure that it did not happen.

use super::error::SendError;
use super::futures::{Operation, RecvFuture, SendFuture};
use crate::context::budget;
use crate::ctx::{Cancelled, Ctx, Until};
use crate::g::noted;
use crate::time::{TimedOut, Timeout};
use pin_project_lite::pin_project;
use std::borrow::BorrowMut;
use std::convert::Infallible;
use std::future::pending;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

pin_project! {
    #[must_use = "a future does nothing unless it is awaited"]
    struct Limited<O, L> {
        operation: O,
        #[pin]
        limit: L,
        // Whether a limit that has already passed beats an operation that is ready.
        limit_first: bool,
        paid: bool,
    }
}

impl<O, L> Limited<O, L> {
    fn by_time(operation: O, limit: L) -> Self {
        Self { operation, limit, limit_first: false, paid: false }
    }
}

impl<O: Operation, E, L: Future<Output = Result<Infallible, E>>> Future for Limited<O, L> {
    type Output = Result<O::Output, E>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        // Before the limit is looked at, so that a spent budget is never reported as a timeout.
        if !*this.paid {
            ready!(budget::spend(cx));
            *this.paid = true;
        }
        let mut limit = Poll::Pending;
        if *this.limit_first {
            limit = this.limit.as_mut().poll(cx);
        }
        if limit.is_pending()
            && let Poll::Ready(output) =
                noted(this.operation.offer(cx.waker()), cx.waker(), O::REASON)
        {
            return Poll::Ready(Ok(output));
        }
        if !*this.limit_first {
            limit = this.limit.poll(cx);
        }
        // A peer may have completed the operation since it was polled.
        limit.map(|Err(error)| this.operation.withdraw().ok_or(error))
    }
}

macro_rules! limits {
    ($output:ty, $($generic:tt)*) => {
        /// Gives up after `duration`. An error means that the operation did not happen and never
        /// will. One that needs no wait happens, even with no time left. A send on a channel of
        /// capacity 0 always waits, until a receiver has taken the value.
        pub fn timeout(
            self,
            duration: Duration,
        ) -> impl Future<Output = Result<$output, TimedOut>> + use<$($generic)*> {
            Limited::by_time(self, pending().timeout(duration))
        }

        /// Like [`timeout`](Self::timeout), but gives up at `deadline`.
        pub fn timeout_at(
            self,
            deadline: Instant,
        ) -> impl Future<Output = Result<$output, TimedOut>> + use<$($generic)*> {
            Limited::by_time(self, pending().timeout_at(deadline))
        }

        /// Gives up when `ctx` ends. An error means that the operation did not happen and never
        /// will. It does not begin if `ctx` has already ended.
        pub fn until(
            self,
            ctx: &Ctx,
        ) -> impl Future<Output = Result<$output, Cancelled>> + use<$($generic)*> {
            Limited { operation: self, limit: pending().until(ctx), limit_first: true, paid: false }
        }
    };
}

impl<'a, T> RecvFuture<'a, T> {
    limits!(Option<T>, 'a, T);
}

impl<'a, T, S: BorrowMut<Option<T>>> SendFuture<'a, T, S> {
    limits!(Result<(), SendError<T>>, 'a, T, S);
}

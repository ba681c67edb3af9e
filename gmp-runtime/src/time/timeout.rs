//! Giving up on a future.

use crate::claim::Claim;
use crate::context::budget;
use crate::g::giving_up;
use crate::timer::Timer;
use pin_project_lite::pin_project;
use std::error::Error;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};
use std::{fmt, io};

/// Puts a time limit on any future.
///
/// The future is polled before the time is checked, so one that is ready wins even past the limit.
/// The limit is checked only between polls: it cannot interrupt a future that blocks or computes.
///
/// It never gives up on a channel operation that has happened, however deep in the future that is.
///
/// ```
/// use gmp_runtime::prelude::*;
/// use std::future::{pending, ready};
/// use std::time::Duration;
///
/// gmp_runtime::run(async {
///     assert_eq!(ready(7).timeout(Duration::ZERO).await, Ok(7));
///     assert!(pending::<()>().timeout(Duration::from_millis(1)).await.is_err());
/// });
/// ```
pub trait Timeout: IntoFuture + Sized {
    /// Gives up once `duration` has passed, counted from this call.
    #[inline]
    fn timeout(self, duration: Duration) -> WithTimeout<Self::IntoFuture> {
        WithTimeout {
            future: self.into_future(),
            timer: Timer::after(duration),
            claim: Claim::default(),
        }
    }

    /// Gives up at `deadline`.
    #[inline]
    fn timeout_at(self, deadline: Instant) -> WithTimeout<Self::IntoFuture> {
        WithTimeout {
            future: self.into_future(),
            timer: Timer::at(deadline),
            claim: Claim::default(),
        }
    }
}

impl<F: IntoFuture> Timeout for F {}

pin_project! {
    /// The future of [`Timeout::timeout`] and [`Timeout::timeout_at`].
    #[derive(Debug)]
    #[must_use = "a future does nothing unless it is awaited"]
    pub struct WithTimeout<F> {
        #[pin]
        future: F,
        timer: Timer,
        claim: Claim,
    }
}

impl<F: Future> Future for WithTimeout<F> {
    type Output = Result<F::Output, TimedOut>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        if let Poll::Ready(output) = this.claim.polling(0, || this.future.as_mut().poll(cx)) {
            this.timer.disarm();
            return Poll::Ready(Ok(output));
        }
        ready!(this.timer.poll_elapsed(cx));
        // A future that was ready may have been refused by the budget.
        let poll_again = || this.claim.polling(0, || this.future.as_mut().poll(cx));
        if budget::has_refused()
            && let Poll::Ready(output) = budget::with_own_budget(poll_again)
        {
            return Poll::Ready(Ok(output));
        }
        giving_up(this.claim.give_up(this.future, cx).map(|it| it.ok_or(TimedOut)), cx.waker())
    }
}

/// The time ran out first. It converts into an [`io::Error`] of kind
/// [`TimedOut`](io::ErrorKind::TimedOut), so `?` works in I/O code.
///
/// ```
/// use gmp_runtime::prelude::*;
/// use std::{future, io, time::Duration};
///
/// async fn fetch() -> io::Result<String> {
///     future::pending().timeout(Duration::from_millis(1)).await?
/// }
/// assert_eq!(gmp_runtime::run(fetch()).unwrap_err().kind(), io::ErrorKind::TimedOut);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TimedOut;

impl fmt::Display for TimedOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("timed out")
    }
}

impl Error for TimedOut {}

impl From<TimedOut> for io::Error {
    fn from(error: TimedOut) -> Self {
        Self::new(io::ErrorKind::TimedOut, error)
    }
}

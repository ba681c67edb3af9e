//! Waiting at regular intervals.

use super::{Sleep, now, sleep};
use crate::sys;
use std::future::poll_fn;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

/// Ticks every `period`, first at one period from this call. With zero, a tick is always ready.
///
/// ```
/// use std::time::Duration;
///
/// gmp_runtime::run(async {
///     let mut ticker = gmp_runtime::time::ticker(Duration::from_millis(2));
///     let (first, second) = (ticker.tick().await, ticker.tick().await);
///     assert_eq!((second - first).as_nanos() % 2_000_000, 0);
/// });
/// ```
pub fn ticker(period: Duration) -> Ticker {
    Ticker { next: sleep(period), period }
}

/// A source of regular ticks, made by [`ticker`].
///
/// It keeps its phase, so lateness does not add up. A caller that falls behind gets one tick at
/// once, and the others that it missed are skipped. While nobody waits, it costs nothing.
#[derive(Debug)]
#[must_use = "a ticker does nothing unless `tick` is awaited"]
pub struct Ticker {
    next: Sleep,
    period: Duration,
}

impl Ticker {
    /// Waits for the next tick, and returns when that was due. Dropping the future loses no tick.
    pub fn tick(&mut self) -> impl Future<Output = Instant> + Send + Sync + Unpin {
        poll_fn(|cx| self.poll_tick(cx))
    }

    /// [`tick`](Self::tick), for a future or stream that is written by hand.
    pub fn poll_tick(&mut self, cx: &mut Context<'_>) -> Poll<Instant> {
        let lateness = ready!(self.next.poll_lateness(cx));
        let due = self.next.deadline();
        let into_period = sys::to_nanos(lateness).checked_rem(sys::to_nanos(self.period));
        let skipped = lateness - Duration::from_nanos(into_period.unwrap_or(0));
        self.next.reset(sys::saturating_add(due + skipped, self.period));
        Poll::Ready(due)
    }

    /// Starts again with `period`, counted from this call. A tick that was due is dropped.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let mut ticker = gmp_runtime::time::ticker(Duration::from_secs(3600));
    /// ticker.reset(Duration::from_millis(1));
    /// gmp_runtime::run(ticker.tick()); // without the hour's wait
    /// ```
    pub fn reset(&mut self, period: Duration) {
        self.period = period;
        self.next.reset(sys::saturating_add(now(), period));
    }

    /// The time between ticks.
    pub fn period(&self) -> Duration {
        self.period
    }
}

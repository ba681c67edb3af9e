//! Waiting for a time.

use crate::context::budget;
use crate::timer::Timer;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

/// Waits until `duration` has passed, counted from this call.
///
/// ```
/// use gmp_runtime::{prelude::*, time};
/// use std::time::{Duration, Instant};
///
/// let (start, pause) = (Instant::now(), Duration::from_millis(1));
/// gmp_runtime::run(async { time::sleep(pause).await });
/// time::sleep(pause).wait(); // blocking style
/// assert!(start.elapsed() >= 2 * pause);
/// ```
#[inline]
pub fn sleep(duration: Duration) -> Sleep {
    Sleep { chosen: None, timer: Timer::after(duration) }
}

/// Waits until `deadline`. If that has passed, the first poll is ready.
///
/// ```
/// use std::time::{Duration, Instant};
///
/// let deadline = Instant::now() + Duration::from_millis(1);
/// gmp_runtime::run(gmp_runtime::time::sleep_until(deadline));
/// assert!(Instant::now() >= deadline);
/// ```
#[inline]
pub fn sleep_until(deadline: Instant) -> Sleep {
    Sleep { chosen: Some(deadline), timer: Timer::at(deadline) }
}

/// The future of [`sleep`] and [`sleep_until`]. Dropping it cancels the timer.
///
/// It is `Unpin`, so `&mut sleep` can be awaited, and it stays ready until it is reset.
#[must_use = "a sleep does nothing unless it is awaited"]
pub struct Sleep {
    /// The deadline, if the program gave it. The timer cannot hold every `Instant`.
    chosen: Option<Instant>,
    timer: Timer,
}

impl Sleep {
    /// When it ends. For a duration too long to count, this is centuries away.
    pub fn deadline(&self) -> Instant {
        self.chosen.unwrap_or_else(|| self.timer.deadline())
    }

    /// Moves the deadline, earlier or later, whether or not the old one has passed. A task that is
    /// waiting is woken at the new one.
    ///
    /// ```
    /// use std::time::{Duration, Instant};
    ///
    /// let mut idle = gmp_runtime::time::sleep(Duration::MAX);
    /// idle.reset(Instant::now() + Duration::from_millis(1));
    /// gmp_runtime::run(&mut idle);
    /// assert!(Instant::now() >= idle.deadline());
    /// ```
    pub fn reset(&mut self, deadline: Instant) {
        self.chosen = Some(deadline);
        self.timer.reset(deadline);
    }

    /// Ready with how long ago the deadline passed.
    pub(super) fn poll_lateness(&mut self, cx: &Context<'_>) -> Poll<Duration> {
        let lateness = ready!(self.timer.poll_lateness(cx));
        budget::spend(cx).map(|()| Duration::from_nanos(lateness))
    }
}

impl Future for Sleep {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.poll_lateness(cx).map(drop)
    }
}

impl fmt::Debug for Sleep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sleep").field("deadline", &self.deadline()).finish_non_exhaustive()
    }
}

//! hyper's executor and timer.

use crate::time::{self, Sleep};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

/// Runs each of hyper's tasks as a G of the current runtime.
///
/// ```
/// use gmp_runtime::http::{Executor, Timer};
///
/// let mut http2 = hyper::server::conn::http2::Builder::new(Executor::new());
/// http2.timer(Timer::new());
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Executor;

impl Executor {
    /// The executor, which has no state.
    #[must_use]
    pub const fn new() -> Self {
        Self
    }
}

impl<F: Future<Output: Send + 'static> + Send + 'static> hyper::rt::Executor<F> for Executor {
    #[inline]
    fn execute(&self, future: F) {
        crate::spawn(future);
    }
}

/// Gives hyper the current runtime's timers.
///
/// ```
/// use std::time::Duration;
///
/// let mut http1 = hyper::server::conn::http1::Builder::new();
/// http1.timer(gmp_runtime::http::Timer::new()).header_read_timeout(Duration::from_secs(5));
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Timer;

impl Timer {
    /// The timer, which has no state.
    #[must_use]
    pub const fn new() -> Self {
        Self
    }
}

impl hyper::rt::Timer for Timer {
    fn now(&self) -> Instant {
        time::now()
    }

    fn sleep(&self, duration: Duration) -> Pin<Box<dyn hyper::rt::Sleep>> {
        self.sleep_until(time::sleep(duration).deadline())
    }

    fn sleep_until(&self, deadline: Instant) -> Pin<Box<dyn hyper::rt::Sleep>> {
        Box::pin(LazySleep { deadline, armed: time::sleep_until(deadline) })
    }

    fn reset(&self, sleep: &mut Pin<Box<dyn hyper::rt::Sleep>>, deadline: Instant) {
        let Some(mut lazy) = sleep.as_mut().downcast_mut_pin::<LazySleep>() else {
            return *sleep = self.sleep_until(deadline);
        };
        lazy.deadline = deadline;
        if deadline < lazy.armed.deadline() {
            lazy.armed.reset(deadline);
        }
    }
}

/// hyper puts its timeouts off at every request. This leaves the timer where it is, and moves
/// it only if it fires, so a busy connection touches the timer heap once per timeout.
struct LazySleep {
    deadline: Instant,
    armed: Sleep,
}

impl Future for LazySleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Self { deadline, armed } = self.get_mut();
        loop {
            ready!(Pin::new(&mut *armed).poll(cx));
            if armed.deadline() >= *deadline {
                return Poll::Ready(());
            }
            armed.reset(*deadline);
        }
    }
}

impl hyper::rt::Sleep for LazySleep {}

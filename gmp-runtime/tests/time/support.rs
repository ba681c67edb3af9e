//! Polling by hand, with wakers that report.

use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

pub const MS: Duration = Duration::from_millis(1);
pub const HOUR: Duration = Duration::from_secs(3600);

struct Call<F>(F);

impl<F: Fn()> Wake for Call<F> {
    fn wake(self: Arc<Self>) {
        self.0();
    }
}

pub fn waker_fn(on_wake: impl Fn() + Send + Sync + 'static) -> Waker {
    Arc::new(Call(on_wake)).into()
}

/// A waker that sends the time of each wake. The channel closes when its last clone is gone.
pub fn reporting_waker() -> (Waker, mpsc::Receiver<Instant>) {
    let (report, wakes) = mpsc::channel();
    (waker_fn(move || _ = report.send(gmp_runtime::time::now())), wakes)
}

pub fn poll_with<F: Future + Unpin>(future: &mut F, waker: &Waker) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(waker))
}

/// Leaves `future` waiting with the only clone of a reporting waker.
pub fn start<F: Future + Unpin>(future: &mut F) -> mpsc::Receiver<Instant> {
    let (waker, wakes) = reporting_waker();
    assert!(poll_with(future, &waker).is_pending());
    wakes
}

/// The smallest executor that is not gmp.
pub fn foreign_block_on<F: Future + Unpin>(mut future: F) -> F::Output {
    let (waker, wakes) = reporting_waker();
    loop {
        match poll_with(&mut future, &waker) {
            Poll::Ready(output) => return output,
            Poll::Pending => drop(wakes.recv()),
        }
    }
}

//! The Rust runtimes under test. Each implements the traits of [`contender`](crate::contender).

#[cfg(feature = "gmp")]
pub mod gmp;
#[cfg(feature = "may")]
pub mod may;
#[cfg(feature = "portable")]
pub mod portable;
#[cfg(feature = "smol")]
pub mod smol;
#[cfg(feature = "threads")]
pub mod threads;
#[cfg(feature = "tokio")]
pub mod tokio;
#[cfg(feature = "gmp")]
mod waiting;

use std::process::ExitCode;
use std::sync::atomic::Ordering::Relaxed;

use crate::catalogue::Suite;
use crate::contender::{AsyncRuntime, DECLARES_BLOCKING};
use crate::measure::Outcome;
use crate::{http, sample, workloads};

/// The `main` of the sample program for `R`.
pub fn sample_main<R: AsyncRuntime>() -> ExitCode {
    sample::main(Suite::Runtime, |request| {
        let drivers = workloads::drivers(&request.row);
        let declares = request.backend.as_ref().is_some_and(|it| it.ends_with("-declared"));
        DECLARES_BLOCKING.store(declares, Relaxed);
        let runtime =
            R::start(request.procs, request.backend.as_deref().filter(|_| !declares), drivers)?;
        if http::is_served(&request.row) {
            return http::serve(&runtime, &request.row);
        }
        let workload = |size| workloads::run(&runtime, &request.row, request.procs, size);
        match request.warm_up_and_run(workload)? {
            Outcome::Measured(metrics) if request.observed => {
                runtime.observe(metrics, || workload(request.size)).map(Outcome::Measured)
            }
            outcome => Ok(outcome),
        }
    })
}

/// Awaits a join handle whose output is a `Result`. An `async` block would store the handle
/// twice, and so make every G that joins larger than it is in a real program.
#[cfg(any(feature = "gmp", feature = "tokio"))]
fn expect_joined<T, E: std::fmt::Debug>(
    mut handle: impl Future<Output = Result<T, E>> + Unpin,
) -> impl Future<Output = T> {
    std::future::poll_fn(move |cx| {
        std::pin::Pin::new(&mut handle).poll(cx).map(|output| output.expect("the G finishes"))
    })
}

/// Runs a blocking-style G's future, which is never pending.
#[cfg(any(feature = "gmp", feature = "may", feature = "threads"))]
#[inline]
fn run_straight<T>(future: impl Future<Output = T>) -> T {
    use std::task::{Context, Poll, Waker};

    match std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => output,
        Poll::Pending => panic!("a workload awaited a future without `Runtime::wait`"),
    }
}

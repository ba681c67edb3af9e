//! The Rust runtimes under test, behind one trait so that each workload is written once.

#[cfg(feature = "gmp")]
pub mod gmp;
#[cfg(feature = "smol")]
pub mod smol;
#[cfg(feature = "tokio")]
pub mod tokio;

use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{io, net};

use anyhow::Result;

use crate::catalogue::Suite;
use crate::{sample, workloads};

/// What a workload waits on besides other Gs. A peer is quicker without a driver that it need not
/// poll. gmp has no such switch.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Drivers {
    /// Only other Gs.
    None,
    /// The clock.
    Timers,
    /// The network.
    Sockets,
}

/// A runtime's quickest way to do each thing that the workloads need.
///
/// The functions without `self` use the current runtime. A G therefore carries no handle, and the
/// trait costs nothing over calling the runtime directly.
pub trait Runtime: Sized + 'static {
    /// What [`spawn`](Self::spawn) returns.
    type Handle<T: Send + 'static>: Send + 'static;

    /// A TCP connection.
    type Stream: Send + 'static;

    /// The name of the thread that watches over the others, if there is one.
    const MONITOR_THREAD: Option<&str> = None;

    /// Starts a runtime that runs Gs on `procs` threads.
    fn start(procs: usize, backend: Option<&str>, drivers: Drivers) -> Result<Self>;

    /// Runs `future` on the calling thread, with this runtime as the current one.
    fn block_on<T>(&self, future: impl Future<Output = T>) -> T;

    /// Starts a detached G from a thread outside the runtime.
    fn detach_from_outside(&self, future: impl Future<Output = ()> + Send + 'static);

    /// Starts a G.
    fn spawn<T: Send + 'static>(
        future: impl Future<Output = T> + Send + 'static,
    ) -> Self::Handle<T>;

    /// Starts a G that nobody will join.
    #[inline]
    fn detach(future: impl Future<Output = ()> + Send + 'static) {
        drop(Self::spawn(future));
    }

    /// Waits for a G's output, and panics if it has none.
    fn join<T: Send + 'static>(handle: Self::Handle<T>) -> impl Future<Output = T> + Send;

    /// Lets other Gs run.
    fn yield_now() -> impl Future<Output = ()> + Send;

    /// Waits until `deadline`.
    fn sleep_until(deadline: Instant) -> impl Future + Send;

    /// The output of `future`, unless it takes longer than `limit`.
    fn timeout<T>(
        limit: Duration,
        future: impl Future<Output = T> + Send,
    ) -> impl Future<Output = Option<T>> + Send;

    /// Makes a call that blocks, and tells the runtime so.
    fn blocking(call: impl FnOnce() + Send + 'static) -> impl Future<Output = ()> + Send;

    /// Takes over a connection that is in non-blocking mode.
    fn adopt(stream: net::TcpStream) -> io::Result<Self::Stream>;

    /// Waits for some bytes, or for the end of the stream.
    fn read(
        stream: &mut Self::Stream,
        buffer: &mut [u8],
    ) -> impl Future<Output = io::Result<usize>> + Send;

    /// Sends all of `bytes`.
    fn write_all(
        stream: &mut Self::Stream,
        bytes: &[u8],
    ) -> impl Future<Output = io::Result<()>> + Send;

    /// Runs `future` as a G, and waits for it.
    fn run_as_g<T: Send + 'static>(&self, future: impl Future<Output = T> + Send + 'static) -> T {
        self.block_on(async { Self::join(Self::spawn(future)).await })
    }
}

/// The `main` of the sample program for `R`.
pub fn sample_main<R: Runtime>() -> ExitCode {
    sample::main(Suite::Runtime, |request| {
        let drivers = workloads::drivers(&request.row);
        let runtime = R::start(request.procs, request.backend.as_deref(), drivers)?;
        request.warm_up_and_run(|size| workloads::run(&runtime, &request.row, request.procs, size))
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

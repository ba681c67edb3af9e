//! What a runtime under test has to offer, as traits, so that each workload is written once.

pub mod primitives;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{io, net};

use anyhow::Result;

use crate::measure::{Metrics, Outcome};
use primitives::{Channel, Counter, Select, SharedChannel};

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
///
/// In a blocking-style runtime each operation waits inside its future's first poll. A workload then
/// runs straight through, as the same code would without `async` and `.await`.
pub trait Runtime: Sized + 'static {
    /// What [`spawn`](Self::spawn) returns.
    type Handle<T: Send + 'static>: Send + 'static;

    /// A TCP connection.
    type Stream: Send + 'static;

    /// The quickest channel from one G to another.
    type Channel: Channel;

    /// The quickest channel among many Gs.
    type SharedChannel: SharedChannel;

    /// Whether a [`Runtime::Channel`] can have a capacity of 0.
    const HAS_RENDEZVOUS: bool = false;

    /// A number behind the runtime's mutex.
    type Counter: Counter;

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

    /// Waits for a future that is not one of the runtime's own operations.
    fn wait(future: impl Future<Output = ()> + Send) -> impl Future<Output = ()> + Send {
        future
    }

    /// Lets other Gs run.
    fn yield_now() -> impl Future<Output = ()> + Send;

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

/// Set for a peer that makes a row's blocking calls in the way that its manual asks for.
pub(crate) static DECLARES_BLOCKING: AtomicBool = AtomicBool::new(false);

/// Makes a call that blocks. The runtime is told only if [`DECLARES_BLOCKING`] is set.
pub(crate) async fn block<R: AsyncRuntime>(call: impl FnOnce() + Send + 'static) {
    if DECLARES_BLOCKING.load(Relaxed) { R::blocking(call).await } else { call() }
}

/// A kind of blocking-style G.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Style {
    /// It has a stack of its own.
    Stackful,
    /// It keeps a thread while it waits.
    Closure,
}

/// What only the async runtimes are asked to do.
pub trait AsyncRuntime: Runtime<Channel: Select> + Sync {
    /// The name of the thread that watches over the others, if there is one.
    const MONITOR_THREAD: Option<&str> = None;

    /// Waits until `deadline`.
    fn sleep_until(deadline: Instant) -> impl Future + Send;

    /// The output of `future`, unless it takes longer than `limit`.
    fn timeout<T>(
        limit: Duration,
        future: impl Future<Output = T> + Send,
    ) -> impl Future<Output = Option<T>> + Send;

    /// Makes a call that blocks, and tells the runtime so.
    fn blocking(call: impl FnOnce() + Send + 'static) -> impl Future<Output = ()> + Send;

    /// Starts a job that blocks, away from the threads that run Gs. Nobody will join it.
    fn detach_blocking(job: impl FnOnce() + Send + 'static);

    /// Runs `row` with blocking-style Gs, if the runtime has them.
    fn run_in(&self, _: Style, _row: &str, _procs: usize, _size: u64) -> Result<Option<Outcome>> {
        Ok(Some(Outcome::Unsupported))
    }

    /// Starts a G that is as urgent as the runtime can make it, from a plain thread.
    fn detach_urgent(&self, future: impl Future<Output = ()> + Send + 'static) {
        self.detach_from_outside(future);
    }

    /// Runs a small test under that many random schedules, if the runtime can.
    fn explore_schedules(_count: u64) -> Outcome {
        Outcome::Unsupported
    }

    /// Times bursts of that many yields with and without a trace, if the runtime can record one.
    fn cost_of_tracing(&self, _yields: u64) -> Result<Outcome> {
        Ok(Outcome::Unsupported)
    }

    /// The G that serves HTTP on `listener`, if this program was built with one. Unless it has to
    /// be `bare` hyper, a runtime that has a server of its own uses that.
    fn http_server(
        _listener: net::TcpListener,
        _bare: bool,
    ) -> Option<impl Future<Output = io::Result<()>> + Send + 'static> {
        None::<std::future::Pending<_>>
    }

    /// Adds what the scheduler counts while `workload` runs, if it keeps such counts.
    fn observe(
        &self,
        metrics: Metrics,
        _workload: impl FnOnce() -> Result<Outcome>,
    ) -> Result<Metrics> {
        Ok(metrics)
    }
}

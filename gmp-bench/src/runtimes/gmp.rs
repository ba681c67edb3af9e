//! gmp, with its default settings.

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, net};

use anyhow::Result;
use gmp_runtime::chan::{self, Receiver, Sender};
use gmp_runtime::prelude::Timeout;
use gmp_runtime::sync::Mutex;
use gmp_runtime::{Builder, JoinHandle, time};

use super::expect_joined;
use super::waiting::{Closure, Stackful, Waiting};
use crate::contender::primitives::{
    Channel, Counter, Select, SharedChannel, add_one, own_primitives,
};
use crate::contender::{AsyncRuntime, Drivers, Runtime, Style};
use crate::measure::{Metrics, Outcome};
use crate::sample::choose_backend;
use crate::workloads::{run_in_any_style, schedules, tracing};

/// gmp on one of its backends.
#[derive(Clone, Debug)]
pub struct Gmp(Arc<gmp_runtime::Runtime>);

impl Runtime for Gmp {
    type Handle<T: Send + 'static> = JoinHandle<T>;
    type Stream = gmp_runtime::net::TcpStream;
    type Channel = Chan;
    type SharedChannel = Chan;
    const HAS_RENDEZVOUS: bool = true;
    type Counter = Mutex<u64>;

    fn start(procs: usize, backend: Option<&str>, _: Drivers) -> Result<Self> {
        let builder = gmp_runtime::Runtime::builder().procs(procs);
        let choices = crate::each_backend!(Q => Builder::queue::<Q> as fn(Builder) -> Builder);
        let runtime = match backend {
            None => builder,
            Some(name) => choose_backend(name, &choices)?(builder),
        }
        .build()?;
        assert!(backend.is_none_or(|name| name == runtime.queue_name()), "wrong backend");
        Ok(Self(Arc::new(runtime)))
    }

    fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.0.block_on(future)
    }

    fn detach_from_outside(&self, future: impl Future<Output = ()> + Send + 'static) {
        drop(self.0.spawn(future));
    }

    fn spawn<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        gmp_runtime::spawn(future)
    }

    fn join<T: Send + 'static>(handle: JoinHandle<T>) -> impl Future<Output = T> + Send {
        expect_joined(handle)
    }

    fn yield_now() -> impl Future<Output = ()> + Send {
        gmp_runtime::yield_now()
    }

    fn adopt(stream: net::TcpStream) -> io::Result<Self::Stream> {
        Self::Stream::from_std(stream)
    }

    async fn read(stream: &mut Self::Stream, buffer: &mut [u8]) -> io::Result<usize> {
        stream.read(buffer).await
    }

    async fn write_all(stream: &mut Self::Stream, bytes: &[u8]) -> io::Result<()> {
        stream.write_all(bytes).await
    }
}

impl AsyncRuntime for Gmp {
    const MONITOR_THREAD: Option<&str> = Some("gmp-sysmon");

    fn sleep_until(deadline: Instant) -> impl Future + Send {
        time::sleep_until(deadline)
    }

    async fn timeout<T>(limit: Duration, future: impl Future<Output = T> + Send) -> Option<T> {
        future.timeout(limit).await.ok()
    }

    async fn blocking(call: impl FnOnce() + Send + 'static) {
        gmp_runtime::blocking(call);
    }

    fn detach_blocking(job: impl FnOnce() + Send + 'static) {
        drop(gmp_runtime::spawn_blocking(job));
    }

    fn run_in(&self, style: Style, row: &str, procs: usize, size: u64) -> Result<Option<Outcome>> {
        match style {
            Style::Stackful => run_in_any_style(&Waiting::<Stackful>::on(self), row, procs, size),
            Style::Closure => run_in_any_style(&Waiting::<Closure>::on(self), row, procs, size),
        }
    }

    fn detach_urgent(&self, future: impl Future<Output = ()> + Send + 'static) {
        drop(self.0.priority(gmp_runtime::Priority::High).spawn(future));
    }

    fn explore_schedules(count: u64) -> Outcome {
        Outcome::Measured(schedules::on_gmp(count))
    }

    fn cost_of_tracing(&self, yields: u64) -> Result<Outcome> {
        tracing::run(&self.0, yields).map(Outcome::Measured)
    }

    #[cfg(feature = "gmp-http")]
    fn http_server(
        listener: net::TcpListener,
        bare: bool,
    ) -> Option<impl Future<Output = io::Result<()>> + Send + 'static> {
        use crate::http::{converse, greet};
        use gmp_runtime::{Ctx, http};

        Some(async move {
            let listener = gmp_runtime::net::TcpListener::from_std(listener)?;
            if !bare {
                return http::serve(listener, tower::service_fn(greet::<Self, _>), &Ctx::root())
                    .await;
            }
            loop {
                let (stream, _) = listener.accept().await?;
                stream.set_nodelay(true)?;
                Self::detach(converse::<Self>(http::Io::new(stream)));
            }
        })
    }

    /// The first call of `stats` starts the sampling of waits, so it has to follow the timed run.
    fn observe(
        &self,
        metrics: Metrics,
        workload: impl FnOnce() -> Result<Outcome>,
    ) -> Result<Metrics> {
        let before = self.0.stats().total();
        workload()?;
        let stats = self.0.stats();
        let after = stats.total();
        Ok(metrics
            .with("longest_wait", stats.latency.max.as_nanos() as f64)
            .with("steals", (after.steals - before.steals) as f64)
            .with("overflows", (after.overflows - before.overflows) as f64))
    }
}

/// gmp's channel.
#[derive(Debug)]
pub struct Chan;

own_primitives!(Chan, chan::bounded, chan::SendError<u64>, gmp_runtime);

impl SharedChannel for Chan {
    fn recv_shared(receiver: &Receiver<u64>) -> impl Future<Output = Option<u64>> {
        receiver.recv()
    }
}

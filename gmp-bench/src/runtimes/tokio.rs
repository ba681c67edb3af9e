//! tokio's schedulers.

use std::marker::PhantomData;
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};
use std::{io, net, thread};

use anyhow::{Result, bail, ensure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::{Builder, RuntimeFlavor};
use tokio::sync::Mutex;
use tokio::sync::mpsc::{self, Receiver, Sender};

use super::expect_joined;
use super::portable::AsyncChannel;
use crate::contender::primitives::{Channel, Counter, Select, add_one, own_primitives};
use crate::contender::{AsyncRuntime, Drivers, Runtime};

/// tokio with only the driver that the workload needs. A backend is its `current_thread`
/// scheduler, or one of its unstable options.
/// `C` is its channel for one receiver, and `M` its mutex.
#[derive(Debug)]
pub struct Tokio<C = Mpsc, M = Mutex<u64>> {
    runtime: Arc<tokio::runtime::Runtime>,
    /// A `current_thread` runtime runs only inside `block_on`. So a task that is alive outside it starts a
    /// thread that stays there.
    driver: Once,
    primitives: PhantomData<fn(C, M)>,
}

impl<C, M> Tokio<C, M> {
    #[inline]
    fn keep_running(&self) {
        self.driver.call_once(|| {
            if self.runtime.handle().runtime_flavor() == RuntimeFlavor::CurrentThread {
                let runtime = Arc::clone(&self.runtime);
                thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
            }
        });
    }
}

impl<C: Channel, M: Counter> Runtime for Tokio<C, M> {
    type Handle<T: Send + 'static> = tokio::task::JoinHandle<T>;
    type Stream = tokio::net::TcpStream;
    type Channel = C;
    type SharedChannel = AsyncChannel;
    type Counter = M;

    fn start(procs: usize, backend: Option<&str>, drivers: Drivers) -> Result<Self> {
        let is_current = backend.is_some_and(|name| name.starts_with("tokio-current"));
        ensure!(procs == 1 || !is_current, "tokio's `current_thread` runtime has only one proc");
        let mut builder =
            if is_current { Builder::new_current_thread() } else { Builder::new_multi_thread() };
        match drivers {
            Drivers::None => &mut builder,
            Drivers::Timers => builder.enable_time(),
            Drivers::Sockets => builder.enable_io(),
        };
        match backend.filter(|_| !is_current) {
            None => &mut builder,
            #[cfg(tokio_unstable)]
            Some("tokio-eager") => builder.enable_eager_driver_handoff(),
            #[cfg(tokio_unstable)]
            Some("tokio-alt-timer") => builder.enable_alt_timer(),
            Some(other) => bail!(
                "unknown backend `{other}`; there are tokio-current and tokio-declared, and a \
                 build with `--cfg tokio_unstable` has tokio-eager \
                 and tokio-alt-timer"
            ),
        };
        let runtime = Arc::new(builder.worker_threads(procs).build()?);
        Ok(Self { runtime, driver: Once::new(), primitives: PhantomData })
    }

    fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        let output = self.runtime.block_on(future);
        if self.runtime.metrics().num_alive_tasks() > 0 {
            self.keep_running();
        }
        output
    }

    fn detach_from_outside(&self, future: impl Future<Output = ()> + Send + 'static) {
        self.keep_running();
        self.runtime.spawn(future);
    }

    fn spawn<T: Send + 'static>(
        future: impl Future<Output = T> + Send + 'static,
    ) -> Self::Handle<T> {
        tokio::spawn(future)
    }

    fn join<T: Send + 'static>(handle: Self::Handle<T>) -> impl Future<Output = T> + Send {
        expect_joined(handle)
    }

    /// A task that wakes itself goes to the back of the queue, and that measures quicker than
    /// `tokio::task::yield_now`.
    fn yield_now() -> impl Future<Output = ()> + Send {
        futures_lite::future::yield_now()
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

impl<C: Select, M: Counter> AsyncRuntime for Tokio<C, M> {
    fn sleep_until(deadline: Instant) -> impl Future + Send {
        tokio::time::sleep_until(deadline.into())
    }

    async fn timeout<T>(limit: Duration, future: impl Future<Output = T> + Send) -> Option<T> {
        tokio::time::timeout(limit, future).await.ok()
    }

    async fn blocking(call: impl FnOnce() + Send + 'static) {
        expect_joined(tokio::task::spawn_blocking(call)).await;
    }

    fn detach_blocking(job: impl FnOnce() + Send + 'static) {
        tokio::task::spawn_blocking(job);
    }

    #[cfg(feature = "tokio-http")]
    fn http_server(
        listener: net::TcpListener,
        bare: bool,
    ) -> Option<impl Future<Output = io::Result<()>> + Send + 'static> {
        use axum::serve::ListenerExt;

        Some(async move {
            let listener = tokio::net::TcpListener::from_std(listener)?;
            if !bare {
                let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
                let greet =
                    |request: axum::extract::Request| crate::http::greet::<Self, _>(request);
                return axum::serve(listener, axum::Router::new().fallback(greet)).await;
            }
            loop {
                let (stream, _) = listener.accept().await?;
                stream.set_nodelay(true)?;
                tokio::spawn(crate::http::converse::<Self>(hyper_util::rt::TokioIo::new(stream)));
            }
        })
    }
}

/// tokio's own channel.
#[derive(Debug)]
pub struct Mpsc;

own_primitives!(Mpsc, mpsc::channel, mpsc::error::SendError<u64>, tokio);

//! smol's executor.

use std::time::{Duration, Instant};
use std::{io, net, thread};

use anyhow::{Result, ensure};
use async_executor::{StaticExecutor, Task};
use async_io::{Async, Timer};
use futures_lite::{AsyncReadExt, AsyncWriteExt, future};

use super::portable::AsyncChannel;
use crate::contender::{AsyncRuntime, Drivers, Runtime};

/// The static form keeps no list of its tasks, which saves a lock at each spawn and exit.
static EXECUTOR: StaticExecutor = StaticExecutor::new();

/// smol's executor, whose threads poll the reactor only if the workload needs it. They last as long
/// as the process, so start it only once.
#[derive(Debug)]
pub struct Smol(());

impl Runtime for Smol {
    type Handle<T: Send + 'static> = Task<T>;
    type Stream = Async<net::TcpStream>;
    type Channel = AsyncChannel;
    type SharedChannel = AsyncChannel;
    type Counter = async_lock::Mutex<u64>;

    fn start(procs: usize, backend: Option<&str>, drivers: Drivers) -> Result<Self> {
        ensure!(backend.is_none(), "smol has no backends");
        for _ in 0..procs {
            thread::Builder::new().spawn(move || {
                let work = EXECUTOR.run(future::pending::<()>());
                match drivers {
                    Drivers::None => future::block_on(work),
                    _ => async_io::block_on(work),
                }
            })?;
        }
        Ok(Self(()))
    }

    fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        future::block_on(future)
    }

    fn detach_from_outside(&self, future: impl Future<Output = ()> + Send + 'static) {
        Self::detach(future);
    }

    fn spawn<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> Task<T> {
        EXECUTOR.spawn(future)
    }

    fn detach(future: impl Future<Output = ()> + Send + 'static) {
        EXECUTOR.spawn(future).detach();
    }

    fn join<T: Send + 'static>(handle: Task<T>) -> impl Future<Output = T> + Send {
        handle
    }

    fn yield_now() -> impl Future<Output = ()> + Send {
        future::yield_now()
    }

    fn adopt(stream: net::TcpStream) -> io::Result<Self::Stream> {
        Async::new_nonblocking(stream)
    }

    async fn read(stream: &mut Self::Stream, buffer: &mut [u8]) -> io::Result<usize> {
        stream.read(buffer).await
    }

    async fn write_all(stream: &mut Self::Stream, bytes: &[u8]) -> io::Result<()> {
        stream.write_all(bytes).await
    }
}

impl AsyncRuntime for Smol {
    fn sleep_until(deadline: Instant) -> impl Future + Send {
        Timer::at(deadline)
    }

    async fn timeout<T>(limit: Duration, future: impl Future<Output = T> + Send) -> Option<T> {
        let expiry = async {
            Timer::after(limit).await;
            None
        };
        future::or(async { Some(future.await) }, expiry).await
    }

    async fn blocking(call: impl FnOnce() + Send + 'static) {
        blocking::unblock(call).await;
    }

    fn detach_blocking(job: impl FnOnce() + Send + 'static) {
        blocking::unblock(job).detach();
    }

    #[cfg(feature = "smol-http")]
    fn http_server(
        listener: net::TcpListener,
        _bare: bool,
    ) -> Option<impl Future<Output = io::Result<()>> + Send + 'static> {
        Some(async {
            let listener = Async::new_nonblocking(listener)?;
            loop {
                let (stream, _) = listener.accept().await?;
                stream.get_ref().set_nodelay(true)?;
                Self::detach(crate::http::converse::<Self>(smol_hyper::rt::FuturesIo::new(stream)));
            }
        })
    }
}

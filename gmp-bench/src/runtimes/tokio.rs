//! tokio's multi-threaded scheduler.

use anyhow::{Result, ensure};
use tokio::runtime::Builder;

use super::{Runtime, expect_joined};

/// tokio with no I/O or time driver to poll, which is its quickest form.
#[derive(Debug)]
pub struct Tokio(tokio::runtime::Runtime);

impl Runtime for Tokio {
    type Handle<T: Send + 'static> = tokio::task::JoinHandle<T>;

    fn start(procs: usize, backend: Option<&str>) -> Result<Self> {
        ensure!(backend.is_none(), "tokio has no backends");
        Ok(Self(Builder::new_multi_thread().worker_threads(procs).build()?))
    }

    fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.0.block_on(future)
    }

    fn detach_from_outside(&self, future: impl Future<Output = ()> + Send + 'static) {
        self.0.spawn(future);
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
}

//! The value that owns a runtime.

use super::context::Entered;
use super::threaded::Threaded;
use super::{Builder, EnterGuard, Handle, RuntimeMetrics};
use crate::task::{JoinHandle, boxed_if_large};
use std::io;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::time::Duration;

/// A runtime. Dropping it drops its tasks, and waits for those that block or compute.
#[derive(Debug)]
pub struct Runtime {
    /// `None` once it has been shut down.
    pub(super) kind: Option<Kind>,
    pub(super) handle: Handle,
}

#[derive(Debug)]
pub(super) enum Kind {
    Single(real::runtime::Runtime),
    Threaded(Threaded),
}

impl UnwindSafe for Runtime {}
impl RefUnwindSafe for Runtime {}

impl Runtime {
    /// Starts a multi-threaded runtime with every driver.
    pub fn new() -> io::Result<Self> {
        Builder::new_multi_thread().enable_all().build()
    }

    /// As [`Handle::spawn`].
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        boxed_if_large!(future: F, self.handle.spawn_unboxed(future))
    }

    /// Runs `future` on the calling thread, and with it the tasks of a single-threaded runtime.
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        let _entered = Entered::new();
        boxed_if_large!(future: F, match &self.kind {
            Some(Kind::Single(real)) => real.block_on(future),
            _ => self.handle.real.block_on(future),
        })
    }

    /// Its handle.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// As [`Handle::spawn_blocking`].
    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, func: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        self.handle.spawn_blocking(func)
    }

    /// As [`Handle::enter`].
    pub fn enter(&self) -> EnterGuard<'_> {
        self.handle.enter()
    }

    /// As [`Handle::metrics`].
    pub fn metrics(&self) -> RuntimeMetrics {
        self.handle.metrics()
    }

    /// Shuts it down, and waits for nothing that blocks or computes.
    pub fn shutdown_background(self) {
        self.shutdown_timeout(Duration::ZERO);
    }

    /// Shuts it down, and waits for up to `duration` for whatever blocks or computes.
    pub fn shutdown_timeout(mut self, duration: Duration) {
        self.shut_down(Some(duration));
    }

    fn shut_down(&mut self, timeout: Option<Duration>) {
        // Its tasks' destructors run in its context.
        let _entered = Entered::new();
        match (self.kind.take(), timeout) {
            (Some(Kind::Threaded(threaded)), _) => threaded.shut_down(timeout),
            (Some(Kind::Single(real)), Some(timeout)) => real.shutdown_timeout(timeout),
            (kind, _) => drop(kind),
        }
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.shut_down(None);
    }
}

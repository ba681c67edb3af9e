//! A runtime for tasks that are not `Send`. It is the real one.

use super::context::Entered;
use super::{EnterGuard, Handle, RuntimeMetrics};
use crate::task::{JoinHandle, boxed_if_large};
use std::io;
use std::time::Duration;

/// A single-threaded runtime that stays on the thread that built it.
#[derive(Debug)]
pub struct LocalRuntime {
    /// `None` once it has been shut down.
    real: Option<real::runtime::LocalRuntime>,
    handle: Handle,
}

impl LocalRuntime {
    pub(super) fn around(real: real::runtime::LocalRuntime) -> Self {
        Self { handle: Handle { real: real.handle().clone(), gmp: None }, real: Some(real) }
    }

    fn real(&self) -> &real::runtime::LocalRuntime {
        self.real.as_ref().expect("only its end takes the runtime")
    }

    /// Starts one with every driver.
    pub fn new() -> io::Result<Self> {
        real::runtime::LocalRuntime::new().map(Self::around)
    }

    /// Starts a task.
    #[track_caller]
    pub fn spawn_local<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + 'static,
        F::Output: 'static,
    {
        boxed_if_large!(future: F, JoinHandle::real(self.real().spawn_local(future)))
    }

    /// Runs `future` and the tasks on the calling thread.
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        let _entered = Entered::new();
        boxed_if_large!(future: F, self.real().block_on(future))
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

    /// Shuts it down, and waits for up to `duration` for its blocking calls.
    pub fn shutdown_timeout(mut self, duration: Duration) {
        let _entered = Entered::new();
        self.real.take().into_iter().for_each(|real| real.shutdown_timeout(duration));
    }
}

impl Drop for LocalRuntime {
    fn drop(&mut self) {
        // Its tasks' destructors run in its context.
        let _entered = Entered::new();
        self.real = None;
    }
}

//! Tasks that are not `Send`. They are the real tokio's, and are not preempted.

use super::{JoinHandle, LocalEnterGuard, boxed_if_large};
use crate::runtime::{self, Runtime};
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

/// Tasks that all run on the thread that polls the set.
#[derive(Default)]
pub struct LocalSet(real::task::LocalSet);

/// Starts a task on the current [`LocalSet`] or [`LocalRuntime`](runtime::LocalRuntime).
#[track_caller]
pub fn spawn_local<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + 'static,
    F::Output: 'static,
{
    boxed_if_large!(future: F, JoinHandle::real(real::task::spawn_local(future)))
}

impl LocalSet {
    /// An empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes this the set on which [`spawn_local`] starts tasks.
    pub fn enter(&self) -> LocalEnterGuard {
        self.0.enter()
    }

    /// Starts a task on this set.
    #[track_caller]
    pub fn spawn_local<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + 'static,
        F::Output: 'static,
    {
        boxed_if_large!(future: F, JoinHandle::real(self.0.spawn_local(future)))
    }

    /// Runs `future` and the set's tasks on the calling thread.
    #[track_caller]
    pub fn block_on<F: Future>(&self, rt: &Runtime, future: F) -> F::Output {
        rt.block_on(self.run_until(future))
    }

    /// Runs the set's tasks until `future` ends.
    pub async fn run_until<F: Future>(&self, future: F) -> F::Output {
        self.0.run_until(future).await
    }

    /// What tells it from other sets and runtimes.
    pub fn id(&self) -> runtime::Id {
        self.0.id()
    }
}

impl Future for LocalSet {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        Pin::new(&mut self.0).poll(cx)
    }
}

impl fmt::Debug for LocalSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

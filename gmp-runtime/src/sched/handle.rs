//! A shared reference to a runtime.

use super::engine::Engine;
use super::start::{Start, start_blocking_job};
use super::{Wait, Worker, blocking};
use crate::g::{JoinHandle, Plain, Schedule, boxed_if_large};
use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::{fmt, ptr};

/// A way to use a [`Runtime`](crate::Runtime) from any thread.
///
/// It does not keep the runtime running. After shutdown, what it spawns is cancelled.
#[derive(Clone)]
pub struct Handle(pub(super) Arc<dyn Engine>);

impl UnwindSafe for Handle {}
impl RefUnwindSafe for Handle {}

impl Handle {
    /// Starts a G. Dropping the join handle leaves it running.
    ///
    /// A panic ends only this G: it is printed, and reaches the join handle.
    #[track_caller]
    #[inline]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        boxed_if_large!(future: F, Box::pin, self.start::<_, Plain>(future, Location::caller()))
    }

    /// Runs `f` inside [`blocking`], as a G of its own. Dropping the runtime waits for it.
    #[track_caller]
    pub fn spawn_blocking<T: Send + 'static>(
        &self,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> JoinHandle<T> {
        start_blocking_job(self, f, Location::caller())
    }

    /// Runs `future` to its end on the calling thread, with this as the current runtime.
    ///
    /// The future may borrow, and need not be `Send`. Inside one of this runtime's Gs, this is
    /// [`wait`](Wait::wait).
    pub fn block_on<F: IntoFuture>(&self, future: F) -> F::Output {
        self.block_on_slot(&mut Some(future))
    }

    /// It takes the future by reference, since each call would otherwise copy it on the stack.
    pub(crate) fn block_on_slot<F: IntoFuture>(&self, slot: &mut Option<F>) -> F::Output {
        let mut wait = || slot.take().expect("the slot holds a future").wait();
        if self.with_own_worker(|worker| worker.is_some()) {
            return wait();
        }
        blocking(|| Worker::enlist(self, true, |_| wait()))
    }

    /// How many Gs can run at once.
    pub fn procs(&self) -> usize {
        self.0.shared().timers.len()
    }

    /// The name of the run queue backend: `fifo-ring`, `lifo`, `chase-lev`, `global-only`, or that
    /// of your own.
    pub fn queue_name(&self) -> &'static str {
        self.0.queue_name()
    }

    /// Lends the calling thread's worker if it works for this runtime.
    #[inline]
    pub(crate) fn with_own_worker<R>(&self, f: impl FnOnce(Option<&Worker<'_>>) -> R) -> R {
        Worker::with_current(|worker| {
            f(worker.filter(|worker| ptr::addr_eq(worker.engine, Arc::as_ptr(&self.0))))
        })
    }

    #[inline]
    pub(crate) fn engine(&self) -> &dyn Engine {
        &*self.0
    }

    pub(super) fn as_schedule(&self) -> Arc<dyn Schedule> {
        self.0.clone()
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle")
            .field("procs", &self.procs())
            .field("queue", &self.queue_name())
            .finish_non_exhaustive()
    }
}

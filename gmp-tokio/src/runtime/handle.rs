//! A reference to a runtime of either kind.

use super::context::{EnterGuard, Entered};
use super::{Id, RuntimeFlavor, RuntimeMetrics, TryCurrentError, threaded};
use crate::task::{self, JoinHandle};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

/// A reference to a runtime.
#[derive(Clone, Debug)]
pub struct Handle {
    pub(crate) real: real::runtime::Handle,
    /// Where the tasks run, if the runtime is multi-threaded.
    pub(crate) gmp: Option<Arc<gmp::Handle>>,
}

impl UnwindSafe for Handle {}
impl RefUnwindSafe for Handle {}

impl Handle {
    fn around(real: real::runtime::Handle) -> Self {
        Self { gmp: threaded::find(real.id()), real }
    }

    /// The current runtime. It panics if there is none.
    #[track_caller]
    pub fn current() -> Self {
        Self::around(real::runtime::Handle::current())
    }

    /// The current runtime, if there is one.
    pub fn try_current() -> Result<Self, TryCurrentError> {
        real::runtime::Handle::try_current().map(Self::around)
    }

    /// Makes this the current runtime.
    pub fn enter(&self) -> EnterGuard<'_> {
        EnterGuard::new(self.real.enter())
    }

    /// Starts a task, which on a multi-threaded runtime is a G.
    #[track_caller]
    #[inline]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        task::boxed_if_large!(future: F, self.spawn_unboxed(future))
    }

    #[track_caller]
    #[inline]
    pub(crate) fn spawn_unboxed<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        match &self.gmp {
            Some(gmp) => task::spawn_as_g(gmp, future),
            None => JoinHandle::real(self.real.spawn(future)),
        }
    }

    /// Runs `func` on tokio's pool of threads for blocking calls.
    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, func: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        JoinHandle::real(self.real.spawn_blocking(func))
    }

    /// Runs `future` on the calling thread.
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        let _entered = Entered::new();
        task::boxed_if_large!(future: F, self.real.block_on(future))
    }

    /// Which kind of runtime it is.
    pub fn runtime_flavor(&self) -> RuntimeFlavor {
        if self.gmp.is_some() { RuntimeFlavor::MultiThread } else { RuntimeFlavor::CurrentThread }
    }

    /// What tells it from other runtimes.
    pub fn id(&self) -> Id {
        self.real.id()
    }

    /// The name that it was built with.
    pub fn name(&self) -> Option<&str> {
        self.real.name()
    }

    /// Its figures.
    pub fn metrics(&self) -> RuntimeMetrics {
        RuntimeMetrics(self.clone())
    }
}

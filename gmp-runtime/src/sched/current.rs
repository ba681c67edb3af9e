//! Which runtime the free functions, timers and sockets use.

use super::{Handle, Settings, Worker, resolve_procs, start};
use crate::queues::DefaultQueue;
use std::borrow::Cow;
use std::io;
use std::sync::LazyLock;

impl Handle {
    /// The runtime that this thread works for, or else the default one, which starts on first use
    /// and lasts as long as the process.
    ///
    /// # Panics
    /// If the default runtime cannot start, for a reason that
    /// [`Builder::build`](crate::Builder::build) lists.
    pub fn current() -> Self {
        Self::try_current().unwrap_or_else(|| Self::default_runtime().clone())
    }

    /// The runtime that this thread works for, as one of its threads or inside its `block_on`. In a
    /// tokio task, it is the runtime that was built with that tokio runtime.
    pub fn try_current() -> Option<Self> {
        Worker::with_current(|worker| worker.map(|worker| worker.handle.clone()))
            .or_else(owner_of_task)
    }

    /// `current`, on a thread that works for no runtime.
    pub(crate) fn without_worker() -> Cow<'static, Self> {
        owner_of_task().map_or_else(|| Cow::Borrowed(Self::default_runtime()), Cow::Owned)
    }

    pub(crate) fn default_runtime() -> &'static Self {
        static DEFAULT: LazyLock<io::Result<Handle>> =
            LazyLock::new(|| start::<DefaultQueue>(resolve_procs(None)?, Settings::default()));
        match &*DEFAULT {
            Ok(handle) => handle,
            Err(error) => panic!("gmp cannot start its default runtime: {error}"),
        }
    }
}

fn owner_of_task() -> Option<Handle> {
    #[cfg(feature = "tokio")]
    return super::tokio_tasks::current_owner();
    #[cfg(not(feature = "tokio"))]
    None
}

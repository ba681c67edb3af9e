//! Which runtime the free functions, timers and sockets use.

use super::{Handle, Settings, Worker, resolve_procs, start};
use crate::queues::DefaultQueue;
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

    /// The runtime that this thread works for, as one of its threads or inside its `block_on`.
    pub fn try_current() -> Option<Self> {
        Worker::with_current(|worker| worker.map(|worker| worker.handle.clone()))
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

//! Which runtime the free functions, timers and sockets use, and the default one.

#[cfg(feature = "tokio")]
mod tokio_tasks;

#[cfg(feature = "tokio")]
pub(crate) use tokio_tasks::Ownership;
#[cfg(feature = "tokio")]
use tokio_tasks::owner_of_task;

use crate::driver::Clock;
use crate::sched::{Settings, Shared, Worker};
use crate::{startup, sys};
use std::borrow::Cow;
use std::io;
use std::sync::{Arc, LazyLock};

/// The runtime that this thread works for, or that owns its tokio task, or else the default one.
pub(crate) fn runtime() -> Arc<Shared> {
    try_runtime().unwrap_or_else(|| Arc::clone(default_runtime()))
}

/// The same, without the default one.
pub(crate) fn try_runtime() -> Option<Arc<Shared>> {
    Worker::with_current(|worker| worker.map(|it| Arc::clone(it.runtime()))).or_else(owner_of_task)
}

/// [`runtime`], on a thread that works for none.
pub(crate) fn without_worker() -> Cow<'static, Arc<Shared>> {
    owner_of_task().map_or_else(|| Cow::Borrowed(default_runtime()), Cow::Owned)
}

/// It starts on first use, and lasts as long as the process.
pub(crate) fn default_runtime() -> &'static Arc<Shared> {
    static DEFAULT: LazyLock<io::Result<Arc<Shared>>> = LazyLock::new(|| {
        let mut settings = Settings::default();
        let procs = startup::resolve_procs(None, &mut settings)?;
        // Or its Gs would print to the buffer of the first test that used it, where nobody looks.
        sys::on_bare_thread(|| startup::start(procs, settings, None)).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot start a thread: {error}"))
        })?
    });
    match &*DEFAULT {
        Ok(runtime) => runtime,
        Err(error) => panic!("gmp cannot start its default runtime: {error}"),
    }
}

/// Reads the clock of the runtime that this thread works for, or else the system's.
#[inline]
pub(crate) fn clock<R>(read: impl FnOnce(&Clock) -> R) -> R {
    Worker::with_current(|worker| {
        read(worker.map_or(Clock::system(), |worker| &worker.shared().settings.clock))
    })
}

#[cfg(not(feature = "tokio"))]
fn owner_of_task() -> Option<Arc<Shared>> {
    None
}

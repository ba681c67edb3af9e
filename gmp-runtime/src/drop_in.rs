//! What the drop-in for tokio needs beyond the public API. Nothing else should use it.

use crate::ProcStats;
use crate::driver::TokioDriver;
use crate::runtime::{Builder, Handle};
use crate::sched::Worker;
use crate::sys;
use gmp_core::tuning::{DROP_IN_SPIN_PASSES, THREAD_EXIT_LIMIT};
use std::sync::Arc;
use std::{fmt, io};

pub use gmp_core::MAX_PROCS;

/// A function that a thread calls.
pub type Hook = Arc<dyn Fn() + Send + Sync>;

/// Gives the name of each new thread.
pub type ThreadNamer = Arc<dyn Fn() -> String + Send + Sync>;

/// tokio's sockets, timers and signals, for the Ms of one runtime to serve.
pub struct Reactor(Arc<TokioDriver>);

impl Reactor {
    /// Builds a single-threaded tokio runtime, with every driver.
    ///
    /// # Errors
    /// If tokio cannot build it.
    pub fn new(builder: &mut tokio::runtime::Builder) -> io::Result<Self> {
        TokioDriver::new(builder).map(|driver| Self(Arc::new(driver)))
    }

    /// That runtime's handle.
    pub fn handle(&self) -> &tokio::runtime::Handle {
        self.0.handle()
    }

    /// Has the runtime that `builder` builds serve this.
    pub fn attach(&self, mut builder: Builder) -> Builder {
        builder.settings.driver = Some(self.0.clone());
        builder.settings.config.spin_passes = DROP_IN_SPIN_PASSES;
        builder
    }

    /// The tokio runtime, the first time. Call it once the Ms have been shut down.
    pub fn take_runtime(&self) -> Option<tokio::runtime::Runtime> {
        self.0.take_runtime()
    }
}

impl fmt::Debug for Reactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reactor").finish_non_exhaustive()
    }
}

/// Makes the Ms behave as tokio's workers do: one for each P starts at once, `name` names each, and an idle
/// one calls hooks before and after it sleeps.
pub fn with_workers(
    mut builder: Builder,
    name: ThreadNamer,
    around_park: [Option<Hook>; 2],
) -> Builder {
    (builder.settings.name_thread, builder.settings.around_park) = (Some(name), around_park);
    builder.settings.starts_all_machines = true;
    builder
}

/// The P that the calling thread holds.
pub fn current_proc() -> Option<usize> {
    Worker::with_current(|worker| worker?.proc())
}

/// These figures, unlike [`Handle::stats`], start no sampling of latency.
pub fn proc_stats(runtime: &Handle, proc: usize) -> ProcStats {
    runtime.0.proc_stats(proc)
}

/// Whether it has been shut down.
pub fn is_stopped(runtime: &Handle) -> bool {
    runtime.0.flags.is_stopped()
}

/// How many Gs wait in the global queue.
pub fn queued_globally(runtime: &Handle) -> usize {
    runtime.0.counts().global_queue
}

/// How many Gs have not ended. It looks at each.
pub fn live_gs(runtime: &Handle) -> usize {
    let mut count = 0;
    runtime.0.gs.scan(|batch| count += batch.len());
    count
}

/// After shutdown: whether every M but the calling thread has ended. If so, this joins them.
pub fn try_join_threads(runtime: &Handle) -> bool {
    let is_machine = |worker: Option<&Worker<'_>>| worker.is_some_and(|it| !it.record().is_guest());
    let (threads, own) =
        (&runtime.0.threads, usize::from(Worker::with_own(&runtime.0, is_machine)));
    let have_ended = threads.alive() == own;
    if have_ended {
        threads.join(own, sys::now() + THREAD_EXIT_LIMIT);
    }
    have_ended
}

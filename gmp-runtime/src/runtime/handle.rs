//! A shared reference to a runtime. Each method only calls the module that does the work.

use crate::diagnostics::stats::Stats;
use crate::diagnostics::trace::{FlightRecorder, Trace};
use crate::diagnostics::{self, Dump};
use crate::g::{JoinHandle, Plain};
use crate::sched::{self, Shared};
use crate::spawn::{self, Named, Start, boxed_if_large};
use crate::{current, startup};
use gmp_core::Priority;
use std::panic::Location;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

/// A way to use a [`Runtime`](crate::Runtime) from any thread.
///
/// It does not keep the runtime running. After shutdown, what it spawns is cancelled.
#[derive(Clone)]
pub struct Handle(pub(crate) Arc<Shared>);

impl Handle {
    /// The runtime that this thread works for, or else the default one, which starts on first use
    /// and lasts as long as the process.
    ///
    /// # Panics
    /// If the default runtime cannot start, for a reason that
    /// [`Builder::build`](crate::Builder::build) lists.
    pub fn current() -> Self {
        Self(current::runtime())
    }

    /// The runtime that this thread works for, as one of its threads or inside its `block_on`. In a
    /// tokio task, it is the runtime that was built with that tokio runtime.
    pub fn try_current() -> Option<Self> {
        current::try_runtime().map(Self)
    }

    /// Starts a G. Dropping the join handle leaves it running.
    ///
    /// A panic ends only this G: it is printed, and reaches the join handle.
    #[track_caller]
    #[inline]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        boxed_if_large!(future: F, Box::pin, self.0.start::<_, Plain>(future, Location::caller()))
    }

    /// Runs `f` inside [`blocking`](crate::blocking), as a G of its own. Dropping the runtime waits
    /// for it.
    #[track_caller]
    pub fn spawn_blocking<T: Send + 'static>(
        &self,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> JoinHandle<T> {
        spawn::start_blocking_job(&*self.0, f, Location::caller())
    }

    /// [`go`](crate::go) on this runtime.
    #[track_caller]
    pub fn go<T: Send + 'static>(&self, f: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
        spawn::start_closure(&*self.0, f, Location::caller())
    }

    /// [`go_stackful`](crate::go_stackful) on this runtime.
    ///
    /// # Safety
    /// As for [`go_stackful`](crate::go_stackful).
    #[track_caller]
    pub unsafe fn go_stackful<T: Send + 'static>(
        &self,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> JoinHandle<T> {
        spawn::start_stackful(&*self.0, f, Location::caller())
    }

    /// [`named`](crate::named) on this runtime.
    pub fn named(&self, name: impl Into<Arc<str>>) -> Named {
        Named::on(Some(Arc::clone(&self.0))).named(name)
    }

    /// [`priority`](crate::priority) on this runtime.
    pub fn priority(&self, priority: Priority) -> Named {
        Named::on(Some(Arc::clone(&self.0))).priority(priority)
    }

    /// Runs `future` to its end on the calling thread, with this as the current runtime.
    ///
    /// The future may borrow, and need not be `Send`. Inside one of this runtime's Gs, this is
    /// [`wait`](crate::prelude::Wait::wait).
    pub fn block_on<F: IntoFuture>(&self, future: F) -> F::Output {
        sched::block_on(&self.0, &mut Some(future))
    }

    /// How many Gs can run at once.
    pub fn procs(&self) -> usize {
        self.0.procs()
    }

    /// Changes how many Gs can run at once, and stops following the CPU quota. No G or timer is lost.
    ///
    /// A P that is removed soon leaves its Gs to the others. One that runs on there loses it as a hog
    /// would, so this does not wait for that. A deterministic runtime keeps its one P.
    ///
    /// ```
    /// let rt = gmp_runtime::Runtime::builder().procs(1).build()?;
    /// rt.set_procs(4)?;
    /// assert_eq!(rt.procs(), 4);
    /// # std::io::Result::Ok(())
    /// ```
    ///
    /// # Errors
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) if `procs` is not from 1 to 1,024, or an error that
    /// says that the runtime has shut down.
    pub fn set_procs(&self, procs: usize) -> io::Result<()> {
        startup::check_procs(Some(procs), format_args!("set_procs({procs})"))?;
        let has_changed = self.0.set_procs(procs);
        has_changed.then_some(()).ok_or_else(|| io::Error::other("the runtime has shut down"))
    }

    /// The name of the run queue backend: `fifo-ring`, `lifo`, `chase-lev`, `global-only`, or that
    /// of your own.
    pub fn queue_name(&self) -> &'static str {
        self.0.queue_name()
    }

    /// Reads the runtime's counters.
    ///
    /// ```
    /// let rt = gmp_runtime::Runtime::builder().procs(2).build()?;
    /// rt.block_on(rt.spawn(async {})).unwrap();
    /// let stats = rt.stats();
    /// assert_eq!(stats.procs.len(), 2);
    /// assert!(stats.total().runs > 0);
    /// println!("{stats}");
    /// # std::io::Result::Ok(())
    /// ```
    pub fn stats(&self) -> Stats {
        diagnostics::stats(&self.0)
    }

    /// Lists the live Gs: their states, what they wait on, their spawn sites and their names.
    /// `{:#}` also prints the stacks of those that hold threads.
    ///
    /// It runs on the calling thread and stops nothing, so it works while every P is stuck. It waits for
    /// a few milliseconds, and at most a quarter of a second, for the stacks of Gs that compute.
    ///
    /// ```
    /// let rt = gmp_runtime::Runtime::new()?;
    /// rt.named("idler").spawn(std::future::pending::<()>());
    /// assert!(rt.dump().to_string().contains("\"idler\""));
    /// # std::io::Result::Ok(())
    /// ```
    pub fn dump(&self) -> Dump {
        diagnostics::full_dump(&self.0)
    }

    /// Starts to write a trace of this runtime to `path`, as Chrome trace JSON that Perfetto and
    /// `chrome://tracing` open. It replaces what the file held.
    ///
    /// Each P has a track that shows which G ran when. `GMP_TRACE=path` in the environment traces
    /// a runtime's whole life with no call to this. The trace stops when its file reaches 250 MB.
    ///
    /// ```
    /// # let directory = tempfile::tempdir()?;
    /// # let path = directory.path().join("trace.json");
    /// let rt = gmp_runtime::Runtime::new()?;
    /// let trace = rt.trace(path)?;
    /// rt.block_on(rt.named("greeter").spawn(async { println!("hello") })).unwrap();
    /// assert!(trace.finish()?.written > 0);
    /// # std::io::Result::Ok(())
    /// ```
    ///
    /// # Errors
    /// [`ResourceBusy`](io::ErrorKind::ResourceBusy) if this runtime is already being traced or
    /// another trace is writing that file; the OS's error if the file cannot be opened; or an error
    /// that says that the runtime has shut down.
    pub fn trace(&self, path: impl AsRef<Path>) -> io::Result<Trace> {
        Trace::start(&self.0, path.as_ref())
    }

    /// Starts to keep the scheduler's latest events, in at most `bytes` of memory. It is cheap enough to
    /// leave on, and writes nothing until it is [saved](FlightRecorder::save).
    ///
    /// ```
    /// # let directory = tempfile::tempdir()?;
    /// # let path = directory.path().join("latest.json");
    /// let rt = gmp_runtime::Runtime::new()?;
    /// let recorder = rt.flight_recorder(16 << 20)?;
    /// rt.block_on(rt.spawn(async {})).unwrap();
    /// assert!(recorder.save(path)?.written > 0);
    /// # std::io::Result::Ok(())
    /// ```
    ///
    /// # Errors
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) if `bytes` is over 1 GiB, or under 1 KiB for each P and
    /// one more; [`ResourceBusy`](io::ErrorKind::ResourceBusy) if the runtime has a recorder already; or
    /// [`OutOfMemory`](io::ErrorKind::OutOfMemory).
    pub fn flight_recorder(&self, bytes: usize) -> io::Result<FlightRecorder> {
        FlightRecorder::start(&self.0, bytes)
    }

    /// Publishes [`stats`](Self::stats) to the global recorder of the `metrics` crate, every `period` until
    /// shutdown, from a thread of its own. Each series has the label `runtime`, whose value is `name`.
    ///
    /// # Errors
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) if `period` is under a millisecond, or the OS's error
    /// if it refuses a thread.
    #[cfg(feature = "metrics")]
    pub fn publish_metrics(
        &self,
        name: impl Into<Arc<str>>,
        period: std::time::Duration,
    ) -> io::Result<()> {
        diagnostics::metrics::start(&self.0, name.into(), period)
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

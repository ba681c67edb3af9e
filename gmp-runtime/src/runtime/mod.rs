//! What a program builds and owns: [`Builder`], [`Runtime`] and [`Handle`].

mod builder;
mod handle;
#[cfg(feature = "tokio")]
mod own_tokio;
#[cfg(feature = "tokio")]
mod tokio_context;

pub use builder::Builder;
pub use handle::Handle;

use crate::diagnostics::trace::finish_trace_of;
use crate::sched::{self, Jobs, Shared, ShutdownReport, Worker};
use crate::{g, sys};
use gmp_core::tuning::DROP_TIMEOUT;
use std::io;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

/// A scheduler and its threads. Several can live in one process.
///
/// It has all the methods of its [`Handle`], such as [`spawn`](Handle::spawn) and
/// [`dump`](Handle::dump).
///
/// Dropping it is [`shutdown`](Self::shutdown) with half a second, but it also waits for every
/// [`spawn_blocking`](Handle::spawn_blocking) job, however long that takes. It
/// prints the spawn site of any other G that it leaves running.
///
/// ```
/// let rt = gmp_runtime::Runtime::new()?;
/// let answer = rt.spawn(async { 6 * 7 });
/// assert_eq!(rt.block_on(answer).unwrap(), 42);
/// # std::io::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct Runtime {
    handle: Handle,
    has_shut_down: bool,
    #[cfg(feature = "tokio")]
    tokio: Option<tokio_context::Tokio>,
}

impl Runtime {
    /// Starts a runtime with the default settings.
    ///
    /// # Errors
    /// As for [`Builder::build`].
    pub fn new() -> io::Result<Self> {
        Self::builder().build()
    }

    /// Begins a runtime with other settings.
    pub fn builder() -> Builder {
        Builder::default()
    }

    fn own(shared: Arc<Shared>) -> Self {
        Self {
            handle: Handle(shared),
            has_shut_down: false,
            #[cfg(feature = "tokio")]
            tokio: None,
        }
    }

    /// The handle, which can be cloned and sent to other threads.
    ///
    /// ```
    /// let rt = gmp_runtime::Runtime::new()?;
    /// let handle = rt.handle().clone();
    /// let g = std::thread::spawn(move || handle.spawn(async { 7 })).join().unwrap();
    /// assert_eq!(rt.block_on(g).unwrap(), 7);
    /// # std::io::Result::Ok(())
    /// ```
    #[must_use]
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// Cancels every unfinished G, ends the threads, and says what it had to leave behind.
    ///
    /// A G is dropped when it next waits, exactly once and on the runtime's threads, so one
    /// destructor that panics or blocks does not hold up the others. A G that does not come to a
    /// wait is left to run, and is dropped if it ever does.
    ///
    /// `timeout` bounds the wait for those. Past it, this goes on only for as long as Gs keep
    /// ending, at least one in every 100 ms, so a zero timeout still drops all that can be dropped.
    ///
    /// ```
    /// let rt = gmp_runtime::Runtime::new()?;
    /// rt.spawn(std::future::pending::<()>());
    /// assert!(rt.shutdown(std::time::Duration::from_secs(10)).is_clean());
    /// # std::io::Result::Ok(())
    /// ```
    pub fn shutdown(mut self, timeout: Duration) -> ShutdownReport {
        self.stop(timeout, Jobs::Bound)
    }

    fn stop(&mut self, timeout: Duration, jobs: Jobs) -> ShutdownReport {
        self.has_shut_down = true;
        #[cfg(feature = "tokio")]
        let deadline = sys::now().saturating_add(sys::to_nanos(timeout));
        let report = sched::shut_down(&self.handle.0, timeout, jobs, || {
            // The Gs' destructors may use tokio, and a job may be waiting for one of its tasks to end.
            #[cfg(feature = "tokio")]
            self.tokio.iter_mut().for_each(|tokio| tokio.stop_tasks());
        });
        #[cfg(feature = "tokio")]
        if let Some(tokio) = self.tokio.take() {
            tokio.await_jobs(deadline, jobs);
        }
        report
    }
}

impl Deref for Runtime {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.handle
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        if !self.has_shut_down {
            let mut report = self.stop(DROP_TIMEOUT, Jobs::Await);
            // A G that drops its own runtime knows that it goes on.
            let own = Worker::with_own(&self.handle.0, |worker| worker.and(g::running_here()));
            if let Some(at) =
                own.and_then(|(_, own)| report.left_behind.iter().position(|&it| it == own.site()))
            {
                report.left_behind.remove(at);
            }
            if !report.is_clean() {
                sys::print_to_stderr(&format!(
                    "gmp: a runtime was dropped while Gs still ran. {report}\n"
                ));
            }
        }
        finish_trace_of(&self.handle.0);
    }
}

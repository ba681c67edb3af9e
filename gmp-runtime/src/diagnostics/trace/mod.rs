//! Traces of the scheduler, as Chrome trace JSON.
//!
//! The scheduler records into `driver::trace`. A [`Session`] owns the thread that runs the
//! `writer`, which merges the tracks by time. The `timeline` makes slices and arrows of the records,
//! `json` spells those, and the `output` keeps the file whole.

mod environment;
mod json;
mod output;
mod session;
mod timeline;
mod writer;

pub(crate) use environment::start_from_environment;
pub(crate) use session::finish_trace_of;

use crate::{Handle, blocking, sys};
use session::Session;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

/// A trace that is being written. See [`Handle::trace`].
///
/// Dropping it finishes the file too, and prints a warning if that fails.
#[must_use = "dropping this ends the trace"]
pub struct Trace(Arc<Session>);

/// What a finished [`Trace`] holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TraceSummary {
    /// How many of the scheduler's events went into the file.
    pub written: u64,
    /// How many were dropped because they came faster than they could be written.
    pub dropped: u64,
}

impl Handle {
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
        blocking(|| Session::start(self, path.as_ref(), false)).map(Trace)
    }
}

impl Trace {
    /// Stops recording, and waits until the file is complete.
    ///
    /// # Errors
    /// The error, such as a full disk or the limit on its size, that ended the trace early.
    pub fn finish(self) -> io::Result<TraceSummary> {
        blocking(|| self.0.stop(None));
        self.0.take_outcome().expect("the writer has ended, and only this takes its outcome")
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        blocking(|| self.0.stop_or_warn());
        if let Some(Err(error)) = self.0.take_outcome() {
            sys::warn(format_args!("{error}"));
        }
    }
}

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Trace").field(&self.0.path).finish()
    }
}

impl fmt::Display for TraceSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} events written, {} dropped", self.written, self.dropped)
    }
}

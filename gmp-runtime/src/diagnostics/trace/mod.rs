//! Traces of the scheduler, as Chrome trace JSON.
//!
//! The scheduler records into `events`. A [`Session`] owns the thread that runs the
//! `writer`, which merges the tracks by time. The `timeline` makes slices and arrows of the records,
//! `json` spells those, and the `output` keeps the file whole. The `flight_recorder` draws what it has
//! kept in the same way, but only when it is asked to.

mod environment;
mod flight_recorder;
mod json;
mod moment;
mod output;
mod session;
mod timeline;
mod writer;

pub(crate) use environment::start_from_environment;
pub use flight_recorder::FlightRecorder;
pub(crate) use session::finish_trace_of;

use crate::sched::{Shared, blocking};
use crate::sys;
use session::Session;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

/// A trace that is being written. See [`Handle::trace`](crate::Handle::trace).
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

impl Trace {
    pub(crate) fn start(runtime: &Arc<Shared>, path: &Path) -> io::Result<Self> {
        blocking(|| Session::start(runtime, path, false)).map(Self)
    }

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

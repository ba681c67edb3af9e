//! The life of one trace: who may start it, and the ways in which it ends.

use super::TraceSummary;
use super::output::Output;
use super::writer::Writer;
use crate::sched::{Shared, blocking};
use crate::sys;
use crate::util::lock::Lock;
use gmp_core::tuning::{TRACE_FINISH_LIMIT, TRACE_WRITER_PAUSE};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;
use std::{io, mem, process, ptr, thread};

/// The traces that are being written, at most one for each runtime.
static ACTIVE: Lock<Vec<Arc<Session>>> = Lock::new(Vec::new());

pub(super) struct Session {
    pub path: PathBuf,
    runtime: Arc<Shared>,
    /// A forked child has the session, but not its writer.
    process: u32,
    state: Mutex<SessionState>,
    changed: Condvar,
}

#[derive(Default)]
struct SessionState {
    stopping: bool,
    ended: bool,
    /// Somebody has waited for as long as it may, so nobody else need.
    overdue: bool,
    outcome: Option<io::Result<TraceSummary>>,
}

impl Session {
    /// An `unattended` trace has no guard to report to, so its writer prints what went wrong.
    pub fn start(runtime: &Arc<Shared>, path: &Path, unattended: bool) -> io::Result<Arc<Self>> {
        static AT_EXIT: Once = Once::new();
        AT_EXIT.call_once(|| sys::at_exit(finish_all));
        let session = Arc::new(Self {
            path: path.to_owned(),
            runtime: runtime.clone(),
            process: process::id(),
            state: Mutex::default(),
            changed: Condvar::new(),
        });
        session.register().map_err(|error| session.explain(error))?;
        match session.launch(unattended) {
            Ok(()) => Ok(session),
            Err(error) => {
                session.end(None);
                Err(session.explain(error))
            }
        }
    }

    fn register(self: &Arc<Self>) -> io::Result<()> {
        let mut active = ACTIVE.lock();
        if let Some(other) = active.iter().find(|other| other.traces(&self.runtime)) {
            let problem = format!("this runtime is already being traced to {:?}", other.path);
            return Err(io::Error::new(io::ErrorKind::ResourceBusy, problem));
        }
        // Under the lock, so a shutdown either is seen here or finds this session.
        if self.runtime.flags.is_closing() {
            return Err(io::Error::other("the runtime has shut down"));
        }
        active.push(Arc::clone(self));
        Ok(())
    }

    fn launch(self: &Arc<Self>, unattended: bool) -> io::Result<()> {
        let writer = Writer::start(self.runtime.clone(), Output::create(&self.path)?);
        let session = Arc::clone(self);
        let write = move || {
            let outcome = session.write(writer).map_err(|error| session.explain(error));
            match &outcome {
                Err(error) if unattended => sys::warn(format_args!("GMP_TRACE: {error}")),
                Ok(summary) if unattended && summary.dropped > 0 => {
                    sys::warn(format_args!("GMP_TRACE: {:?} has gaps: {summary}", session.path));
                }
                _ => {}
            }
            session.end(Some(outcome));
        };
        thread::Builder::new().name("gmp-trace".to_owned()).spawn(write).map(drop)
    }

    fn write(&self, mut writer: Writer) -> io::Result<TraceSummary> {
        let _passive = self.runtime.threads.declare_passive();
        loop {
            let pause = if writer.round()? { Duration::ZERO } else { TRACE_WRITER_PAUSE };
            if self.wait(Some(pause), |state| state.stopping).stopping {
                return writer.finish();
            }
        }
    }

    fn end(&self, outcome: Option<io::Result<TraceSummary>>) {
        ACTIVE.lock().retain(|other| !ptr::eq(&**other, self));
        let mut state = self.state();
        (state.ended, state.outcome) = (true, outcome);
        self.changed.notify_all();
    }

    /// Has the writer finish the file, and waits for that. Returns whether it has.
    pub fn stop(&self, limit: Option<Duration>) -> bool {
        self.state().stopping = true;
        self.changed.notify_all();
        self.wait(limit, |state| state.ended).ended
    }

    /// [`stop`](Self::stop), for those who must not hang on a disk or a pipe.
    pub fn stop_or_warn(&self) {
        if self.process != process::id()
            || self.state().overdue
            || self.stop(Some(TRACE_FINISH_LIMIT))
        {
            return;
        }
        if !mem::replace(&mut self.state().overdue, true) {
            sys::warn(format_args!(
                "the trace {:?} is unfinished after {TRACE_FINISH_LIMIT:?}",
                self.path
            ));
        }
    }

    pub fn take_outcome(&self) -> Option<io::Result<TraceSummary>> {
        self.state().outcome.take()
    }

    fn traces(&self, runtime: &Shared) -> bool {
        ptr::eq(&*self.runtime, runtime)
    }

    fn explain(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("cannot write a trace to {:?}: {error}", self.path))
    }

    fn state(&self) -> MutexGuard<'_, SessionState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait(
        &self,
        limit: Option<Duration>,
        until: fn(&SessionState) -> bool,
    ) -> MutexGuard<'_, SessionState> {
        let limit = limit.unwrap_or(Duration::MAX);
        let waited = self.changed.wait_timeout_while(self.state(), limit, |state| !until(state));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }
}

/// Finishes the trace of a runtime that has shut down, if it has one.
pub(crate) fn finish_trace_of(runtime: &Shared) {
    let session = ACTIVE.lock().iter().find(|session| session.traces(runtime)).cloned();
    if let Some(session) = session {
        blocking(|| session.stop_or_warn());
    }
}

extern "C" fn finish_all() {
    let sessions = ACTIVE.lock().clone();
    sessions.iter().for_each(|session| session.stop_or_warn());
}

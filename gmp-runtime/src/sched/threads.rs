//! The books on a runtime's OS threads.

use super::Settings;
use super::parker::Parker;
use crate::lock::Lock;
use crate::sys::{self, OsThread};
use gmp_core::Nanos;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{io, mem};

#[derive(Debug, Default)]
pub(crate) struct Threads {
    pub(super) sysmon: Parker,
    pub(super) keeper: Parker,
    /// Ms that have been created and have not ended.
    alive: AtomicUsize,
    /// Those of them that have not yet looked for a P.
    starting: AtomicUsize,
    /// Those that sleep in a `wait`.
    pub(super) asleep: AtomicUsize,
    /// Set when a hog is found, and cleared by the keeper.
    pub(super) wants_spares: AtomicBool,
    /// When a hog was last found.
    pub(super) last_hog: AtomicU64,
    pub(super) onlookers: Lock<Vec<Arc<Parker>>>,
    /// Threads that can wake no G.
    pub(super) harmless: Lock<Vec<OsThread>>,
    handles: Lock<Vec<Started>>,
}

#[derive(Debug)]
struct Started {
    handle: JoinHandle<()>,
    /// Its work is over, and it stays only for the processes that it has started.
    lingers: Arc<AtomicBool>,
}

/// Keeps a thread that has done its work from ending while that would signal a child process.
/// `before_waiting` is called if it has one.
pub(crate) fn outlive_children(before_waiting: impl FnOnce()) {
    if sys::has_live_children() {
        before_waiting();
        while sys::has_live_children() {
            thread::sleep(Duration::from_secs(1));
        }
    }
}

impl Threads {
    pub fn alive(&self) -> usize {
        self.alive.load(Acquire)
    }

    pub(super) fn starting(&self) -> usize {
        self.starting.load(Acquire)
    }

    /// Creates the thread of an M, which must call `arrived` and `departed`.
    pub(super) fn spawn_machine(
        &self,
        settings: &Settings,
        body: impl FnOnce() + Send + 'static,
    ) -> io::Result<()> {
        let mut builder = thread::Builder::new().name(settings.thread_name.clone());
        if let Some(bytes) = settings.thread_stack_size {
            builder = builder.stack_size(bytes);
        }
        self.alive.fetch_add(1, AcqRel);
        self.starting.fetch_add(1, AcqRel);
        self.spawn(builder, body).inspect_err(|_| {
            self.starting.fetch_sub(1, AcqRel);
            self.alive.fetch_sub(1, AcqRel);
        })
    }

    pub(super) fn spawn(
        &self,
        builder: thread::Builder,
        body: impl FnOnce() + Send + 'static,
    ) -> io::Result<()> {
        let lingers = Arc::new(AtomicBool::new(false));
        let theirs = Arc::clone(&lingers);
        let handle = builder.spawn(move || {
            sys::note_timer_slack();
            body();
            outlive_children(|| theirs.store(true, Release));
        })?;
        self.handles.lock().push(Started { handle, lingers });
        Ok(())
    }

    pub(super) fn arrived(&self) {
        self.starting.fetch_sub(1, AcqRel);
        self.keeper.unpark();
    }

    /// Forgets the calling thread's handle if it is `retiring`, so that its stack is freed.
    pub(super) fn departed(&self, retiring: bool) {
        if retiring {
            let own = thread::current().id();
            self.handles.lock().retain(|started| started.handle.thread().id() != own);
        }
        self.alive.fetch_sub(1, AcqRel);
        self.keeper.unpark();
    }

    /// Joins the threads as they end, until only `stuck` remain or the deadline passes.
    pub(super) fn join(&self, stuck: usize, deadline: Nanos) {
        let (mut running, pause) = (Vec::new(), Parker::default());
        loop {
            running.append(&mut mem::take(&mut *self.handles.lock()));
            for ended in running.extract_if(.., |started| started.handle.is_finished()) {
                // A thread's own panics are contained, so there is no error to report.
                let _ = ended.handle.join();
            }
            running.retain(|started: &Started| !started.lingers.load(Acquire));
            // The keeper may have made one more before it ended.
            if running.len() + self.handles.lock().len() <= stuck || sys::now() >= deadline {
                return;
            }
            pause.park(sys::now() + 50_000);
        }
    }
}

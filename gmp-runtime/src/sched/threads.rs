//! The books on a runtime's OS threads.

use super::Settings;
use super::parker::Parker;
use crate::lock::Lock;
use crate::sys::{self, OsThread, Slice};
use gmp_core::Nanos;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::{self, JoinHandle};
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
    pub(super) onlookers: Lock<Vec<Arc<Parker>>>,
    /// Threads that can wake no G.
    pub(super) harmless: Lock<Vec<OsThread>>,
    handles: Lock<Vec<JoinHandle<()>>>,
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
        self.spawn(builder, settings, body).inspect_err(|_| {
            self.starting.fetch_sub(1, AcqRel);
            self.alive.fetch_sub(1, AcqRel);
        })
    }

    pub(super) fn spawn(
        &self,
        builder: thread::Builder,
        settings: &Settings,
        body: impl FnOnce() + Send + 'static,
    ) -> io::Result<()> {
        let short_slices = settings.short_slices;
        let handle = builder.spawn(move || {
            sys::tighten_timer_slack();
            if short_slices {
                OsThread::current().set_slice(Slice::Short);
            }
            body();
        })?;
        self.handles.lock().push(handle);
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
            self.handles.lock().retain(|handle| handle.thread().id() != own);
        }
        self.alive.fetch_sub(1, AcqRel);
        self.keeper.unpark();
    }

    /// Joins the threads as they end, until only `stuck` remain or the deadline passes.
    pub(super) fn join(&self, stuck: usize, deadline: Nanos) {
        let (mut running, pause) = (Vec::new(), Parker::default());
        loop {
            running.append(&mut mem::take(&mut *self.handles.lock()));
            for ended in running.extract_if(.., |handle| handle.is_finished()) {
                // A thread's own panics are contained, so there is no error to report.
                let _ = ended.join();
            }
            // The keeper may have made one more before it ended.
            if running.len() + self.handles.lock().len() <= stuck || sys::now() >= deadline {
                return;
            }
            pause.park(sys::now() + 50_000);
        }
    }
}

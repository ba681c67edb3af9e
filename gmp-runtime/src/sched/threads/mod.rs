//! A runtime's OS threads.
//!
//! Besides its Ms, a runtime has two threads that run no Gs. *Sysmon* makes the scheduler's rounds,
//! and nothing else. The *spawner* does what may block or allocate, such as creating Ms.
//! The diagnostics may start *monitor* threads too.

mod closure_limit;
mod monitor;
mod sleepers;
mod spawner;
mod start;
mod sysmon_parker;
mod wait_parker;

pub(crate) use closure_limit::{ClosureKind, ClosureLimit, SpawnOrder, Ticket};
pub(crate) use monitor::MonitorThread;
pub(super) use sleepers::ThreadWaker;
pub(crate) use sleepers::{Sleeper, declare_listener, idle_listeners, sleepers};
pub(crate) use start::start;
pub(super) use start::start_machine;
pub(super) use wait_parker::{WaitParker, Woken};

use super::Settings;
use super::m::MachineTable;
use crate::sys::{self, OsThread};
use crate::util::Parker;
use crate::util::lock::Lock;
use gmp_core::Nanos;
use gmp_core::tuning::{
    CHILD_LOOK_INTERVAL, HOGS_EXPECTED_FOR, PARKED_KERNEL_SLICE, SHUTDOWN_PAUSES,
};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{io, mem};
use sysmon_parker::SysmonParker;

#[derive(Debug, Default)]
pub(crate) struct Threads {
    pub machines: MachineTable,
    pub(super) sysmon: SysmonParker,
    spawner: Parker,
    monitors: Lock<Vec<Arc<Parker>>>,
    /// Ms that have been created and have not ended.
    alive: AtomicUsize,
    /// Those of them that have not yet looked for a P.
    starting: AtomicUsize,
    /// Those that sleep in a `wait`.
    waiting: AtomicUsize,
    /// The spawner wanted another M when it last looked, and has no hope of one.
    is_exhausted: AtomicBool,
    /// The OS has refused the last M that was asked of it.
    was_refused: AtomicBool,
    sysmon_rounds: AtomicU64,
    /// When a hog was last found, or zero.
    last_hog: AtomicU64,
    /// Set when a hog is found, and cleared by the spawner.
    wants_spares: AtomicBool,
    /// Threads that can wake no G.
    passive: Lock<Vec<OsThread>>,
    handles: Lock<Vec<Started>>,
}

#[derive(Debug)]
struct Started {
    handle: JoinHandle<()>,
    /// Its work is over, and it stays only for the processes that it has started.
    stays_for_children: Arc<AtomicBool>,
}

/// Keeps a thread that has done its work from ending while that would signal a child process.
/// `before_waiting` is called if it has one.
pub(crate) fn outlive_children(before_waiting: impl FnOnce()) {
    if sys::has_live_children() {
        before_waiting();
        while sys::has_live_children() {
            thread::sleep(CHILD_LOOK_INTERVAL);
        }
    }
}

impl Threads {
    pub fn alive(&self) -> usize {
        self.alive.load(Acquire)
    }

    pub(super) fn waiting(&self) -> usize {
        self.waiting.load(Relaxed)
    }

    /// Only the spawner can rely on the answer.
    pub fn is_exhausted(&self) -> bool {
        self.is_exhausted.load(Relaxed)
    }

    pub(super) fn was_refused(&self) -> bool {
        self.was_refused.load(Relaxed)
    }

    pub(super) fn wake_spawner(&self) {
        self.spawner.unpark();
    }

    /// Wakes the threads that run no Gs, so that they see that the scheduler has stopped.
    pub(super) fn wake_services(&self) {
        self.sysmon.wake();
        self.wake_spawner();
        self.monitors.lock().iter().for_each(|parker| parker.unpark());
    }

    pub(super) fn sysmon_rounds(&self) -> u64 {
        self.sysmon_rounds.load(Relaxed)
    }

    pub(super) fn note_hog(&self) {
        self.last_hog.store(sys::now(), Relaxed);
        self.wants_spares.store(true, Relaxed);
        self.wake_spawner();
    }

    /// For a thread that is about to sleep. While hogs are about, it gets a short slice, with which the
    /// kernel lets it ahead of them when it wakes. Dropping the result undoes that.
    pub(super) fn shorten_slice_beside_hogs(&self, settings: &Settings) -> impl Sized + use<> {
        let last_hog = self.last_hog.load(Relaxed);
        let has_hogs = last_hog != 0 && sys::now().saturating_sub(last_hog) < HOGS_EXPECTED_FOR;
        (has_hogs && settings.short_slices).then(|| sys::shorten_slice(PARKED_KERNEL_SLICE))
    }

    /// Counts the calling M as asleep in a wait until `end_wait`. If it would be the last of `limit`, that
    /// fails unless it is allowed to, and the spawner then adds a thread to wake it.
    #[must_use]
    pub(super) fn begin_wait(&self, limit: usize, may_be_last: bool) -> bool {
        let add = |others: usize| (may_be_last || others + 1 < limit).then_some(others + 1);
        let Ok(others) = self.waiting.fetch_update(Relaxed, Relaxed, add) else { return false };
        if others + 1 >= limit {
            self.wake_spawner();
        }
        true
    }

    pub(super) fn end_wait(&self) {
        self.waiting.fetch_sub(1, Relaxed);
    }

    /// Promises that the calling thread wakes no G until the result is dropped, so that it does not
    /// hold off a deadlock report.
    pub fn declare_passive(&self) -> impl Sized {
        let own = OsThread::current();
        self.passive.lock().push(own);
        scopeguard::guard((), move |()| self.passive.lock().retain(|&thread| thread != own))
    }

    pub fn passive(&self) -> Vec<OsThread> {
        self.passive.lock().clone()
    }

    pub(super) fn machine_started(&self) {
        self.starting.fetch_sub(1, AcqRel);
        self.wake_spawner();
    }

    /// Forgets the calling thread's handle if it is `retiring`, so that its stack is freed.
    fn machine_ended(&self, retiring: bool) {
        if retiring {
            let own = thread::current().id();
            self.handles.lock().retain(|started| started.handle.thread().id() != own);
        }
        self.alive.fetch_sub(1, AcqRel);
        self.wake_spawner();
    }

    fn spawn(
        &self,
        builder: thread::Builder,
        body: impl FnOnce() + Send + 'static,
    ) -> io::Result<()> {
        let stays_for_children = Arc::new(AtomicBool::new(false));
        let stays = Arc::clone(&stays_for_children);
        let handle = builder.spawn(move || {
            sys::note_timer_slack();
            body();
            outlive_children(|| stays.store(true, Release));
        })?;
        self.handles.lock().push(Started { handle, stays_for_children });
        Ok(())
    }

    /// Joins the threads as they end, until only `stuck` remain or the deadline passes.
    pub fn join(&self, stuck: usize, deadline: Nanos) {
        let mut running = Vec::new();
        loop {
            running.append(&mut mem::take(&mut *self.handles.lock()));
            for ended in running.extract_if(.., |started| started.handle.is_finished()) {
                // A thread's own panics are contained, so there is no error to report.
                let _ = ended.handle.join();
            }
            running.retain(|started: &Started| !started.stays_for_children.load(Acquire));
            // The spawner may have made one more before it ended.
            if running.len() + self.handles.lock().len() <= stuck || sys::now() >= deadline {
                return self.handles.lock().append(&mut running);
            }
            Parker::default().park(Some(Duration::from_nanos(SHUTDOWN_PAUSES[0])));
        }
    }
}

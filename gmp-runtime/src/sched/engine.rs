//! A running scheduler, with the type of its run queue erased.

use super::closure::Gate;
use super::host::Counters;
use super::latency::Latencies;
use super::lull::Lull;
use super::machine::{Machine, MachineTable};
use super::threads::Threads;
use super::{Settings, Worker};
use crate::driver::trace::Tracks;
use crate::driver::{Alert, Netpoll, Timers};
use crate::g::{Home, Phase, Runnable, Schedule, StackPool, unwind};
use crate::sys::{self, Slice};
use gmp_core::{Census, Claim, MachineId, Nanos, ProcId};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};
use std::sync::{Arc, Weak};
use std::task::Waker;

/// The steps of the policy that are needed outside an M's loop.
pub(crate) trait Engine: Schedule {
    fn shared(&self) -> &Shared;
    fn queue_name(&self) -> &'static str;
    fn census(&self) -> Census;
    /// How many Gs wait on `proc`, and its counters.
    fn proc_counters(&self, proc: ProcId) -> (usize, &Counters);

    /// Queues a G that `worker`, which works for this runtime, has spawned.
    fn enqueue_spawned(&self, worker: &Worker<'_>, g: Runnable);
    /// Queues a G that a thread which does not work for this runtime has spawned or woken.
    fn enqueue_from_outside(&self, g: Runnable);
    /// Queues a G from any thread.
    fn enqueue_global(&self, g: Runnable);
    /// Tells the poller of a timer earlier than its P's others, or with zero of the first socket.
    fn alert_poller(&self, deadline: Nanos);

    fn add_machine(&self) -> MachineId;
    fn remove_machine(&self, machine: MachineId);
    /// The caller holds `proc`, and gives it up.
    fn handoff(&self, proc: ProcId);
    fn reacquire(&self, machine: MachineId, old: Option<ProcId>) -> Claim;
    /// The caller holds `held`, and gives it up.
    fn suspend(&self, machine: MachineId, held: Option<ProcId>) -> Claim;
    fn claim(&self, machine: MachineId, give_up: bool) -> Claim;

    /// Ends every thread that is idle, now or later.
    fn stop(&self);
    /// Drops every queued G, if the scheduler has stopped. The caller is in user code.
    fn drain_if_stopped(&self);
}

/// The state that does not depend on the run queue's type.
pub(crate) struct Shared {
    pub home: Home,
    pub settings: Settings,
    pub threads: Threads,
    /// One for each P.
    pub timers: Box<[Arc<Timers>]>,
    pub netpoll: Netpoll,
    pub latencies: Latencies,
    pub lull: Lull,
    pub tracks: Tracks,
    pub(super) stacks: StackPool,
    pub(super) gate: Gate,
    pub(super) machines: MachineTable,
    pub(super) no_machine: Machine,
    pub(super) flags: Flags,
    /// Counts sysmon's rounds, so that a suspended thread can tell that it has not been forgotten.
    pub(super) heartbeat: AtomicU64,
}

/// How long after one was found there may still be hogs.
const HOG_MEMORY: Nanos = 10_000_000_000;

/// Shutdown has begun: Gs are dropped rather than polled.
const CLOSING: u8 = 1;
const TRACING: u8 = 2;
const SAMPLING: u8 = 4;

/// Read before every poll and seldom written, so they get a cache line of their own.
#[derive(Debug, Default)]
#[repr(align(128))]
pub(super) struct Flags {
    /// `CLOSING`, `TRACING` and `SAMPLING`, in one byte so that a poll tests for all with one branch.
    unusual: AtomicU8,
    /// No M may be left to drop Gs, so whoever queues one drops it.
    pub stopped: AtomicBool,
}

impl Shared {
    pub(super) fn new(
        home: Home,
        alert: Weak<dyn Alert>,
        settings: Settings,
        procs: usize,
    ) -> Self {
        Self {
            home,
            stacks: StackPool::new(settings.stack_size),
            gate: Gate::default(),
            settings,
            threads: Threads::default(),
            timers: (0..procs).map(|_| Arc::new(Timers::new(alert.clone()))).collect(),
            netpoll: Netpoll::default(),
            tracks: Tracks::new(procs),
            latencies: Latencies::default(),
            lull: Lull::default(),
            machines: MachineTable::default(),
            no_machine: Machine::default(),
            flags: Flags::default(),
            heartbeat: AtomicU64::new(0),
        }
    }

    /// For a thread that is about to sleep. While hogs are about, it gets a short slice, with which the
    /// kernel lets it ahead of them when it wakes. Dropping the result undoes that.
    pub(super) fn shorten_slice_beside_hogs(&self) -> Option<impl Sized + use<>> {
        let last_hog = self.threads.last_hog.load(Relaxed);
        let has_hogs = last_hog != 0 && sys::now().saturating_sub(last_hog) < HOG_MEMORY;
        (has_hogs && self.settings.short_slices).then(|| sys::shorten_slice(Slice::Short))
    }

    /// Wakes whoever still waits on a timer, since no M is left to do it.
    pub(super) fn close_timers(&self) {
        wake_all(|waiters| self.timers.iter().for_each(|timers| timers.close(waiters)));
    }

    /// Makes I/O fail, which lets a closure that waits on a socket end.
    pub(super) fn close_sockets(&self) {
        wake_all(|waiters| self.netpoll.close(waiters));
    }

    #[inline]
    pub fn is_closing(&self) -> bool {
        self.flags.unusual.load(Relaxed) & CLOSING != 0
    }

    pub(super) fn begin_closing(&self) {
        self.flags.unusual.fetch_or(CLOSING, SeqCst);
    }

    /// Whether the runtime may be closing, tracing or sampling latency.
    #[inline]
    pub(super) fn is_unusual(&self) -> bool {
        self.flags.unusual.load(Relaxed) != 0
    }

    pub fn begin_sampling(&self) {
        if !self.is_sampling() {
            self.flags.unusual.fetch_or(SAMPLING, Relaxed);
        }
    }

    #[inline]
    pub(super) fn is_sampling(&self) -> bool {
        self.flags.unusual.load(Relaxed) & SAMPLING != 0
    }

    /// Passes on a G that a thread outside the runtime has made ready, and sometimes times it.
    #[inline]
    pub(super) fn sample_from_outside(&self, g: Runnable) -> Runnable {
        if self.is_sampling() { self.latencies.pass_from_outside(g) } else { g }
    }

    pub fn set_tracing(&self, on: bool) {
        match on {
            true => self.flags.unusual.fetch_or(TRACING, SeqCst),
            false => self.flags.unusual.fetch_and(!TRACING, SeqCst),
        };
    }

    #[inline]
    pub(super) fn phase(&self) -> Phase {
        match self.is_closing() {
            false => Phase::Open,
            true if self.is_stopped() => Phase::Stopped,
            true => Phase::Closing,
        }
    }

    #[inline]
    pub(super) fn is_stopped(&self) -> bool {
        self.flags.stopped.load(Relaxed)
    }
}

fn wake_all(collect: impl FnOnce(&mut Vec<Waker>)) {
    let mut waiters = Vec::new();
    collect(&mut waiters);
    waiters.into_iter().for_each(|waker| unwind::contain(|| waker.wake()));
}

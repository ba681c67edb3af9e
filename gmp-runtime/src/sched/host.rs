//! The host and the Ps, for real threads.

use super::erased::AnyScheduler;
use super::m::MachineRecord;
use super::threads::Threads;
use super::{Settings, Worker, preempt};
use crate::context::ThreadContext;
use crate::driver::{Drivers, Timers};
use crate::events::{Counters, Events, ProcStats, RecordKind, Recorders};
use crate::g::{self, Runnable};
use crate::util::lock::Lock;
use gmp_core::{
    Event, Exclusive, Host, MachineHandle, MachineId, Nanos, Priority, ProcId, Processor, RunQueue,
    Scheduler, StatusWord,
};
use gmp_queues::{Global, Slot};
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU64, fence};
use std::task::Waker;

/// Makes a scheduler whose backend is `Q`, with a P for each set of timers.
pub(crate) fn new_scheduler<Q: RunQueue<Runnable>>(
    settings: &Settings,
    threads: &Arc<Threads>,
    drivers: &Arc<Drivers>,
    events: &Events,
) -> Box<dyn AnyScheduler> {
    let procs = (0..drivers.timers.count()).map(|id| OsProc::new(id, drivers, events)).collect();
    let (threads, drivers) = (Arc::clone(threads), Arc::clone(drivers));
    let host = OsHost::<Q> {
        threads,
        drivers,
        signal: settings.signal,
        max_threads: settings.max_threads,
        backend: PhantomData,
    };
    Box::new(Scheduler::new(host, procs, settings.config))
}

pub(super) struct OsHost<Q> {
    threads: Arc<Threads>,
    drivers: Arc<Drivers>,
    signal: i32,
    max_threads: usize,
    backend: PhantomData<fn() -> Q>,
}

impl<Q: RunQueue<Runnable>> Host for OsHost<Q> {
    type G = Runnable;
    type M<'thread> = Worker<'thread>;
    type P = OsProc;
    type Global = Global<Runnable>;
    type Waker = Waker;
    type Word = AtomicU64;
    type Lock<T> = Lock<T>;
    type HolderOnly<T> = HolderOnly<T>;

    #[inline]
    fn fence() {
        fence(SeqCst);
    }

    fn now(&self) -> Nanos {
        self.drivers.clock.now()
    }

    fn thread_number(&self) -> usize {
        ThreadContext::number()
    }

    fn machine(&self, id: MachineId) -> impl MachineHandle<AtomicU64> {
        OtherMachine { host: self, record: self.threads.machines.get(id) }
    }

    fn request_machines(&self) {
        self.threads.wake_spawner();
    }

    fn machines_left(&self) -> usize {
        if self.threads.was_refused() {
            0
        } else {
            self.max_threads.saturating_sub(self.threads.alive())
        }
    }

    fn has_only_one_machine(&self) -> bool {
        self.max_threads == 1 && self.threads.alive() == 1
    }

    fn wake_sysmon(&self) {
        self.threads.sysmon.wake_soon();
    }

    fn let_sysmon_sleep(&self) {
        self.threads.sysmon.cancel_wake();
    }

    fn has_sockets(&self) -> bool {
        self.drivers.io.is_active()
    }

    fn network_ready(&self) -> bool {
        if self.drivers.io.needs_polling() {
            self.threads.wake_spawner();
        }
        self.drivers.io.has_events()
    }

    fn poll_is_stuck(&self) -> bool {
        self.drivers.io.is_stuck()
    }
}

struct OtherMachine<'a, Q> {
    host: &'a OsHost<Q>,
    record: &'a MachineRecord,
}

impl<Q> MachineHandle<AtomicU64> for OtherMachine<'_, Q> {
    fn status(&self) -> &StatusWord<AtomicU64> {
        &self.record.status
    }

    fn unpark(&self) {
        self.record.parker.unpark_with(|| self.host.drivers.io.interrupt());
    }

    fn is_asleep(&self) -> bool {
        self.record.is_asleep()
    }

    fn cpu_time(&self) -> Option<Nanos> {
        self.record.cpu_time()
    }

    fn interrupt(&self, after: Nanos) -> bool {
        self.record.set_alarm(after, self.host.signal, preempt::on_alarm)
    }

    fn priority(&self) -> Priority {
        g::running_here().and_then(|(_, label)| label.priority()).unwrap_or_default()
    }

    fn mark_hog(&self) {
        self.host.threads.note_hog();
    }
}

pub(super) struct OsProc {
    pub counters: Counters,
    timers: Arc<Timers>,
    track: Arc<Recorders>,
}

impl OsProc {
    /// Its timers and its track must exist.
    pub fn new(id: ProcId, drivers: &Drivers, events: &Events) -> Self {
        Self {
            counters: Counters::default(),
            timers: Arc::clone(&drivers.timers[id]),
            track: Arc::clone(&events.proc_tracks[id]),
        }
    }

    pub fn stats(&self, queued: usize) -> ProcStats {
        self.counters.read(queued)
    }
}

impl<Q: RunQueue<Runnable>> Processor<OsHost<Q>> for OsProc {
    type Queue = Q;
    type Slot = Slot<Runnable>;

    #[inline]
    fn next_timer(&self) -> Nanos {
        self.timers.next_deadline()
    }

    fn take_due_timers(&self, now: Nanos, wakers: &mut Vec<Waker>) {
        self.timers.take_due(now, wakers);
    }

    #[inline(always)]
    fn record(&self, event: Event) {
        self.counters.count(event);
        // The M traces a run, since it knows the G.
        if !matches!(event, Event::Choosing | Event::Ran) {
            self.track.record(|| RecordKind::Proc(event));
        }
    }
}

/// The private part of a P.
pub(super) struct HolderOnly<T>(UnsafeCell<T>);

// SAFETY: one thread at a time reaches the value, as `with` explains. A P changes hands under the
// lock of the idle lists, or through the release and acquire of an M's status.
unsafe impl<T: Send> Sync for HolderOnly<T> {}

impl<T> Exclusive<T> for HolderOnly<T> {
    fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    #[inline(always)]
    fn with<R>(&self, f: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: `AnyScheduler` offers no step that is given a P, so an M gets here only in
        // the scheduler, for the P that its status names, and it aborts rather than enter the
        // scheduler twice. Sysmon gets here only with a P that it has taken and not yet passed on.
        f(unsafe { &mut *self.0.get() })
    }
}

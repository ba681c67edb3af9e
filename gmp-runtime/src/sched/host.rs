//! `gmp-core`'s traits, for real threads.

use super::engine::Shared;
use super::machine::Machine;
use super::pinned;
use crate::driver::Timers;
use crate::driver::trace::{Track, What};
use crate::g::Runnable;
use crate::lock::Lock;
use crate::sys;
use gmp_core::{Event, MachineId, Monitored, Nanos, ProcId, Processor, RunQueue, Tenure};
use gmp_queues::{Global, Slot};
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, fence};

/// The Ms of a runtime whose backend is `Q`.
pub(super) struct Host<Q> {
    pub shared: Shared,
    backend: PhantomData<fn() -> Q>,
}

/// The runtime's part of a P.
pub(super) struct Proc<Q> {
    pub counters: Counters,
    timers: Arc<Timers>,
    track: Arc<Track>,
    backend: PhantomData<fn() -> Q>,
}

/// Only a P's holder writes these, so they need no read-modify-write.
#[derive(Debug, Default)]
pub(crate) struct Counters {
    pub runs: AtomicU64,
    pub steals: AtomicU64,
    pub stolen: AtomicU64,
    pub overflows: AtomicU64,
    pub parks: AtomicU64,
    pub handoffs: AtomicU64,
    pub preemptions: AtomicU64,
}

impl<Q> Host<Q> {
    pub fn new(shared: Shared) -> Self {
        Self { shared, backend: PhantomData }
    }

    fn machine(&self, id: MachineId) -> &Machine {
        // Sysmon can read an M's number before it can see its record. The spare holds no P.
        self.shared.machines.get(id).unwrap_or(&self.shared.no_machine)
    }
}

impl<Q> Proc<Q> {
    pub fn new(shared: &Shared, id: ProcId) -> Self {
        Self {
            counters: Counters::default(),
            timers: Arc::clone(&shared.timers[id]),
            track: Arc::clone(&shared.tracks.procs[id]),
            backend: PhantomData,
        }
    }
}

impl<Q: RunQueue<Runnable>> Processor<Runnable> for Proc<Q> {
    type Queue = Q;
    type Slot = Slot<Runnable>;

    #[inline]
    fn next_timer(&self) -> Nanos {
        self.timers.next_deadline()
    }

    #[inline]
    fn record(&self, event: Event) {
        let add = |counter: &AtomicU64, n| counter.store(counter.load(Relaxed) + n, Relaxed);
        let counters = &self.counters;
        match event {
            Event::Ran => add(&counters.runs, 1),
            Event::Stole { count, .. } => {
                add(&counters.steals, 1);
                add(&counters.stolen, count as u64);
            }
            Event::Overflowed => add(&counters.overflows, 1),
            Event::Parked => add(&counters.parks, 1),
            Event::HandedOff => add(&counters.handoffs, 1),
            Event::Preempted => add(&counters.preemptions, 1),
            _ => {}
        }
        // The M's loop records a run, since it knows the G.
        if event != Event::Ran {
            self.track.record(|| What::Policy(event));
        }
    }
}

impl<Q: RunQueue<Runnable>> gmp_core::Machine for Host<Q> {
    type G = Runnable;
    type P = Proc<Q>;
    type Global = Global<Runnable>;
    type Word = AtomicU64;
    type Lock<T> = Lock<T>;

    #[inline]
    fn fence() {
        fence(SeqCst);
    }

    fn now(&self) -> Nanos {
        sys::now()
    }

    fn unpark(&self, machine: MachineId) {
        self.machine(machine).parker.unpark_with(|| self.shared.netpoll.interrupt());
    }

    fn request_machines(&self) {
        self.shared.threads.keeper.unpark();
    }

    fn wake_sysmon(&self) {
        self.shared.threads.sysmon.unpark();
    }

    fn has_sockets(&self) -> bool {
        self.shared.netpoll.has_sockets()
    }
}

impl<Q: RunQueue<Runnable>> Monitored for Host<Q> {
    fn tenure(&self, machine: MachineId) -> &Tenure<AtomicU64> {
        &self.machine(machine).tenure
    }

    fn is_asleep(&self, machine: MachineId) -> bool {
        self.machine(machine).is_asleep()
    }

    fn cpu_time(&self, machine: MachineId) -> Option<Nanos> {
        self.machine(machine).cpu_time()
    }

    fn interrupt(&self, machine: MachineId, after: Nanos) -> bool {
        self.machine(machine).set_alarm(after, self.shared.settings.signal, pinned::on_alarm)
    }

    fn mark_hog(&self, _: MachineId) {
        self.shared.threads.last_hog.store(sys::now(), Relaxed);
        self.shared.threads.wants_spares.store(true, Relaxed);
        self.shared.threads.keeper.unpark();
    }

    fn network_ready(&self) -> bool {
        self.shared.netpoll.is_ready()
    }
}

//! A host for the policy with the real queues, a clock that tests move, and Ms that are only
//! records. The loom models use it too: there, only what the policy itself shares is loom's, so
//! the host's books order nothing.

use std::marker::PhantomData;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{self, AtomicBool};

use gmp_core::{
    AtomicWord, Event, Goroutine, Lock, Machine, MachineId, Monitored, NEVER, Nanos, Processor,
    RunQueue, Tenure, impl_atomic_word,
};
use gmp_queues::{Global, Slot};
#[cfg(gmp_loom)]
use loom::sync;
#[cfg(not(gmp_loom))]
use std::sync;

#[derive(Debug, PartialEq, Eq)]
pub enum Job {
    Task(u32),
    Pinned(MachineId),
}

pub type G = Box<Job>;

pub fn task(number: u32) -> G {
    Box::new(Job::Task(number))
}

impl Goroutine for G {
    fn pinned(machine: MachineId) -> Self {
        Box::new(Job::Pinned(machine))
    }

    fn pinned_to(&self) -> Option<MachineId> {
        if let Job::Pinned(machine) = **self { Some(machine) } else { None }
    }
}

pub trait Backend: RunQueue<G> + Send + Sync {}

impl<Q: RunQueue<G> + Send + Sync> Backend for Q {}

pub struct Word(sync::atomic::AtomicU64);

impl_atomic_word!(Word, |value| Word(sync::atomic::AtomicU64::new(value)), 0);

pub struct Guarded<T>(sync::Mutex<T>);

impl<T> Lock<T> for Guarded<T> {
    fn new(value: T) -> Self {
        Self(sync::Mutex::new(value))
    }

    fn with<R>(&self, f: impl FnOnce(&mut T) -> R) -> R {
        f(&mut self.0.lock().unwrap())
    }
}

/// A P with room for one timer.
pub struct Proc<Q> {
    pub timer: Word,
    pub events: Mutex<Vec<Event>>,
    backend: PhantomData<Q>,
}

impl<Q> Default for Proc<Q> {
    fn default() -> Self {
        Self { timer: Word::new(NEVER), events: Mutex::default(), backend: PhantomData }
    }
}

impl<Q: Backend> Processor<G> for Proc<Q> {
    type Queue = Q;
    type Slot = Slot<G>;

    fn next_timer(&self) -> Nanos {
        self.timer.load(Relaxed)
    }

    fn record(&self, event: Event) {
        if event != Event::Ran {
            self.events.lock().unwrap().push(event);
        }
    }
}

#[derive(Default)]
pub struct Flag(AtomicBool);

impl Flag {
    pub fn raise(&self) {
        self.0.store(true, Relaxed);
    }

    pub fn is_raised(&self) -> bool {
        self.0.load(Relaxed)
    }

    pub fn take(&self) -> bool {
        self.0.swap(false, Relaxed)
    }
}

#[derive(Default)]
pub struct Thread {
    pub tenure: Tenure<Word>,
    pub unparked: Flag,
    pub asleep: Flag,
    pub blocks_signals: Flag,
    pub hog: Flag,
    pub interrupts: Mutex<Vec<Nanos>>,
}

pub struct Host<Q> {
    pub clock: atomic::AtomicU64,
    pub threads: [Thread; 8],
    pub wants_machines: Flag,
    pub sysmon_woken: Flag,
    pub sockets: Flag,
    pub network_ready: Flag,
    backend: PhantomData<Q>,
}

impl<Q> Default for Host<Q> {
    fn default() -> Self {
        Self {
            clock: 1_000_000.into(),
            threads: Default::default(),
            wants_machines: Flag::default(),
            sysmon_woken: Flag::default(),
            sockets: Flag::default(),
            network_ready: Flag::default(),
            backend: PhantomData,
        }
    }
}

impl<Q: Backend> Machine for Host<Q> {
    type G = G;
    type P = Proc<Q>;
    type Global = Global<G>;
    type Word = Word;
    type Lock<T> = Guarded<T>;

    fn fence() {
        sync::atomic::fence(atomic::Ordering::SeqCst);
    }

    fn now(&self) -> Nanos {
        self.clock.load(Relaxed)
    }

    fn unpark(&self, machine: MachineId) {
        self.threads[machine].unparked.raise();
    }

    fn request_machines(&self) {
        self.wants_machines.raise();
    }

    fn wake_sysmon(&self) {
        self.sysmon_woken.raise();
    }

    fn has_sockets(&self) -> bool {
        self.sockets.is_raised()
    }
}

impl<Q: Backend> Monitored for Host<Q> {
    fn tenure(&self, machine: MachineId) -> &Tenure<Word> {
        &self.threads[machine].tenure
    }

    fn is_asleep(&self, machine: MachineId) -> bool {
        self.threads[machine].asleep.is_raised()
    }

    fn interrupt(&self, machine: MachineId, after: Nanos) -> bool {
        self.threads[machine].interrupts.lock().unwrap().push(after);
        !self.threads[machine].blocks_signals.is_raised()
    }

    fn mark_hog(&self, machine: MachineId) {
        self.threads[machine].hog.raise();
    }

    fn network_ready(&self) -> bool {
        self.network_ready.is_raised()
    }
}

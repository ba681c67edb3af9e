//! The policy's traits, for simulated threads.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use gmp_core::{
    AtomicWord, Event, Goroutine, Machine, MachineId, Monitored, NEVER, Nanos, ProcId, Processor,
    RunQueue, Tenure,
};

use super::books::Books;
use super::engine::{self, ThreadId};
use super::memory::{Guarded, Word};
use super::queues::{Charged, ChargedGlobal, ChargedSlot};
use super::task::TaskId;

/// No more Ms are created than this, like the runtime's `max_threads`.
pub(super) const MAX_MACHINES: usize = 4096;

pub(super) enum Job {
    Task(TaskId),
    Pinned(MachineId),
}

pub(super) type G = Box<Job>;

impl Goroutine for G {
    fn pinned(machine: MachineId) -> Self {
        Box::new(Job::Pinned(machine))
    }

    fn pinned_to(&self) -> Option<MachineId> {
        if let Job::Pinned(machine) = **self { Some(machine) } else { None }
    }
}

pub(super) struct Proc<Q> {
    id: ProcId,
    timers: RefCell<BTreeSet<(Nanos, TaskId)>>,
    next_timer: Word,
    books: Rc<Books>,
    backend: PhantomData<Q>,
}

impl<Q> Proc<Q> {
    pub fn new(id: ProcId, books: Rc<Books>) -> Self {
        let (timers, next_timer) = (RefCell::default(), Word::new(NEVER));
        Self { id, timers, next_timer, books, backend: PhantomData }
    }

    /// Changes the timers in one step, at the price of an uncontended lock.
    pub fn with_timers<R>(&self, change: impl FnOnce(&mut BTreeSet<(Nanos, TaskId)>) -> R) -> R {
        self.next_timer.fetch_add(0, Relaxed);
        let mut timers = self.timers.borrow_mut();
        let result = change(&mut timers);
        self.next_timer.set(timers.first().map_or(NEVER, |timer| timer.0));
        result
    }
}

impl<Q: RunQueue<G>> Processor<G> for Proc<Q> {
    type Queue = Charged<Q>;
    type Slot = ChargedSlot;

    fn next_timer(&self) -> Nanos {
        self.next_timer.load(Relaxed)
    }

    fn record(&self, event: Event) {
        self.books.record(self.id, event);
    }
}

/// What other threads know of an M.
#[derive(Default)]
#[repr(align(64))]
pub(super) struct Seat {
    pub tenure: Tenure<Word>,
    pub thread: Cell<ThreadId>,
    /// How much more it may compute before it is interrupted.
    pub alarm: Cell<Option<Nanos>>,
}

pub(super) struct Host<Q> {
    pub seats: Box<[Seat]>,
    pub sysmon: Cell<ThreadId>,
    pub keeper: Cell<ThreadId>,
    backend: PhantomData<Q>,
}

impl<Q> Default for Host<Q> {
    fn default() -> Self {
        let seats = (0..MAX_MACHINES).map(|_| Seat::default()).collect();
        Self { seats, sysmon: Cell::new(0), keeper: Cell::new(0), backend: PhantomData }
    }
}

impl<Q: RunQueue<G>> Machine for Host<Q> {
    type G = G;
    type P = Proc<Q>;
    type Global = ChargedGlobal;
    type Word = Word;
    type Lock<T> = Guarded<T>;

    fn fence() {
        engine::spend_privately(engine::costs().atomic);
    }

    fn now(&self) -> Nanos {
        // Never free, or a loop that waits for a time would not get there.
        engine::spend_privately(engine::costs().clock.max(1));
        engine::now()
    }

    fn unpark(&self, machine: MachineId) {
        engine::unpark(self.seats[machine].thread.get());
    }

    fn request_machines(&self) {
        engine::unpark(self.keeper.get());
    }

    fn wake_sysmon(&self) {
        engine::unpark(self.sysmon.get());
    }

    fn has_sockets(&self) -> bool {
        false
    }
}

impl<Q: RunQueue<G>> Monitored for Host<Q> {
    fn tenure(&self, machine: MachineId) -> &Tenure<Word> {
        &self.seats[machine].tenure
    }

    fn is_asleep(&self, machine: MachineId) -> bool {
        engine::spend(engine::costs().syscall);
        engine::is_asleep(self.seats[machine].thread.get())
    }

    fn interrupt(&self, machine: MachineId, after: Nanos) -> bool {
        engine::spend(engine::costs().syscall);
        self.seats[machine].alarm.set(Some(after));
        true
    }

    /// The mark is for the kernel, which has no choice to make when every thread has a core.
    fn mark_hog(&self, _: MachineId) {}

    fn network_ready(&self) -> bool {
        false
    }
}

//! `gmp-core`'s traits, for simulated threads: here the host and its Ps.

mod goroutine;
mod machine;

pub(super) use machine::SimMachine;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use gmp_core::{
    AtomicWord, Event, Exclusive, Host, MachineHandle, MachineId, NEVER, Nanos, ProcId, Processor,
    RunQueue, Scheduler, StatusWord,
};

use super::engine::{self, ThreadId};
use super::memory::{Access, Guarded, Word, touch};
use super::queues::{Charged, ChargedGlobal, ChargedSlot};
use super::recorder::Recorder;
use super::task::{G, TaskId, Tasks};

/// No more Ms are created than this, like the runtime's `max_threads`.
pub(super) const MAX_MACHINES: usize = 4096;

pub(super) type SimScheduler<Q> = Scheduler<SimHost<Q>>;

pub(super) struct SimHost<Q> {
    pub tasks: Tasks,
    pub recorder: Rc<Recorder>,
    pub sysmon: Cell<ThreadId>,
    pub spawner: Cell<ThreadId>,
    /// The Ms that have not yet looked for a P.
    pub starting: Cell<usize>,
    /// The spinning Ms that are between two passes, which is where they spend most of their time.
    pub spinners: Cell<usize>,
    machines: Box<[MachineRecord]>,
    backend: PhantomData<Q>,
}

impl<Q> SimHost<Q> {
    pub fn new(tasks: Tasks, recorder: Rc<Recorder>) -> Self {
        let machines = (0..MAX_MACHINES).map(|_| MachineRecord::default()).collect();
        let [sysmon, spawner, starting, spinners] = Default::default();
        Self {
            tasks,
            recorder,
            sysmon,
            spawner,
            starting,
            spinners,
            machines,
            backend: PhantomData,
        }
    }
}

impl<Q: RunQueue<G>> Host for SimHost<Q> {
    type G = G;
    type M<'thread> = SimMachine<'thread, Q>;
    type P = SimProc;
    type Global = ChargedGlobal;
    type Waker = TaskId;
    type Word = Word;
    type Lock<T> = Guarded<T>;
    type HolderOnly<T> = HolderOnly<T>;

    fn fence() {
        engine::spend_privately(engine::costs().atomic);
    }

    fn now(&self) -> Nanos {
        // Never free, or a loop that waits for a time would not get there.
        engine::spend_privately(engine::costs().clock.max(1));
        engine::now()
    }

    fn machine(&self, id: MachineId) -> impl MachineHandle<Word> {
        &self.machines[id]
    }

    fn request_machines(&self) {
        engine::unpark(self.spawner.get());
    }

    fn wake_sysmon(&self) {
        engine::unpark(self.sysmon.get());
    }

    fn has_sockets(&self) -> bool {
        false
    }

    fn network_ready(&self) -> bool {
        false
    }
}

/// What other threads know of an M.
#[derive(Default)]
#[repr(align(64))]
struct MachineRecord {
    status: StatusWord<Word>,
    thread: Cell<ThreadId>,
    /// How much more it may compute before it is interrupted.
    alarm: Cell<Option<Nanos>>,
}

impl MachineHandle<Word> for &MachineRecord {
    fn status(&self) -> &StatusWord<Word> {
        &self.status
    }

    fn unpark(&self) {
        engine::unpark(self.thread.get());
    }

    fn is_asleep(&self) -> bool {
        engine::spend(engine::costs().syscall);
        engine::is_asleep(self.thread.get())
    }

    fn interrupt(&self, after: Nanos) -> bool {
        engine::spend(engine::costs().syscall);
        self.alarm.set(Some(after));
        true
    }

    /// The mark is for the kernel, which has no choice to make when every thread has a core.
    fn mark_hog(&self) {}
}

pub(super) struct SimProc {
    id: ProcId,
    timers: RefCell<BTreeSet<(Nanos, TaskId)>>,
    next_timer: Word,
    recorder: Rc<Recorder>,
}

impl SimProc {
    pub fn new(id: ProcId, recorder: Rc<Recorder>) -> Self {
        Self { id, timers: RefCell::default(), next_timer: Word::new(NEVER), recorder }
    }

    /// Changes the timers in one step, at the price of an uncontended lock.
    fn with_timers<R>(&self, change: impl FnOnce(&mut BTreeSet<(Nanos, TaskId)>) -> R) -> R {
        self.next_timer.fetch_add(0, Relaxed);
        let mut timers = self.timers.borrow_mut();
        let result = change(&mut timers);
        self.next_timer.set(timers.first().map_or(NEVER, |timer| timer.0));
        result
    }
}

impl<Q: RunQueue<G>> Processor<SimHost<Q>> for SimProc {
    type Queue = Charged<Q>;
    type Slot = ChargedSlot;

    fn next_timer(&self) -> Nanos {
        self.next_timer.load(Relaxed)
    }

    fn take_due_timers(&self, now: Nanos, wakers: &mut Vec<TaskId>) {
        self.with_timers(|timers| {
            let later = timers.split_off(&(now + 1, 0));
            wakers.extend(std::mem::replace(timers, later).into_iter().map(|(_, task)| task));
        });
    }

    fn record(&self, event: Event) {
        self.recorder.record(self.id, event);
    }
}

/// The private part of a P, which panics if two Ms hold that P.
pub(super) struct HolderOnly<T>(RefCell<T>);

impl<T> Exclusive<T> for HolderOnly<T> {
    fn new(value: T) -> Self {
        Self(RefCell::new(value))
    }

    fn with<R>(&self, f: impl FnOnce(&mut T) -> R) -> R {
        touch(self, Access::Store);
        f(&mut self.0.try_borrow_mut().expect("a P has one holder"))
    }
}

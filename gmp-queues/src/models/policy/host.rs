//! A host with the real queues, a clock that tests move, and Ms that are only records. The loom
//! models use it too: there, only what the scheduler itself shares is loom's, so the host's own
//! records order nothing.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{self, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64};

use gmp_core::{
    AtomicWord, Cause, Event, Exclusive, Goroutine, Host, Machine, MachineHandle, MachineId,
    MachineLocal, NEVER, Nanos, Origin, Priority, Processor, RunQueue, Scheduler, StatusWord,
    WithoutProc,
};
use gmp_queues::{Global, Slot, sync};

/// The G that a timer wakes.
pub(crate) const SLEEPER: u32 = 9999;

/// The first tasks that have those priorities.
pub(crate) const HIGH: u32 = 1 << 30;
pub(crate) const LOW: u32 = 1 << 31;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Job {
    Task(u32),
    Pinned(MachineId),
}

pub(crate) type G = Box<Job>;

pub(crate) fn task(number: u32) -> G {
    Box::new(Job::Task(number))
}

impl<Q: Backend> Goroutine<TestHost<Q>> for G {
    fn run(self, machine: &TestMachine<'_, Q>) -> Option<Self> {
        let Job::Task(number) = *self else { panic!("a pinned G ran on another M") };
        machine.scheduler.host().ran.lock().unwrap().push(number);
        None
    }

    fn pinned(machine: MachineId) -> Self {
        Box::new(Job::Pinned(machine))
    }

    fn pinned_to(&self) -> Option<MachineId> {
        if let Job::Pinned(machine) = **self { Some(machine) } else { None }
    }

    /// Tasks whose numbers are in the same thousand are alike.
    fn origin(&self) -> Option<Origin> {
        if let Job::Task(number) = **self {
            Some(Origin([number as usize / 1000; 3]))
        } else {
            None
        }
    }

    fn priority(&self) -> Priority {
        match **self {
            Job::Task(HIGH..LOW) => Priority::High,
            Job::Task(LOW..) => Priority::Low,
            _ => Priority::Normal,
        }
    }
}

pub(crate) trait Backend: RunQueue<G> + Send + Sync {}

impl<Q: RunQueue<G> + Send + Sync> Backend for Q {}

pub(crate) struct Word(sync::AtomicU64);

impl AtomicWord for Word {
    fn new(value: u64) -> Self {
        Self(sync::AtomicU64::new(value))
    }

    fn load(&self, order: Ordering) -> u64 {
        self.0.load(order)
    }

    fn store(&self, value: u64, order: Ordering) {
        self.0.store(value, order);
    }

    fn fetch_add(&self, value: u64, order: Ordering) -> u64 {
        self.0.fetch_add(value, order)
    }

    fn compare_and_set(&self, current: u64, new: u64, order: Ordering) -> bool {
        self.0.compare_exchange(current, new, order, Relaxed).is_ok()
    }
}

pub(crate) struct Locked<T>(sync::Mutex<T>);

impl<T> Exclusive<T> for Locked<T> {
    fn new(value: T) -> Self {
        Self(sync::Mutex::new(value))
    }

    fn with<R>(&self, f: impl FnOnce(&mut T) -> R) -> R {
        f(&mut self.0.lock().unwrap())
    }
}

/// Fails if two threads could be using the value. Loom does not see the mutex, so it reports a race
/// unless the scheduler orders one holder after the other.
pub(crate) struct Checked<T>(Mutex<T>, sync::Canary);

impl<T> Exclusive<T> for Checked<T> {
    fn new(value: T) -> Self {
        Self(Mutex::new(value), sync::Canary::default())
    }

    fn with<R>(&self, f: impl FnOnce(&mut T) -> R) -> R {
        self.1.write();
        let result = f(&mut self.0.try_lock().expect("a P has one holder"));
        self.1.write();
        result
    }
}

/// A P with room for one timer.
pub(crate) struct TestProc<Q> {
    pub timer: Word,
    pub events: Mutex<Vec<Event>>,
    /// Only its holder records an event.
    holder: sync::Canary,
    backend: PhantomData<Q>,
}

impl<Q> Default for TestProc<Q> {
    fn default() -> Self {
        let (timer, holder) = (Word::new(NEVER), sync::Canary::default());
        Self { timer, events: Mutex::default(), holder, backend: PhantomData }
    }
}

impl<Q: Backend> Processor<TestHost<Q>> for TestProc<Q> {
    type Queue = Q;
    type Slot = Slot<G>;

    fn next_timer(&self) -> Nanos {
        self.timer.load(Relaxed)
    }

    fn take_due_timers(&self, now: Nanos, wakers: &mut Vec<u32>) {
        let deadline = self.timer.load(Relaxed);
        if deadline <= now && self.timer.compare_and_set(deadline, NEVER, Relaxed) {
            wakers.push(SLEEPER);
        }
    }

    fn record(&self, event: Event) {
        self.holder.write();
        if !matches!(event, Event::Choosing | Event::Ran | Event::Began(_)) {
            self.events.lock().unwrap().push(event);
        }
    }
}

#[derive(Default)]
pub(crate) struct Flag(AtomicBool);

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
pub(crate) struct Thread {
    pub status: StatusWord<Word>,
    pub unparked: Flag,
    pub asleep: Flag,
    pub blocks_signals: Flag,
    pub never_retires: Flag,
    pub hog: Flag,
    pub priority: Mutex<Priority>,
    pub interrupts: Mutex<Vec<Nanos>>,
    pub cpu_time: Mutex<Option<Nanos>>,
}

impl MachineHandle<Word> for &Thread {
    fn status(&self) -> &StatusWord<Word> {
        &self.status
    }

    fn unpark(&self) {
        self.unparked.raise();
    }

    fn is_asleep(&self) -> bool {
        self.asleep.is_raised()
    }

    fn cpu_time(&self) -> Option<Nanos> {
        *self.cpu_time.lock().unwrap()
    }

    fn interrupt(&self, after: Nanos) -> bool {
        self.interrupts.lock().unwrap().push(after);
        !self.blocks_signals.is_raised()
    }

    fn priority(&self) -> Priority {
        *self.priority.lock().unwrap()
    }

    fn mark_hog(&self) {
        self.hog.raise();
    }
}

/// An M whose loop returns where a real one would sleep.
pub(crate) struct TestMachine<'a, Q: Backend> {
    scheduler: &'a Scheduler<TestHost<Q>>,
    local: MachineLocal,
    /// How its loop ended.
    pub ending: Cell<WithoutProc>,
    waits: Cell<u32>,
}

impl<'a, Q: Backend> TestMachine<'a, Q> {
    pub fn new(scheduler: &'a Scheduler<TestHost<Q>>, id: MachineId) -> Self {
        let (local, ending) = (MachineLocal::new(id), Cell::new(WithoutProc::Exit));
        Self { scheduler, local, ending, waits: Cell::new(0) }
    }

    fn thread(&self) -> &Thread {
        &self.scheduler.host().threads[self.local.id()]
    }

    fn count_wait(&self) {
        assert!(self.waits.replace(self.waits.get() + 1) < 10_000, "the M never stays parked");
    }
}

impl<Q: Backend> Machine<TestHost<Q>> for TestMachine<'_, Q> {
    fn local(&self) -> &MachineLocal {
        &self.local
    }

    fn status(&self) -> &StatusWord<Word> {
        &self.thread().status
    }

    fn park(&self, until: Nanos, network: Option<&mut Vec<u32>>) -> ControlFlow<()> {
        self.count_wait();
        if self.thread().unparked.take() {
            return ControlFlow::Continue(());
        }
        self.ending.set(WithoutProc::Park { until, poll: network.is_some() });
        ControlFlow::Break(())
    }

    fn park_pinned(&self, _: bool) -> ControlFlow<()> {
        ControlFlow::Break(())
    }

    fn pause(&self, time: Nanos, _: bool) {
        self.count_wait();
        self.scheduler.host().clock.fetch_add(time, Relaxed);
    }

    fn poll_network(&self, _: &mut Vec<u32>) {}

    fn wake(&self, number: u32) {
        self.scheduler.ready(self, task(number), Cause::Wake);
    }

    fn queue_without_proc(&self, g: G) {
        self.scheduler.ready_global(g);
    }

    fn cancel_interrupt(&self) {}

    fn may_retire(&self) -> bool {
        !self.thread().never_retires.is_raised()
    }
}

pub(crate) struct TestHost<Q> {
    pub clock: AtomicU64,
    pub threads: [Thread; 12],
    /// The tasks that the Ms' loops have run.
    pub ran: Mutex<Vec<u32>>,
    pub wants_machines: Flag,
    pub at_thread_limit: Flag,
    pub sysmon_woken: Flag,
    pub sockets: Flag,
    pub network_ready: Flag,
    backend: PhantomData<Q>,
}

impl<Q> Default for TestHost<Q> {
    fn default() -> Self {
        Self {
            clock: 1_000_000.into(),
            threads: Default::default(),
            ran: Mutex::default(),
            wants_machines: Flag::default(),
            at_thread_limit: Flag::default(),
            sysmon_woken: Flag::default(),
            sockets: Flag::default(),
            network_ready: Flag::default(),
            backend: PhantomData,
        }
    }
}

impl<Q: Backend> Host for TestHost<Q> {
    type G = G;
    type M<'thread> = TestMachine<'thread, Q>;
    type P = TestProc<Q>;
    type Global = Global<G>;
    type Waker = u32;
    type Word = Word;
    type Lock<T> = Locked<T>;
    type HolderOnly<T> = Checked<T>;

    fn fence() {
        sync::fence(Ordering::SeqCst);
    }

    fn now(&self) -> Nanos {
        self.clock.load(Relaxed)
    }

    fn machine(&self, id: MachineId) -> impl MachineHandle<Word> {
        &self.threads[id]
    }

    fn request_machines(&self) {
        self.wants_machines.raise();
    }

    fn wake_sysmon(&self) {
        self.sysmon_woken.raise();
    }

    fn let_sysmon_sleep(&self) {
        self.sysmon_woken.take();
    }

    fn machines_left(&self) -> usize {
        if self.at_thread_limit.is_raised() { 0 } else { usize::MAX }
    }

    fn has_sockets(&self) -> bool {
        self.sockets.is_raised()
    }

    fn network_ready(&self) -> bool {
        self.network_ready.is_raised()
    }
}

//! Simulated threads and their clock.
//!
//! Each thread is a coroutine with a core to itself. The one that is furthest behind in virtual
//! time runs, until it has spent enough to pass another. So threads interleave at every shared
//! access, in the middle of the scheduler's steps, and the same seed gives the same interleaving.
//!
//! The scheduler creates and uses its atomics without any context, so the state is thread-local.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ptr;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};
use fastrand::Rng;
use gmp_core::{NEVER, Nanos};

use super::Costs;

pub(super) type ThreadId = usize;

const STACK_SIZE: usize = 256 * 1024;

/// How far cache hits may take a thread ahead of the others, which saves most switches in a scan.
const RUN_AHEAD: Nanos = 200;

/// In an erratic run, one step in this many stalls, for up to `LONGEST_STALL`.
const STALL_ODDS: u32 = 64;
const LONGEST_STALL: Nanos = 10_000;

#[derive(Default)]
struct Thread {
    /// `None` while it runs, and once it has ended.
    body: Option<Coroutine<(), (), ()>>,
    /// Only the agenda's entry with this number is still valid.
    turn: u64,
    /// When it wakes by itself, while it sleeps.
    asleep_until: Option<Nanos>,
    parked: bool,
    notified: bool,
}

struct Engine {
    costs: Costs,
    erratic: bool,
    rng: Rng,
    now: Nanos,
    threads: Vec<Thread>,
    agenda: BinaryHeap<Reverse<(Nanos, u64, ThreadId)>>,
    turns: u64,
    wakeups: u64,
}

thread_local! {
    static ENGINE: RefCell<Option<Engine>> = const { RefCell::new(None) };
    /// The running thread. With none, the caller is an observer, and is charged nothing.
    static CURRENT: Cell<Option<(ThreadId, *const Yielder<(), ()>)>> = const { Cell::new(None) };
}

#[inline]
fn with<R>(f: impl FnOnce(&mut Engine) -> R) -> R {
    ENGINE.with_borrow_mut(|engine| f(engine.as_mut().expect("a simulation is running")))
}

impl Engine {
    fn schedule(&mut self, thread: ThreadId, at: Nanos) {
        self.turns += 1;
        self.threads[thread].turn = self.turns;
        if at != NEVER {
            self.agenda.push(Reverse((at, self.turns, thread)));
        }
    }

    /// The time that a wake-up takes, give or take a quarter.
    fn wake_delay(&mut self) -> Nanos {
        let usual = self.costs.wake;
        self.rng.u64(usual - usual / 4..=usual + usual / 4)
    }
}

/// The one simulation on this OS thread. Dropping it ends the simulated threads.
pub(super) struct Simulation(());

impl Simulation {
    pub fn begin(costs: Costs, seed: u64, erratic: bool) -> Self {
        let (rng, threads, agenda) = (Rng::with_seed(seed), Vec::new(), BinaryHeap::new());
        let engine = Engine { costs, erratic, rng, now: 0, threads, agenda, turns: 0, wakeups: 0 };
        ENGINE.set(Some(engine));
        Self(())
    }

    /// Runs the thread that is furthest behind. Returns `false` if all sleep for ever.
    pub fn step(&self) -> bool {
        let next = with(|engine| {
            loop {
                let Reverse((at, turn, id)) = engine.agenda.pop()?;
                let thread = &mut engine.threads[id];
                if thread.turn == turn {
                    (engine.now, thread.asleep_until) = (at, None);
                    return Some((id, at, thread.body.take()?));
                }
            }
        });
        let Some((id, at, mut body)) = next else { return false };
        if body.resume(()).as_yield().is_some() {
            with(|engine| engine.threads[id].body = Some(body));
        }
        // What the thread has just begun to spend still lies ahead.
        with(|engine| engine.now = at);
        true
    }
}

impl Drop for Simulation {
    fn drop(&mut self) {
        CURRENT.set(None);
        drop(ENGINE.take());
    }
}

/// Starts a thread, which first runs after a wake-up's delay.
pub(super) fn spawn(body: impl FnOnce() + 'static) -> ThreadId {
    let stack = DefaultStack::new(STACK_SIZE).expect("room for a simulated thread's stack");
    with(|engine| {
        let id = engine.threads.len();
        let body = Coroutine::with_stack(stack, move |yielder: &Yielder<(), ()>, ()| {
            CURRENT.set(Some((id, ptr::from_ref(yielder))));
            body();
            CURRENT.set(None);
        });
        engine.threads.push(Thread { body: Some(body), ..Thread::default() });
        let at = engine.now + engine.wake_delay();
        engine.schedule(id, at);
        id
    })
}

fn switch_out() {
    let (id, yielder) = CURRENT.take().expect("an observer cannot wait");
    // SAFETY: `CURRENT` is set only while its coroutine runs, and the yielder outlives the body.
    unsafe { &*yielder }.suspend(());
    CURRENT.set(Some((id, yielder)));
}

#[inline]
pub(super) fn current() -> Option<ThreadId> {
    CURRENT.get().map(|(id, _)| id)
}

#[inline]
pub(super) fn now() -> Nanos {
    with(|engine| engine.now)
}

#[inline]
pub(super) fn costs() -> Costs {
    with(|engine| engine.costs)
}

/// How many times one thread has woken another from a sleep.
pub(super) fn wakeups() -> u64 {
    with(|engine| engine.wakeups)
}

/// Keeps the running thread busy for `time`.
#[inline]
pub(super) fn spend(time: Nanos) {
    advance(time, 0);
}

/// The same, for a step that no other thread can notice.
#[inline]
pub(super) fn spend_privately(time: Nanos) {
    advance(time, RUN_AHEAD);
}

fn advance(time: Nanos, lead: Nanos) {
    let Some(id) = current() else { return };
    let overtook = with(|engine| {
        engine.now += time;
        if engine.erratic && engine.rng.u32(..STALL_ODDS) == 0 {
            engine.now += engine.rng.u64(..LONGEST_STALL);
        }
        // An erratic run is audited between steps, so each access is a step of its own.
        let overtook = engine.erratic
            || engine.agenda.peek().is_some_and(|next| next.0.0 + lead <= engine.now);
        if overtook {
            engine.schedule(id, engine.now);
        }
        overtook
    });
    if overtook {
        switch_out();
    }
}

/// Sleeps until [`wake`], or a wake-up's delay after `deadline`.
pub(super) fn sleep(deadline: Nanos) {
    let id = current().expect("an observer cannot sleep");
    with(|engine| {
        let at = deadline.max(engine.now).saturating_add(engine.wake_delay());
        engine.threads[id].asleep_until = Some(at);
        engine.schedule(id, at);
    });
    switch_out();
}

/// Ends a sleep through the kernel, at a cost to both threads.
pub(super) fn wake(thread: ThreadId) {
    let delay = with(|engine| {
        engine.wakeups += 1;
        engine.wake_delay()
    });
    release(thread, delay);
    spend(costs().unpark);
}

/// Ends a sleep after `delay`, unless it ends sooner by itself.
pub(super) fn release(thread: ThreadId, delay: Nanos) {
    with(|engine| {
        if let Some(deadline) = engine.threads[thread].asleep_until.take() {
            engine.schedule(thread, deadline.min(engine.now + delay));
        }
    });
}

pub(super) fn is_asleep(thread: ThreadId) -> bool {
    with(|engine| engine.threads[thread].asleep_until.is_some())
}

/// Sleeps until [`unpark`] or `deadline`. An `unpark` that came first counts.
pub(super) fn park(deadline: Nanos) {
    let id = current().expect("an observer cannot park");
    let is_over = || with(|engine| engine.threads[id].notified || deadline <= engine.now);
    if !is_over() {
        spend(costs().syscall);
    }
    if !is_over() {
        with(|engine| engine.threads[id].parked = true);
        sleep(deadline);
    }
    with(|engine| (engine.threads[id].parked, engine.threads[id].notified) = (false, false));
}

pub(super) fn unpark(thread: ThreadId) {
    let was_parked = with(|engine| {
        engine.threads[thread].notified = true;
        std::mem::take(&mut engine.threads[thread].parked)
    });
    if was_parked { wake(thread) } else { spend(costs().line_move) }
}

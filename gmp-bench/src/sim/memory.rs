//! Cache lines, and the atomics and locks that are charged by them.
//!
//! A value's line is found from its real address, so words that share a line in the scheduler's
//! structures share one here. Whatever is touched must lie in an allocation that is aligned to a
//! line and lasts for the whole run, or the allocator would decide the result.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ptr;
use std::sync::atomic::Ordering;

use gmp_core::{AtomicWord, Exclusive, NEVER, Nanos};
use rustc_hash::FxHashMap;

use super::engine::{self, ThreadId};

const LINE_BYTES: usize = 64;

/// Threads beyond this many share their caches with earlier ones.
const CORES: usize = 512;

/// The Gs that fit a core's first-level cache.
const CACHED_GS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Load,
    Store,
    /// A locked read-modify-write.
    Update,
}

#[derive(Default)]
struct Line {
    /// The cores that have a copy.
    holders: [u64; CORES / 64],
    /// Whether its one holder has written it since any other read it.
    exclusive: bool,
    /// When the moves that have been asked for will be over.
    settled_at: Nanos,
}

/// The numbers of the Gs that one core has used.
#[derive(Default)]
struct RecentGs {
    /// By their place in its first-level cache.
    cached: FxHashMap<usize, usize>,
    last: Option<usize>,
}

/// How often threads found a lock held, and for how long in all.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Waits {
    pub count: u64,
    pub time: Nanos,
}

thread_local! {
    static LINES: RefCell<FxHashMap<usize, Line>> = RefCell::default();
    static RECENT_GS: RefCell<FxHashMap<ThreadId, RecentGs>> = RefCell::default();
    /// The scheduler has one lock of its own, that of the idle lists, and keeps it out of the host's reach.
    static IDLE_LOCK: RefCell<(bool, Waits)> = RefCell::default();
}

/// Empties every cache, for a new run.
pub(super) fn reset() {
    LINES.take();
    RECENT_GS.take();
    IDLE_LOCK.take();
}

pub(super) fn idle_lists_are_locked() -> bool {
    IDLE_LOCK.with_borrow(|lock| lock.0)
}

pub(super) fn idle_lock_waits() -> Waits {
    IDLE_LOCK.with_borrow(|lock| lock.1)
}

/// Waits until the running thread has the line of `place`. The access itself comes next.
pub(super) fn touch<T>(place: &T, access: Access) {
    touch_at(place, access, engine::costs().line_move);
}

/// The same, for an update of the G with that number. Gs that are made in a row have neighbouring cells.
pub(super) fn touch_g<T>(place: &T, number: usize) {
    let Some(thread) = engine::current() else { return };
    let (is_cached, is_prefetched) = RECENT_GS.with_borrow_mut(|all| {
        let RecentGs { cached, last } = all.entry(thread).or_default();
        let is_cached = cached.insert(number % CACHED_GS, number) == Some(number);
        (is_cached, last.replace(number).is_some_and(|last| last.abs_diff(number) == 1))
    });
    let costs = engine::costs();
    if !is_cached {
        engine::spend_privately(costs.g_fetch);
    }
    touch_at(
        place,
        Access::Update,
        if is_prefetched { costs.prefetched_move } else { costs.line_move },
    );
}

fn touch_at<T>(place: &T, access: Access, line_move: Nanos) {
    let Some(thread) = engine::current() else { return };
    let (costs, now) = (engine::costs(), engine::now());
    let (word, bit) = (thread % CORES / 64, 1 << (thread % 64));
    let miss = LINES.with_borrow_mut(|lines| {
        let line = lines.entry(ptr::from_ref(place).addr() / LINE_BYTES).or_default();
        let (held, is_new) = (line.holders[word] & bit != 0, line.holders == [0; CORES / 64]);
        if held && (line.exclusive || access == Access::Load) {
            return 0;
        }
        let moves = !is_new && (line.exclusive || access != Access::Load);
        line.exclusive = access != Access::Load;
        if line.exclusive {
            line.holders.fill(0);
        }
        line.holders[word] |= bit;
        let queueing = line.settled_at.saturating_sub(now);
        if moves {
            line.settled_at = now + queueing + line_move;
            queueing + line_move
        } else {
            queueing + if is_new { 0 } else { costs.line_copy }
        }
    });
    match access {
        Access::Load if miss == 0 => engine::spend_privately(costs.hit),
        Access::Update => engine::spend(miss + costs.atomic),
        _ => engine::spend(miss + costs.hit),
    }
}

/// A value on a cache line of its own.
#[derive(Default)]
#[repr(align(64))]
pub(super) struct OwnLine<T>(pub T);

/// An atomic word. Every order is sequentially consistent: weaker ones are for loom to check.
pub(super) struct Word(Cell<u64>);

impl Word {
    /// Completes an access that has been paid for.
    pub fn set(&self, value: u64) {
        self.0.set(value);
    }
}

impl AtomicWord for Word {
    fn new(value: u64) -> Self {
        Self(Cell::new(value))
    }

    fn load(&self, _: Ordering) -> u64 {
        touch(self, Access::Load);
        self.0.get()
    }

    fn store(&self, value: u64, _: Ordering) {
        touch(self, Access::Store);
        self.0.set(value);
    }

    fn fetch_add(&self, value: u64, _: Ordering) -> u64 {
        touch(self, Access::Update);
        self.0.replace(self.0.get().wrapping_add(value))
    }

    fn compare_and_set(&self, current: u64, new: u64, _: Ordering) -> bool {
        touch(self, Access::Update);
        let matches = self.0.get() == current;
        if matches {
            self.0.set(new);
        }
        matches
    }
}

/// A lock like `std`'s: a waiter spins for a while and then sleeps, and a newcomer may barge in.
#[derive(Default)]
#[repr(align(64))]
pub(super) struct Mutex {
    held: Cell<bool>,
    /// With the time at which each began to wait.
    waiters: RefCell<VecDeque<(ThreadId, Nanos)>>,
}

impl Mutex {
    /// Runs `f` with the lock held. If it had to wait, it first tells `waited` for how long.
    pub fn hold<R>(&self, waited: impl FnOnce(Nanos), f: impl FnOnce() -> R) -> R {
        let Some(thread) = engine::current() else { return f() };
        touch(self, Access::Update);
        if self.held.get() {
            let start = engine::now();
            while self.held.get() {
                self.waiters.borrow_mut().push_back((thread, engine::now()));
                engine::sleep(NEVER);
                touch(self, Access::Update);
            }
            waited(engine::now().saturating_sub(start));
        }
        self.held.set(true);
        let result = f();
        self.unlock();
        result
    }

    fn unlock(&self) {
        touch(self, Access::Update);
        self.held.set(false);
        let spinning_since = engine::now().saturating_sub(engine::costs().lock_spin);
        let mut waiters = self.waiters.borrow_mut();
        let first_spinner = waiters.partition_point(|&(_, since)| since < spinning_since);
        let spinners = waiters.split_off(first_spinner);
        let sleeper = waiters.pop_front();
        // The spinner that loses no time takes the lock, and the others go on spinning.
        waiters.extend(spinners.iter().skip(1));
        drop(waiters);
        if let Some(&(spinner, _)) = spinners.front() {
            engine::release(spinner, 0);
        }
        if let Some((sleeper, _)) = sleeper {
            engine::wake(sleeper);
        }
    }
}

impl Waits {
    pub fn add(&mut self, time: Nanos) {
        self.count += 1;
        self.time += time;
    }
}

/// The idle lists and their lock.
pub(super) struct Guarded<T> {
    mutex: Mutex,
    value: OwnLine<RefCell<T>>,
}

impl<T> Exclusive<T> for Guarded<T> {
    fn new(value: T) -> Self {
        Self { mutex: Mutex::default(), value: OwnLine(RefCell::new(value)) }
    }

    fn with<R>(&self, f: impl FnOnce(&mut T) -> R) -> R {
        let waited = |time| IDLE_LOCK.with_borrow_mut(|lock| lock.1.add(time));
        self.mutex.hold(waited, || {
            touch(&self.value, Access::Store);
            IDLE_LOCK.with_borrow_mut(|lock| lock.0 = true);
            let result = f(&mut self.value.0.borrow_mut());
            IDLE_LOCK.with_borrow_mut(|lock| lock.0 = false);
            result
        })
    }
}

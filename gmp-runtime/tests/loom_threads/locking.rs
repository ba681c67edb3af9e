//! The runtime's own mutex.

#[allow(dead_code, reason = "the models use a part")]
#[path = "../../src/util/lock.rs"]
mod lock;

use crate::context::{NoPreemptGuard, ThreadContext};
use crate::harness::{Witness, bounded};
use crate::race;
use lock::{Lock, SplitLock};
use loom::cell::Cell;
use std::rc::Rc;

/// The count is outside the lock, so that loom watches it.
#[derive(Default)]
struct Guarded {
    lock: Lock<()>,
    turns: Cell<usize>,
    pause: Witness,
}

impl Guarded {
    fn take_turn(&self, guard: impl Sized) {
        assert!(ThreadContext::with(NoPreemptGuard::is_held), "a holder could be suspended");
        let turns = self.turns.get();
        // Loom switches threads only at an atomic.
        self.pause.set();
        self.turns.set(turns + 1);
        drop(guard);
        assert!(!ThreadContext::with(NoPreemptGuard::is_held));
    }

    fn lock(&self) {
        self.take_turn(self.lock.lock());
    }
}

/// Three threads each hold the runtime's lock once, one at a time and safe from suspension.
#[test]
fn the_lock_excludes_and_wakes_every_waiter() {
    bounded(2, || {
        let guarded = Rc::<Guarded>::default();
        race(&guarded, &[Guarded::lock, Guarded::lock], Guarded::lock);
        assert_eq!(guarded.turns.get(), 3);
    });
}

/// `try_lock` gets the runtime's lock alone, or leaves the thread preemptible and the lock usable.
#[test]
fn trying_the_lock_excludes_or_changes_nothing() {
    bounded(3, || {
        let guarded = Rc::<Guarded>::default();
        race(&guarded, &[Guarded::lock], |guarded| match guarded.lock.try_lock() {
            Some(guard) => guarded.take_turn(guard),
            None => guarded.lock(),
        });
        assert_eq!(guarded.turns.get(), 2);
    });
}

/// A split lock's second value is reached only by the holder of the lock that it shares.
#[test]
fn a_split_lock_excludes_those_who_share_its_lock() {
    type Split = (SplitLock<(), ()>, Guarded);
    bounded(2, || {
        let shared = |(lock, guarded): &Split| guarded.take_turn(lock.shared().lock());
        let whole = |(lock, guarded): &Split| {
            let guard = lock.lock();
            guarded.turns.set(guarded.turns.get() + 1);
            guard.unlock();
            assert!(!ThreadContext::with(NoPreemptGuard::is_held));
        };
        let split = Rc::new((SplitLock::new((), ()), Guarded::default()));
        race(&split, &[shared, whole], whole);
        assert_eq!(split.1.turns.get(), 3);
    });
}

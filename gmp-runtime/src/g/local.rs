//! What Gs need to know about the thread that they are on.

use super::budget::Budget;
use super::fiber::{Bounds, Exit};
use super::{CellCache, Doing};
use std::cell::Cell;
use std::sync::atomic::AtomicU32;
use std::{hint, ptr};

thread_local! {
    static THREAD: ThreadState = const {
        ThreadState {
            cache: Cell::new(ptr::null()),
            worker: Cell::new(ptr::null()),
            doing: Cell::new(ptr::null()),
            budget: Budget::new(),
            exit: Cell::new(ptr::null()),
            stack: Cell::new(None),
            shields: AtomicU32::new(0),
            innermost_wrapper: Cell::new(ptr::null()),
        }
    };
}

/// It has no destructor, so it works in signal handlers and in other thread-locals' destructors.
#[derive(Debug)]
pub(crate) struct ThreadState {
    cache: Cell<*const CellCache>,
    worker: Cell<*const ()>,
    doing: Cell<*const Doing>,
    pub(super) budget: Budget,
    /// Set while a wait may switch away from the running fiber.
    pub(super) exit: Cell<*const Exit>,
    /// The stack of the running fiber.
    pub(super) stack: Cell<Option<Bounds>>,
    /// How many `Shield`s are up. It is atomic only because a signal handler reads it.
    pub shields: AtomicU32,
    /// The timeout or select that is polling on this thread, or null. Only `claim` uses it.
    pub innermost_wrapper: Cell<*const ()>,
}

impl ThreadState {
    /// Lends this thread's state. `f` must not move to another thread, as a stackful G's wait can.
    #[inline]
    pub fn with<R>(f: impl FnOnce(&Self) -> R) -> R {
        // SAFETY: with no destructor, the state lasts as long as the thread, and it is not `Sync`.
        f(unsafe { &*address() })
    }

    /// The cache of the runtime that this thread works for, or null. That runtime is allocated.
    #[inline]
    pub(super) fn cache(&self) -> *const CellCache {
        self.cache.get()
    }

    /// What the scheduler passed to the innermost `working_as`, or null.
    #[inline]
    pub fn worker(&self) -> *const () {
        self.worker.get()
    }

    /// Where this thread publishes what it does, or null.
    #[inline]
    pub(super) fn doing(&self) -> *const Doing {
        self.doing.get()
    }

    /// Runs `f` with this thread working for the runtime that `cache` serves.
    pub fn working_as<R>(
        &self,
        worker: *const (),
        cache: &CellCache,
        doing: &Doing,
        f: impl FnOnce() -> R,
    ) -> R {
        struct Restore<'a>(&'a ThreadState, *const (), *const CellCache, *const Doing);
        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                self.0.worker.set(self.1);
                self.0.cache.set(self.2);
                self.0.doing.set(self.3);
            }
        }
        let _restore = Restore(
            self,
            self.worker.replace(worker),
            self.cache.replace(cache),
            self.doing.replace(doing),
        );
        f()
    }
}

/// Opaque to the optimiser, which would otherwise reuse the address across a change of thread.
#[inline(never)]
fn address() -> *const ThreadState {
    hint::black_box(());
    THREAD.with(ptr::from_ref)
}

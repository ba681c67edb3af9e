//! The thread's context: which runtime and which G it works for, its budget and its random numbers.
//! All of that is one thread-local.
//!
//! It is the lowest layer but for `sys`, since even a lock reads it. So it cannot name the types of
//! the layers above, and keeps their values in untyped [`ContextSlot`]s. One module owns each slot.

pub(crate) mod budget;
mod guards;
mod random;

pub(crate) use guards::{NoPreemptGuard, NoSwitchGuard};
pub(crate) use random::{random_below, seed_random};

use budget::Budget;
use gmp_core::Nanos;
use gmp_queues::sync::thread_local;
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::{hint, ptr};

thread_local! {
    static CONTEXT: ThreadContext = const {
        ThreadContext {
            worker: ContextSlot::empty(),
            cell_cache: ContextSlot::empty(),
            activity: ContextSlot::empty(),
            fiber_exit: ContextSlot::empty(),
            fiber_bounds: ContextSlot::empty(),
            cancels_fibers: Cell::new(false),
            innermost_wrapper: ContextSlot::empty(),
            cancelling: ContextSlot::empty(),
            draining: ContextSlot::empty(),
            sampling: Cell::new(Sampling { left: 1, weight_log: 0, last: 0 }),
            budget: Budget::new(),
            no_preempt: AtomicU32::new(0),
            random: Cell::new(0),
            number: Cell::new(None),
        }
    };
}

/// It has no destructor, so it works in signal handlers and in other thread-locals' destructors.
#[derive(Debug)]
pub(crate) struct ThreadContext {
    /// The `sched::Worker`, through which this thread works for a runtime.
    pub worker: ContextSlot,
    /// That worker's `g::CellCache`.
    pub cell_cache: ContextSlot,
    /// That worker's `g::ThreadActivity`, which names the running G.
    pub activity: ContextSlot,
    /// For `stack::fiber`: the way out of the running fiber, while a wait may take it.
    pub fiber_exit: ContextSlot,
    /// For `stack::fiber`: the running fiber's stack.
    pub fiber_bounds: ContextSlot,
    /// For `stack::fiber`: this M's deterministic runtime is shutting down, so waits are to unwind.
    pub cancels_fibers: Cell<bool>,
    /// For `claim`: the timeout or select that is polling.
    pub innermost_wrapper: ContextSlot,
    /// For `sched::after_stop`: the Gs that are being dropped, and the runtime being emptied.
    pub cancelling: ContextSlot,
    pub draining: ContextSlot,
    pub sampling: Cell<Sampling>,
    budget: Budget,
    /// How many [`NoPreemptGuard`]s there are. It is atomic only because a signal handler reads it.
    no_preempt: AtomicU32,
    /// Zero until its first use.
    random: Cell<u64>,
    number: Cell<Option<usize>>,
}

/// For `events::latency`: which of the Gs that this thread makes ready is timed next.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sampling {
    pub left: u32,
    pub weight_log: u32,
    pub last: Nanos,
}

impl ThreadContext {
    /// Lends this thread's context. `f` must not move to another thread, as a stackful G's wait can.
    #[inline]
    pub fn with<R>(f: impl FnOnce(&Self) -> R) -> R {
        // SAFETY: with no destructor, the context lasts as long as the thread, and it is not `Sync`.
        f(unsafe { &*address() })
    }

    /// It tells this thread from the others that are alive.
    pub fn address() -> usize {
        address().addr()
    }

    /// Threads are numbered in the order in which they first ask, so that they spread evenly over shards.
    #[inline]
    pub fn number() -> usize {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        Self::with(|context| {
            let number = context.number.get().unwrap_or_else(|| NEXT.fetch_add(1, Relaxed));
            context.number.set(Some(number));
            number
        })
    }
}

/// Opaque to the optimiser, which would otherwise reuse the address across a change of thread.
#[inline(never)]
fn address() -> *const ThreadContext {
    hint::black_box(());
    CONTEXT.with(ptr::from_ref)
}

/// A place for a reference to something further up this thread's stack.
#[derive(Debug)]
pub(crate) struct ContextSlot(Cell<*const ()>);

/// Puts back what a [`ContextSlot`] held before.
#[must_use]
pub(crate) struct SlotGuard<'a>(&'a ContextSlot, *const ());

impl ContextSlot {
    const fn empty() -> Self {
        Self(Cell::new(ptr::null()))
    }

    /// Makes the slot refer to `value` until the guard is dropped.
    #[inline(always)]
    pub fn enter<'a, T>(&'a self, value: &'a T) -> SlotGuard<'a> {
        SlotGuard(self, self.replace(ptr::from_ref(value).cast()))
    }

    /// Changes the slot with no guard, for a caller that may change threads.
    #[inline(always)]
    pub fn replace(&self, value: *const ()) -> *const () {
        self.0.replace(value)
    }

    #[inline(always)]
    pub fn as_ptr(&self) -> *const () {
        self.0.get()
    }

    /// # Safety
    /// Only `T`s enter this slot, and their guards are dropped in the reverse order. The result is
    /// not used once the guard of its value is gone.
    #[inline(always)]
    pub unsafe fn get<'a, T>(&self) -> Option<&'a T> {
        // SAFETY: the pointer is null, or its guard still borrows a `T`.
        unsafe { self.as_ptr().cast::<T>().as_ref() }
    }
}

impl Drop for SlotGuard<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.replace(self.1);
    }
}

//! The runtime's mutex. A thread that holds one is never suspended, so the wait for it is short.

use crate::context::NoPreemptGuard;
use crate::sys::futex;
use gmp_core::tuning::{CHANNEL_LOCK_SPINS, LOCK_SPINS};
use gmp_queues::sync::{AtomicU32, const_fn};
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{fmt, hint, ptr};

const FREE: u32 = 0;
const HELD: u32 = 1;
/// Held, and some thread may be asleep on it.
const CONTENDED: u32 = 2;

/// A mutex for a few steps of the runtime's own code. Wakers are called, and users' values are
/// dropped, only after it is released.
///
/// It is not `std`'s because its holder must not be suspended, and because poisoning, which nothing
/// here wants, is a seventh of a channel send.
#[derive(Default)]
pub(crate) struct Lock<T> {
    word: LockWord,
    value: UnsafeCell<T>,
}

// SAFETY: one thread at a time reaches the value, which amounts to sending it between them.
unsafe impl<T: Send> Sync for Lock<T> {}

// As with a mutex that poisons: no panic leaves what one of these guards half changed.
impl<T> std::panic::UnwindSafe for Lock<T> {}
impl<T> std::panic::RefUnwindSafe for Lock<T> {}

pub(crate) struct Guard<'a, T> {
    lock: &'a Lock<T>,
    _no_preempt: NoPreemptGuard,
    _access: PhantomData<&'a mut T>,
}

impl<T> Lock<T> {
    const_fn! {
        pub const fn new(value: T) -> Self {
            Self { word: LockWord(AtomicU32::new(FREE)), value: UnsafeCell::new(value) }
        }
    }

    #[inline]
    pub fn lock(&self) -> Guard<'_, T> {
        self.lock_with(NoPreemptGuard::new(), LOCK_SPINS)
    }

    #[inline(always)]
    fn lock_with(&self, _no_preempt: NoPreemptGuard, pauses: &[u32]) -> Guard<'_, T> {
        if !self.word.try_take() {
            self.word.wait_to_take(pauses);
        }
        Guard { lock: self, _no_preempt, _access: PhantomData }
    }

    #[inline]
    pub fn try_lock(&self) -> Option<Guard<'_, T>> {
        let _no_preempt = NoPreemptGuard::new();
        self.word.try_take().then(|| Guard { lock: self, _no_preempt, _access: PhantomData })
    }
}

/// A lock over two values. The first can be shared, with the lock, where the second's type may not
/// go: to another thread, or beyond its lifetime.
#[repr(C)]
pub(crate) struct SplitLock<S, T> {
    shared: Arc<Lock<S>>,
    own: UnsafeCell<T>,
}

// SAFETY: as for `Lock`.
unsafe impl<S: Send, T: Send> Sync for SplitLock<S, T> {}
impl<S, T> std::panic::UnwindSafe for SplitLock<S, T> {}
impl<S, T> std::panic::RefUnwindSafe for SplitLock<S, T> {}

pub(crate) struct SplitGuard<'a, S, T> {
    shared: Guard<'a, S>,
    own: &'a UnsafeCell<T>,
}

impl<S, T> SplitLock<S, T> {
    pub fn new(shared: S, own: T) -> Self {
        Self { shared: Arc::new(Lock::new(shared)), own: UnsafeCell::new(own) }
    }

    pub fn shared(&self) -> &Arc<Lock<S>> {
        &self.shared
    }

    /// Channels take it in tight loops. A thread that stays away for a while lets the holder take it
    /// many times over, where taking turns would move its cache lines each time.
    #[inline(always)]
    pub fn lock(&self) -> SplitGuard<'_, S, T> {
        self.lock_under(NoPreemptGuard::new())
    }

    /// The same, for a caller that could get the guard more cheaply.
    #[inline(always)]
    pub fn lock_under(&self, no_preempt: NoPreemptGuard) -> SplitGuard<'_, S, T> {
        SplitGuard { shared: self.shared.lock_with(no_preempt, CHANNEL_LOCK_SPINS), own: &self.own }
    }
}

impl<S, T> SplitGuard<'_, S, T> {
    #[inline(always)]
    pub fn parts(&mut self) -> (&mut S, &mut T) {
        // SAFETY: only a guard reaches the second value, and it holds the lock while it is borrowed.
        (&mut self.shared, unsafe { &mut *self.own.get() })
    }

    /// The same as dropping it, which the compiler does not always inline.
    #[inline(always)]
    pub fn unlock(self) {
        let this = ManuallyDrop::new(self);
        this.shared.lock.word.release();
        // SAFETY: `this` is never dropped, so the guard is dropped only here.
        drop(unsafe { ptr::read(&this.shared._no_preempt) });
    }
}

#[derive(Default)]
struct LockWord(AtomicU32);

impl LockWord {
    #[inline(always)]
    fn try_take(&self) -> bool {
        // Acquire, here and below: pairs with `release`.
        self.0.compare_exchange(FREE, HELD, Acquire, Relaxed).is_ok()
    }

    #[cold]
    #[inline(never)]
    fn wait_to_take(&self, pauses: &[u32]) {
        for &pause in pauses {
            (0..pause).for_each(|_| hint::spin_loop());
            if self.try_take() {
                return;
            }
        }
        // Others may be asleep too, so a thread that has slept takes it as contended.
        while self.0.swap(CONTENDED, Acquire) != FREE {
            futex::wait(&self.0, CONTENDED, None);
        }
    }

    #[inline(always)]
    fn release(&self) {
        if self.0.swap(FREE, Release) == CONTENDED {
            futex::wake(&self.0);
        }
    }
}

impl<T> gmp_core::Exclusive<T> for Lock<T> {
    fn new(value: T) -> Self {
        Self::new(value)
    }

    fn with<R>(&self, f: impl FnOnce(&mut T) -> R) -> R {
        f(&mut self.lock())
    }
}

impl<T> fmt::Debug for Lock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lock").finish_non_exhaustive()
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: a guard is made only by the thread that took the word, so this is the only one.
        unsafe { &*self.lock.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this is the only guard, and it is borrowed exclusively.
        unsafe { &mut *self.lock.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    /// The thread can be suspended only after this, when the fields are dropped.
    #[inline(always)]
    fn drop(&mut self) {
        self.lock.word.release();
    }
}

//! The runtime's mutex. A thread that holds one is never suspended, so the wait for it is short.

use crate::sys::futex;
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, compiler_fence};
use std::{fmt, hint};

const FREE: u32 = 0;
const HELD: u32 = 1;
/// Held, and some thread may be asleep on it.
const CONTENDED: u32 = 2;

/// The pauses between attempts, before a thread sleeps: about as long as a holder takes.
const PAUSES: &[u32] = &[4, 16, 80];

/// A few microseconds in all, which is less than it costs to sleep and be woken.
const POLITE_PAUSES: &[u32] = &[64, 64, 128, 128];

thread_local! {
    /// Atomic only because a signal handler reads it.
    static SHIELDS: AtomicU32 = const { AtomicU32::new(0) };
}

/// Keeps this thread from being suspended. It must not be held across a wait or a user's code.
pub(crate) struct Shield(NonNull<AtomicU32>);

impl Shield {
    #[inline]
    pub fn new() -> Self {
        Self(raise_shield())
    }

    pub fn is_up() -> bool {
        SHIELDS.with(|count| count.load(Relaxed)) != 0
    }
}

impl Drop for Shield {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: a shield is not `Send`, and this thread's count has no destructor to end it.
        let count = unsafe { self.0.as_ref() };
        compiler_fence(SeqCst);
        count.store(count.load(Relaxed) - 1, Relaxed);
    }
}

/// Never inlined: a caller whose stack moves between threads must not cache the address.
#[inline(never)]
fn raise_shield() -> NonNull<AtomicU32> {
    SHIELDS.with(|count| {
        count.store(count.load(Relaxed) + 1, Relaxed);
        compiler_fence(SeqCst);
        NonNull::from(count)
    })
}

/// A mutex for a few steps of the runtime's own code. Wakers are called, and users' values are
/// dropped, only after it is released.
///
/// It is not `std`'s because poisoning, which nothing here wants, is a seventh of a channel send.
#[derive(Default)]
pub(crate) struct Lock<T> {
    word: Word,
    value: UnsafeCell<T>,
}

// SAFETY: one thread at a time reaches the value, which amounts to sending it between them.
unsafe impl<T: Send> Sync for Lock<T> {}

// As with a mutex that poisons: no panic leaves what one of these guards half changed.
impl<T> std::panic::UnwindSafe for Lock<T> {}
impl<T> std::panic::RefUnwindSafe for Lock<T> {}

pub(crate) struct Guard<'a, T> {
    lock: &'a Lock<T>,
    _shield: Shield,
    _access: PhantomData<&'a mut T>,
}

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self { word: Word(AtomicU32::new(FREE)), value: UnsafeCell::new(value) }
    }

    #[inline]
    pub fn lock(&self) -> Guard<'_, T> {
        self.lock_with(PAUSES)
    }

    /// Like `lock`, for one that several threads take in tight loops. Staying away for a while lets
    /// the holder take it many times over, where taking turns would move its cache lines each time.
    #[inline(always)]
    pub fn lock_politely(&self) -> Guard<'_, T> {
        self.lock_with(POLITE_PAUSES)
    }

    #[inline(always)]
    fn lock_with(&self, pauses: &[u32]) -> Guard<'_, T> {
        let _shield = Shield::new();
        if !self.word.try_take() {
            self.word.wait_to_take(pauses);
        }
        Guard { lock: self, _shield, _access: PhantomData }
    }

    #[inline]
    pub fn try_lock(&self) -> Option<Guard<'_, T>> {
        let _shield = Shield::new();
        self.word.try_take().then(|| Guard { lock: self, _shield, _access: PhantomData })
    }
}

#[derive(Default)]
struct Word(AtomicU32);

impl Word {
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

impl<T> gmp_core::Lock<T> for Lock<T> {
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
    /// The shield is a field, so it falls only after this.
    #[inline(always)]
    fn drop(&mut self) {
        self.lock.word.release();
    }
}

//! The runtime's mutex. A thread that holds one is never suspended, so the wait for it is short.

use std::hint;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, compiler_fence};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

/// A few microseconds in all, which is less than it costs to sleep and be woken.
const BACK_OFF_PAUSES: [u32; 4] = [64, 64, 128, 128];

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
#[derive(Debug, Default)]
pub(crate) struct Lock<T>(Mutex<T>);

pub(crate) struct Guard<'a, T> {
    // Declared first, so that it is released before the shield.
    guard: MutexGuard<'a, T>,
    _shield: Shield,
}

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    #[inline]
    pub fn lock(&self) -> Guard<'_, T> {
        let _shield = Shield::new();
        Guard { guard: self.0.lock().unwrap_or_else(PoisonError::into_inner), _shield }
    }

    #[inline]
    pub fn try_lock(&self) -> Option<Guard<'_, T>> {
        let _shield = Shield::new();
        let guard = match self.0.try_lock() {
            Ok(guard) => guard,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => return None,
        };
        Some(Guard { guard, _shield })
    }

    /// Like `lock`, for one that several threads take in tight loops. Staying away for a while lets
    /// the holder take it many times over, where taking turns would move its cache lines each time.
    #[inline(always)]
    pub fn lock_politely(&self) -> Guard<'_, T> {
        let _shield = Shield::new();
        let mut attempts = 0;
        let guard = loop {
            if let Ok(guard) = self.0.try_lock() {
                break guard;
            }
            if !back_off(attempts) {
                break self.0.lock().unwrap_or_else(PoisonError::into_inner);
            }
            attempts += 1;
        };
        Guard { guard, _shield }
    }
}

/// Pauses, unless it is time to sleep instead.
#[cold]
#[inline(never)]
fn back_off(attempts: usize) -> bool {
    let Some(&pauses) = BACK_OFF_PAUSES.get(attempts) else { return false };
    (0..pauses).for_each(|_| hint::spin_loop());
    true
}

impl<T> gmp_core::Lock<T> for Lock<T> {
    fn new(value: T) -> Self {
        Self::new(value)
    }

    fn with<R>(&self, f: impl FnOnce(&mut T) -> R) -> R {
        f(&mut self.lock())
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}

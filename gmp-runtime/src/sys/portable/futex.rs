//! Sleeping on a word, with a table of condition variables. A signal handler must not use it.

use gmp_core::tuning::FUTEX_BUCKETS;
use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

static TABLE: [Bucket; FUTEX_BUCKETS] =
    [const { Bucket(UnsafeCell::new(unused())) }; FUTEX_BUCKETS];

struct Bucket(UnsafeCell<(Mutex<()>, Condvar)>);

// SAFETY: the contents are `Sync`, and are replaced only while the process has one thread.
unsafe impl Sync for Bucket {}

const fn unused() -> (Mutex<()>, Condvar) {
    (Mutex::new(()), Condvar::new())
}

/// A forked child may build a runtime, and must not wait for a lock that a lost thread held.
extern "C" fn forget_parents_threads() {
    for bucket in &TABLE {
        // SAFETY: the child's only thread is in `fork`, so it has no reference to a bucket.
        unsafe { bucket.0.get().write(unused()) };
    }
}

fn lock(word: &AtomicU32) -> (MutexGuard<'static, ()>, &'static Condvar) {
    static WATCHES_FORKS: AtomicBool = AtomicBool::new(false);
    if !WATCHES_FORKS.load(Relaxed) && !WATCHES_FORKS.swap(true, Relaxed) {
        // SAFETY: the handler only writes to the table.
        unsafe { libc::pthread_atfork(None, None, Some(forget_parents_threads)) };
    }
    // Fibonacci hashing, since words tend to be a power of two apart.
    let hash = word.as_ptr().addr().wrapping_mul(0x9e37_79b9_7f4a_7c15);
    // SAFETY: a bucket is replaced only while no reference to it is in use.
    let (mutex, sleepers) =
        unsafe { &*TABLE[hash >> (usize::BITS - FUTEX_BUCKETS.ilog2())].0.get() };
    (mutex.lock().unwrap_or_else(PoisonError::into_inner), sleepers)
}

/// Sleeps while `word` holds `expected`, for at most `timeout`.
pub(crate) fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
    let (guard, sleepers) = lock(word);
    // Relaxed: a waker changes the word before it takes the lock.
    let unchanged = |_: &mut ()| word.load(Relaxed) == expected;
    match timeout {
        Some(timeout) => drop(sleepers.wait_timeout_while(guard, timeout, unchanged)),
        None => drop(sleepers.wait_while(guard, unchanged)),
    }
}

/// Wakes the thread that sleeps on `word`, which the caller has changed.
pub(crate) fn wake(word: &AtomicU32) {
    let (guard, sleepers) = lock(word);
    drop(guard);
    sleepers.notify_all();
}

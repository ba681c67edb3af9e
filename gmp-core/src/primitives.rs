//! The types through which threads share memory. Each host supplies its own: the runtime's are
//! real, loom's are checked, and the simulator's charge for each cache miss.

use std::sync::atomic::{AtomicU64, Ordering};

/// An atomic `u64`, with the meanings of [`AtomicU64`].
pub trait AtomicWord {
    /// A word that holds `value`.
    fn new(value: u64) -> Self;
    /// Reads the word.
    fn load(&self, order: Ordering) -> u64;
    /// Writes the word.
    fn store(&self, value: u64, order: Ordering);
    /// Adds, wrapping, and returns the earlier value.
    fn fetch_add(&self, value: u64, order: Ordering) -> u64;
    /// A strong compare-and-swap that says whether it stored. A failure is relaxed.
    fn compare_and_set(&self, current: u64, new: u64, order: Ordering) -> bool;
}

impl AtomicWord for AtomicU64 {
    #[inline]
    fn new(value: u64) -> Self {
        Self::new(value)
    }

    #[inline]
    fn load(&self, order: Ordering) -> u64 {
        self.load(order)
    }

    #[inline]
    fn store(&self, value: u64, order: Ordering) {
        self.store(value, order);
    }

    #[inline]
    fn fetch_add(&self, value: u64, order: Ordering) -> u64 {
        self.fetch_add(value, order)
    }

    #[inline]
    fn compare_and_set(&self, current: u64, new: u64, order: Ordering) -> bool {
        self.compare_exchange(current, new, order, Ordering::Relaxed).is_ok()
    }
}

/// A value that one thread at a time may change.
pub trait Exclusive<T> {
    /// Wraps `value`.
    fn new(value: T) -> Self;

    /// Lends the value to `f`.
    fn with<R>(&self, f: impl FnOnce(&mut T) -> R) -> R;
}

//! Who is looking for work. `sched/wake.rs` has the protocol, and its fences order these words.

use super::Padded;
use crate::primitives::AtomicWord;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) struct Spinning<W> {
    /// Ms that look for work, or have been woken to look. Go: `sched.nmspinning`.
    count: Padded<W>,
    /// One while a parked M looks at the `runnext` slots at intervals. Every wake reads it, so it
    /// is kept from the count, which every steal changes.
    watched: Padded<W>,
}

impl<W: AtomicWord> Spinning<W> {
    pub fn new() -> Self {
        Self { count: Padded(W::new(0)), watched: Padded(W::new(0)) }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.count.load(Relaxed) as usize
    }

    /// Counts one more, and returns how many there were.
    pub fn add(&self) -> usize {
        self.count.fetch_add(1, Relaxed) as usize
    }

    /// Counts one more, if their number is still `seen`.
    pub fn add_if(&self, seen: usize) -> bool {
        self.count.compare_and_set(seen as u64, seen as u64 + 1, Relaxed)
    }

    pub fn remove(&self) {
        self.count.fetch_add(1u64.wrapping_neg(), Relaxed);
    }

    #[inline]
    pub fn has_watcher(&self) -> bool {
        self.watched.load(Relaxed) != 0
    }

    /// Makes the caller the watcher, unless there is one.
    pub fn try_watch(&self) -> bool {
        self.watched.compare_and_set(0, 1, Relaxed)
    }

    pub fn stop_watching(&self) {
        self.watched.store(0, Relaxed);
    }
}

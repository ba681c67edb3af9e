//! The queue that all Ps share.

use gmp_core::tuning::{GLOBAL_KEPT_SLOTS, GLOBAL_SPARSE};
use std::collections::VecDeque;
use std::fmt;
use std::sync::PoisonError;

use crossbeam_utils::CachePadded;
use gmp_core::GlobalQueue;

use crate::sync::{Acquire, AtomicUsize, Mutex, MutexGuard, Release};

/// An unbounded first-in-first-out queue under a mutex, with a length that needs no lock.
///
/// It gives its memory back as a burst drains.
pub struct Global<T> {
    // One line for the lock and the length: whoever takes the first writes the second.
    shared: CachePadded<LockedQueue<T>>,
}

struct LockedQueue<T> {
    items: Mutex<VecDeque<T>>,
    /// A copy of the length of `items`, written only under the lock.
    len: AtomicUsize,
}

impl<T> Global<T> {
    #[inline]
    fn lock(&self) -> MutexGuard<'_, VecDeque<T>> {
        // Only `pop_batch`'s callback can panic under the lock, and it runs before any change.
        self.shared.items.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    fn unlock(&self, items: MutexGuard<'_, VecDeque<T>>) {
        // Ordering: Release pairs with `len`, so that whoever sees a length also sees what led to
        // it. The items themselves are guarded by the lock.
        self.shared.len.store(items.len(), Release);
    }
}

impl<T> GlobalQueue<T> for Global<T> {
    #[inline]
    fn push(&self, item: T) {
        let mut items = self.lock();
        items.push_back(item);
        self.unlock(items);
    }

    fn push_all(&self, batch: &mut Vec<T>) {
        if batch.is_empty() {
            return;
        }
        let mut items = self.lock();
        items.extend(batch.drain(..));
        self.unlock(items);
    }

    #[inline]
    fn pop_batch(&self, count: impl FnOnce(usize) -> usize, batch: &mut Vec<T>) {
        if self.is_empty() {
            return;
        }
        let mut items = self.lock();
        let len = items.len();
        if len == 0 {
            return;
        }
        // Not `drain`, for which `extend` checks the capacity at every item.
        let oldest = |_| items.pop_front().expect("no more are taken than there are");
        batch.extend((0..count(len).min(len)).map(oldest));
        let left = items.len();
        if items.capacity() > GLOBAL_KEPT_SLOTS && left < items.capacity() / GLOBAL_SPARSE {
            items.shrink_to(GLOBAL_KEPT_SLOTS.max(2 * left));
        }
        self.unlock(items);
    }

    #[inline]
    fn len(&self) -> usize {
        // Ordering: Acquire pairs with `unlock`.
        self.shared.len.load(Acquire)
    }
}

impl<T> Default for Global<T> {
    fn default() -> Self {
        let shared = LockedQueue { items: Mutex::new(VecDeque::new()), len: AtomicUsize::new(0) };
        Self { shared: CachePadded::new(shared) }
    }
}

impl<T> fmt::Debug for Global<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Global").field("len", &self.len()).finish()
    }
}

#[cfg(all(test, not(gmp_loom)))]
mod tests {
    use super::*;

    #[test]
    fn gives_back_a_burst_in_a_few_steps() {
        let global = Global::default();
        global.push_all(&mut (0..1_000_000).collect());
        let (mut batch, mut capacities) = (Vec::new(), Vec::new());
        while !global.is_empty() {
            global.pop_batch(|_| 128, &mut batch);
            capacities.push(global.lock().capacity());
        }
        capacities.dedup();
        assert!(batch.into_iter().eq(0..1_000_000));
        assert!(capacities.len() <= 6, "{capacities:?}");
        assert_eq!(capacities.last(), Some(&GLOBAL_KEPT_SLOTS));
    }
}

//! A P's `runnext`.

use std::marker::PhantomData;
use std::{fmt, ptr};

use gmp_core::NextSlot;

use crate::sync::{AcqRel, Acquire, AtomicPtr, Release};
use crate::thin_ptr::{Holds, ThinPtr, from_word, into_word};

/// A slot for one item, in one atomic pointer.
///
/// One thread at a time may fill it, and any thread may empty it. If two threads do fill it at
/// once, one of their items may leak.
pub struct Slot<T: ThinPtr> {
    word: AtomicPtr<()>,
    item: Holds<T>,
}

impl<T: ThinPtr> NextSlot<T> for Slot<T> {
    #[inline]
    fn replace(&self, item: T) -> Option<T> {
        let word = into_word(item);
        if !self.is_occupied() {
            // Nobody else writes to an empty slot, so filling it needs no locked instruction.
            // Ordering: Release publishes the item to whoever takes it.
            self.word.store(word, Release);
            return None;
        }
        // Ordering: Acquire makes the outgoing item's contents visible. Release publishes the
        // incoming item, and all that came before the displacement, for `is_occupied`.
        let old = self.word.swap(word, AcqRel);
        // SAFETY: a word that is not null is an item, and the swap gave it to this thread alone.
        (!old.is_null()).then(|| unsafe { from_word(old) })
    }

    #[inline]
    fn take(&self) -> Option<T> {
        // An empty slot is only read, which leaves its cache line shared.
        let empty_it = |word: *mut ()| (!word.is_null()).then(ptr::null_mut);
        // Ordering: as for the swap in `replace`.
        let word = self.word.fetch_update(AcqRel, Acquire, empty_it).ok()?;
        // SAFETY: the word is an item, and the update gave it to this thread alone.
        Some(unsafe { from_word(word) })
    }

    #[inline]
    fn is_occupied(&self) -> bool {
        // Ordering: Acquire pairs with the Release of whichever write it sees.
        !self.word.load(Acquire).is_null()
    }
}

impl<T: ThinPtr> Default for Slot<T> {
    fn default() -> Self {
        Self { word: AtomicPtr::new(ptr::null_mut()), item: PhantomData }
    }
}

impl<T: ThinPtr> Drop for Slot<T> {
    fn drop(&mut self) {
        drop(self.take());
    }
}

impl<T: ThinPtr> fmt::Debug for Slot<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Slot").field("occupied", &self.is_occupied()).finish()
    }
}

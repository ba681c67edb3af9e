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

impl<T: ThinPtr> Slot<T> {
    #[inline]
    fn swap(&self, word: *mut ()) -> Option<T> {
        // Ordering: Acquire makes the outgoing item's contents visible. Release publishes the
        // incoming item, and all that came before the displacement, for `is_occupied`.
        let old = self.word.swap(word, AcqRel);
        // SAFETY: a word that is not null is an item, and the swap gave it to this thread alone.
        (!old.is_null()).then(|| unsafe { from_word(old) })
    }
}

impl<T: ThinPtr> NextSlot<T> for Slot<T> {
    #[inline]
    fn replace(&self, item: T) -> Option<T> {
        let word = into_word(item);
        if self.is_occupied() {
            return self.swap(word);
        }
        // Nobody else fills the slot, so it stays empty and needs no locked instruction.
        // Ordering: Release publishes the item to the swap that takes it.
        self.word.store(word, Release);
        None
    }

    #[inline]
    fn take(&self) -> Option<T> {
        // Looking first leaves the cache line of an empty slot shared.
        if self.is_occupied() { self.swap(ptr::null_mut()) } else { None }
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

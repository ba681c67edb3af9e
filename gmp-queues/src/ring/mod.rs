//! The bounded ring behind [`FifoRing`] and [`Lifo`].
//!
//! 1. Only the owner writes slots and `pushed`. It fills free slots, then publishes them by
//!    raising `pushed`.
//! 2. Every take, by anyone and from either end, is one compare-and-swap on `taken`. Its winner
//!    owns the items.
//! 3. A thief copies slots first and claims them afterwards. If `taken` has not changed, then
//!    nothing was taken in between, so none of those slots was reused and the copies are good.
//!    Otherwise it discards them.
//! 4. The owner treats a slot as free only after it has acquired a `taken` that says so. It works
//!    from its last sight of that word, which can only overstate the length.

mod counters;

use gmp_core::tuning::SPINS_AFTER_LOST_STEAL;
use std::marker::PhantomData;
use std::sync::Arc;
use std::{array, fmt, hint, ptr};

use crossbeam_utils::CachePadded;
use gmp_core::{Discipline, Owner, RunQueue, Steal, Stealer};

use self::counters::{Pushed, Taken};
use crate::sync::{Acquire, AtomicPtr, AtomicU64, RING_SLOTS, Relaxed, Release};
use crate::thin_ptr::{Holds, ThinPtr, from_word, into_word};

/// Go's local run queue: a ring of 256 slots whose owner takes the oldest item.
///
/// A push needs no locked instruction. A pop needs one, and so does a steal of any size. It can also give
/// its [newest](Owner::pop_newest) item.
#[derive(Clone, Copy, Debug, Default)]
pub struct FifoRing;

impl<T: ThinPtr> RunQueue<T> for FifoRing {
    const NAME: &'static str = "fifo-ring";
    const DISCIPLINE: Discipline = Discipline::Fifo;

    type Owner = RingOwner<T, false>;
    type Stealer = RingStealer<T, false>;

    fn queue() -> (Self::Owner, Self::Stealer) {
        ring()
    }
}

/// A ring of 256 slots whose owner takes the newest item, while its data is still in cache.
///
/// Its operations cost the same as those of [`FifoRing`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Lifo;

impl<T: ThinPtr> RunQueue<T> for Lifo {
    const NAME: &'static str = "lifo";
    const DISCIPLINE: Discipline = Discipline::Lifo;

    type Owner = RingOwner<T, true>;
    type Stealer = RingStealer<T, true>;

    fn queue() -> (Self::Owner, Self::Stealer) {
        ring()
    }
}

fn ring<T: ThinPtr, const LIFO: bool>() -> (RingOwner<T, LIFO>, RingStealer<T, LIFO>) {
    let (pushed, taken) = (Pushed::START, Taken::START);
    let ring = Arc::new(Ring {
        pushed: CachePadded::new(AtomicU64::new(pushed.0)),
        taken: CachePadded::new(AtomicU64::new(taken.0)),
        slots: array::from_fn(|_| AtomicPtr::new(ptr::null_mut())),
        items: PhantomData,
    });
    (RingOwner { ring: Arc::clone(&ring), pushed, taken, tail: taken.head() }, RingStealer { ring })
}

struct Ring<T: ThinPtr> {
    pushed: CachePadded<AtomicU64>,
    taken: CachePadded<AtomicU64>,
    slots: [AtomicPtr<()>; RING_SLOTS],
    items: Holds<T>,
}

impl<T: ThinPtr> Ring<T> {
    #[inline]
    fn read(&self, position: usize) -> *mut () {
        // Ordering: Relaxed, since `pushed` and `taken` order all accesses to slots.
        self.slots[position % RING_SLOTS].load(Relaxed)
    }

    #[inline]
    fn write(&self, position: usize, word: *mut ()) {
        // Ordering: as in `read`.
        self.slots[position % RING_SLOTS].store(word, Relaxed);
    }

    #[inline]
    fn taken(&self) -> Taken {
        // Ordering: Acquire pairs with `claim`. The owner needs it before it reuses a slot that a
        // thief was copying; a thief needs it so that `pushed` cannot seem to lag behind.
        Taken(self.taken.load(Acquire))
    }

    /// `taken`, and a length that is exact or too high.
    #[inline]
    fn observe(&self) -> (Taken, u64) {
        let taken = self.taken();
        // Ordering: Acquire pairs with `publish`; without it, slots and items could be stale.
        (taken, Pushed(self.pushed.load(Acquire)).minus(taken))
    }

    /// Takes items by moving `taken` on, or returns its present value.
    #[inline]
    fn claim(&self, seen: Taken, next: Taken) -> Result<(), Taken> {
        // Ordering: Release keeps a thief's copying before the owner's reuse of the slots, and
        // passes on the `pushed` that the claim rests on. A failure's Acquire is as in `taken`.
        // Success needs none: `seen` was acquired or written by this thread, and does not recur.
        self.taken.compare_exchange(seen.0, next.0, Release, Acquire).map(drop).map_err(Taken)
    }

    /// The `count` items from `head` on.
    ///
    /// # Safety
    ///
    /// The caller must own those items, and no slot may be written while the iterator lives.
    unsafe fn items(&self, head: usize, count: usize) -> impl Iterator<Item = T> {
        // SAFETY: the caller owns these words, and each is visited once.
        (0..count).map(move |i| unsafe { from_word(self.read(head.wrapping_add(i))) })
    }
}

impl<T: ThinPtr> Drop for Ring<T> {
    fn drop(&mut self) {
        let (taken, len) = self.observe();
        // SAFETY: both handles are gone, so the length is exact and nobody else claims the items.
        let left = unsafe { self.items(taken.head(), len as usize) };
        // A vector goes on to drop the other items if one destructor panics.
        drop(left.collect::<Vec<T>>());
    }
}

/// The owner's handle of a ring.
pub struct RingOwner<T: ThinPtr, const LIFO: bool> {
    ring: Arc<Ring<T>>,
    /// The ring's `pushed`, exactly.
    pushed: Pushed,
    /// The ring's `taken`, as last seen.
    taken: Taken,
    /// The position of the next push.
    tail: usize,
}

impl<T: ThinPtr, const LIFO: bool> RingOwner<T, LIFO> {
    /// The length, but for steals that the owner has not yet noticed.
    #[inline]
    fn known_len(&self) -> usize {
        self.pushed.minus(self.taken) as usize
    }

    /// How many of `wanted` slots after the tail are free.
    #[inline]
    fn room_for(&mut self, wanted: usize) -> usize {
        if self.known_len() + wanted <= RING_SLOTS {
            return wanted;
        }
        self.taken = self.ring.taken();
        wanted.min(RING_SLOTS - self.known_len())
    }

    /// Queues the `count` words that were written after the tail.
    #[inline]
    fn publish(&mut self, count: usize) {
        self.tail = self.tail.wrapping_add(count);
        self.pushed = self.pushed.plus(count);
        // Ordering: Release hands the slots and the items' contents to `observe`.
        self.ring.pushed.store(self.pushed.0, Release);
    }

    /// Applies `step` to `taken`, given the length. Returns both as they were just before, or
    /// `None` if the ring is empty.
    #[inline]
    fn claim(&mut self, step: impl Fn(Taken, usize) -> Taken) -> Option<(Taken, usize)> {
        loop {
            let (seen, len) = (self.taken, self.known_len());
            if len == 0 {
                return None;
            }
            let next = step(seen, len);
            match self.ring.claim(seen, next) {
                Ok(()) => {
                    self.taken = next;
                    return Some((seen, len));
                }
                Err(present) => self.taken = present,
            }
        }
    }
}

impl<T: ThinPtr, const LIFO: bool> Owner<T> for RingOwner<T, LIFO> {
    #[inline]
    fn push(&mut self, item: T) -> Result<(), T> {
        if self.room_for(1) == 0 {
            return Err(item);
        }
        self.ring.write(self.tail, into_word(item));
        self.publish(1);
        Ok(())
    }

    #[inline]
    fn pop(&mut self) -> Option<T> {
        if LIFO { self.pop_newest() } else { self.pop_oldest() }
    }

    #[inline]
    fn pop_newest(&mut self) -> Option<T> {
        self.claim(|taken, _| taken.plus_newest())?;
        self.tail = self.tail.wrapping_sub(1);
        // SAFETY: the claim won this item (rule 2), and only we write its slot (rule 1).
        Some(unsafe { from_word(self.ring.read(self.tail)) })
    }

    #[inline]
    fn pop_oldest(&mut self) -> Option<T> {
        let (seen, _) = self.claim(|taken, _| taken.plus_oldest(1))?;
        // SAFETY: the claim won this item (rule 2), and only we write its slot (rule 1).
        Some(unsafe { from_word(self.ring.read(seen.head())) })
    }

    fn shed_half(&mut self, overflow: &mut Vec<T>) {
        if let Some((seen, len)) = self.claim(|taken, len| taken.plus_oldest(len.div_ceil(2))) {
            // SAFETY: the claim won these items (rule 2), and only we write their slots (rule 1).
            overflow.extend(unsafe { self.ring.items(seen.head(), len.div_ceil(2)) });
        }
    }

    #[inline]
    fn len(&self) -> usize {
        self.pushed.minus(self.ring.taken()) as usize
    }
}

impl<T: ThinPtr, const LIFO: bool> fmt::Debug for RingOwner<T, LIFO> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RingOwner").field("len", &self.len()).finish()
    }
}

/// The thieves' handle of a ring.
pub struct RingStealer<T: ThinPtr, const LIFO: bool> {
    ring: Arc<Ring<T>>,
}

impl<T: ThinPtr, const LIFO: bool> Stealer<T> for RingStealer<T, LIFO> {
    type Owner = RingOwner<T, LIFO>;

    #[inline]
    fn steal_half(&self, thief: &mut Self::Owner) -> Steal<T> {
        let victim = &*self.ring;
        let (seen, len) = victim.observe();
        if len == 0 {
            return Steal::Empty;
        }
        if len > RING_SLOTS as u64 {
            // `seen` is already out of date.
            return Steal::Retry;
        }

        // The copies go to free slots and stay unpublished until the claim, so this is right even
        // if the thief owns the victim.
        let queued = thief.room_for((len as usize).div_ceil(2) - 1);
        let (head, loot, tail) = (seen.head(), &*thief.ring, thief.tail);
        for i in 0..queued {
            loot.write(tail.wrapping_add(i), victim.read(head.wrapping_add(i)));
        }
        let newest = victim.read(head.wrapping_add(queued));

        let count = queued + 1;
        if victim.claim(seen, seen.plus_oldest(count)).is_err() {
            return stand_back();
        }
        if queued > 0 {
            thief.publish(queued);
        }
        // SAFETY: the claim won the items, and shows that the copies are good (rule 3).
        Steal::Taken { item: unsafe { from_word(newest) }, count }
    }

    #[inline]
    fn len(&self) -> usize {
        self.ring.observe().1.min(RING_SLOTS as u64) as usize
    }
}

/// Follows a lost race. The winner is probably an owner in a run of pops, and each new try would
/// take the line of `taken` from it, only to lose again.
#[cold]
fn stand_back<T>() -> Steal<T> {
    (0..SPINS_AFTER_LOST_STEAL).for_each(|_| hint::spin_loop());
    Steal::Retry
}

impl<T: ThinPtr, const LIFO: bool> fmt::Debug for RingStealer<T, LIFO> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RingStealer").field("len", &self.len()).finish()
    }
}

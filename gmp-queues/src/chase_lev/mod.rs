//! The growable deque of Chase and Lev.
//!
//! The items are at the positions from `top` up to `bottom`. Positions are wrapping 64-bit counts
//! and `top` only rises, so a thief never sees the same `top` twice, however long it sleeps.
//!
//! 1. Only the owner writes `bottom`, the slots and the buffer pointer. It never writes to a
//!    buffer that it has replaced.
//! 2. The item at `top` belongs to whoever moves `top` past it by compare-and-swap.
//! 3. The owner takes any other newest item just by lowering `bottom`. It then fences and reads
//!    `top`, while a thief reads or writes `top`, fences and reads `bottom`. One of them must see
//!    the other, so they can only meet at the last item, where rule 2 decides.
//! 4. Rule 3 covers one position, so a thief repeats it for each item. If it claimed several at
//!    once, the owner might have popped some of them without touching `top`.
//! 5. A thief reads the buffer pointer after `bottom`, each time, so that the buffer is new enough
//!    to hold the item. It reads the slot before its claim, and discards the word if that fails.

mod buffer;
mod reclaim;
#[cfg(all(test, not(gmp_loom)))]
mod tests;

use std::fmt;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;

use crossbeam_utils::CachePadded;
use gmp_core::{Discipline, Owner, RunQueue, Steal, Stealer};

use self::buffer::Buffer;
use self::reclaim::Reclaim;
pub use self::reclaim::flush_deferred;
use crate::sync::{Acquire, AtomicPtr, AtomicU64, MIN_BUFFER_SLOTS, Release, SeqCst, fence};
use crate::thin_ptr::{Holds, ThinPtr, from_word, into_word};

/// Positions start just short of wrapping, so that every test crosses that edge.
const START: u64 = (MIN_BUFFER_SLOTS as u64 / 2).wrapping_neg();

/// The Chase-Lev deque: its owner takes the newest item, and it is never full.
///
/// The buffer starts at 256 slots, doubles when it is full, and shrinks when the owner finds it
/// no more than a quarter full. Replaced buffers are freed through crossbeam-epoch; see
/// [`flush_deferred`]. A push needs no locked instruction and a pop needs one fence, but a thief
/// pays a fence and a compare-and-swap for each item.
#[derive(Clone, Copy, Debug, Default)]
pub struct ChaseLev;

/// [`ChaseLev`] as it ships. Under loom, `ChaseLev` itself keeps its buffers until it is dropped.
#[cfg(gmp_loom)]
#[derive(Clone, Copy, Debug, Default)]
pub struct ChaseLevWithEpoch;

#[cfg(gmp_loom)]
impl ChaseLevWithEpoch {
    /// How many replaced buffers have not been freed yet.
    pub fn buffers_waiting() -> usize {
        reclaim::waiting()
    }
}

macro_rules! backend {
    ($name:ty, $reclaim:ty) => {
        impl<T: ThinPtr> RunQueue<T> for $name {
            const NAME: &'static str = "chase-lev";
            const DISCIPLINE: Discipline = Discipline::Lifo;

            type Owner = DequeOwner<T, $reclaim>;
            type Stealer = DequeStealer<T, $reclaim>;

            fn queue() -> (Self::Owner, Self::Stealer) {
                deque()
            }
        }
    };
}

#[cfg(not(gmp_loom))]
backend!(ChaseLev, reclaim::Epoch);
#[cfg(gmp_loom)]
backend!(ChaseLev, reclaim::KeepUntilDrop);
#[cfg(gmp_loom)]
backend!(ChaseLevWithEpoch, reclaim::Epoch);

fn deque<T: ThinPtr, R: Reclaim>() -> (DequeOwner<T, R>, DequeStealer<T, R>) {
    let buffer = NonNull::from(Box::leak(Buffer::new(MIN_BUFFER_SLOTS)));
    let deque = Arc::new(Deque {
        ends: CachePadded::new(Ends { top: AtomicU64::new(START), bottom: AtomicU64::new(START) }),
        buffer: AtomicPtr::new(buffer.as_ptr()),
        reclaim: R::default(),
        items: PhantomData,
    });
    let stealer = DequeStealer { deque: Arc::clone(&deque) };
    (DequeOwner { deque, buffer, top: START, bottom: START, shrink_below: 0 }, stealer)
}

/// How many items lie between two positions. A pop may leave `bottom` below `top` for a moment.
#[inline]
fn span(top: u64, bottom: u64) -> usize {
    bottom.wrapping_sub(top).cast_signed().max(0) as usize
}

/// They share a cache line, since a pop and a steal each write one and read the other.
struct Ends {
    top: AtomicU64,
    bottom: AtomicU64,
}

struct Deque<T: ThinPtr, R> {
    ends: CachePadded<Ends>,
    /// A leaked box.
    buffer: AtomicPtr<Buffer>,
    reclaim: R,
    items: Holds<T>,
}

impl<T: ThinPtr, R> Deque<T, R> {
    #[inline]
    fn top(&self) -> u64 {
        // Ordering: Acquire pairs with `claim`. The owner needs it before it reuses a slot that a
        // thief was reading; a thief needs it to see the pops that came before the owner's claim.
        self.ends.top.load(Acquire)
    }

    #[inline]
    fn bottom(&self) -> u64 {
        // Ordering: Acquire pairs with `set_bottom`; without it, the buffer pointer, the slots and
        // the items could be stale.
        self.ends.bottom.load(Acquire)
    }

    #[inline]
    fn buffer(&self) -> *mut Buffer {
        // Ordering: Acquire pairs with `resize`; without it, a new buffer could seem unfilled.
        self.buffer.load(Acquire)
    }

    /// Takes `count` items by moving `top` on, or returns its present value.
    #[inline]
    fn claim(&self, top: u64, count: usize) -> Result<u64, u64> {
        let next = top.wrapping_add(count as u64);
        // Ordering: Release and a failure's Acquire serve `top`, and the fences of rule 3 do the
        // rest. Success needs no Acquire: this thread acquired or wrote `top`, which only rises.
        self.ends.top.compare_exchange(top, next, Release, Acquire).map(|_| next)
    }
}

impl<T: ThinPtr, R> Drop for Deque<T, R> {
    fn drop(&mut self) {
        // SAFETY: both handles are gone, and the current buffer was never retired.
        let buffer = unsafe { Box::from_raw(self.buffer()) };
        let top = self.top();
        // SAFETY: nobody else can claim the items that are left.
        let left = unsafe { items(&buffer, top, span(top, self.bottom())) };
        // A vector goes on to drop the other items if one destructor panics.
        drop(left.collect::<Vec<T>>());
    }
}

/// The `count` items from `top` on.
///
/// # Safety
///
/// The caller must own those items, and no slot may be written while the iterator lives.
unsafe fn items<T: ThinPtr>(buffer: &Buffer, top: u64, count: usize) -> impl Iterator<Item = T> {
    // SAFETY: the caller owns these words, and each is visited once.
    (0..count as u64).map(move |i| unsafe { from_word(buffer.read(top.wrapping_add(i))) })
}

/// The owner's handle of a Chase-Lev deque.
pub struct DequeOwner<T: ThinPtr, R> {
    deque: Arc<Deque<T, R>>,
    /// The deque's buffer, exactly.
    buffer: NonNull<Buffer>,
    /// The deque's `top`, as last seen.
    top: u64,
    /// The deque's `bottom`, exactly.
    bottom: u64,
    /// A length below this makes the buffer shrink.
    shrink_below: usize,
}

// SAFETY: `buffer` points to atomics that `deque` keeps alive, and the other fields are `Send`.
unsafe impl<T: ThinPtr, R: Reclaim> Send for DequeOwner<T, R> {}

impl<T: ThinPtr, R: Reclaim> DequeOwner<T, R> {
    #[inline]
    fn buffer(&self) -> &Buffer {
        // SAFETY: only `resize` retires the buffer, and that needs `&mut self`.
        unsafe { self.buffer.as_ref() }
    }

    /// The length, but for steals that the owner has not yet noticed.
    #[inline]
    fn known_len(&self) -> usize {
        self.bottom.wrapping_sub(self.top) as usize
    }

    #[inline]
    fn set_bottom(&mut self, bottom: u64) {
        self.bottom = bottom;
        // Ordering: Release hands the items below it to thieves. A pop needs that as much as a
        // push does, since a thief may learn of those items from the pop's store alone.
        self.deque.ends.bottom.store(bottom, Release);
    }

    #[inline]
    fn push_word(&mut self, word: *mut ()) {
        if self.known_len() == self.buffer().capacity() {
            self.make_room();
        }
        self.buffer().write(self.bottom, word);
        self.set_bottom(self.bottom.wrapping_add(1));
    }

    #[cold]
    fn make_room(&mut self) {
        self.top = self.deque.top();
        if self.known_len() == self.buffer().capacity() {
            self.resize();
        }
    }

    #[inline]
    fn shrink_if_sparse(&mut self) {
        if self.known_len() < self.shrink_below {
            self.resize();
        }
    }

    /// Moves the items to a buffer that they fill by half at most.
    #[cold]
    fn resize(&mut self) {
        let len = self.known_len();
        let capacity = (2 * len).next_power_of_two().max(MIN_BUFFER_SLOTS);
        let new = Buffer::new(capacity);
        for position in (0..len as u64).map(|i| self.top.wrapping_add(i)) {
            new.write(position, self.buffer().read(position));
        }
        self.shrink_below = if capacity > MIN_BUFFER_SLOTS { capacity / 4 + 1 } else { 0 };

        let old = std::mem::replace(&mut self.buffer, NonNull::from(Box::leak(new)));
        // Ordering: Release hands the copied slots to `Deque::buffer`.
        self.deque.buffer.store(self.buffer.as_ptr(), Release);
        // SAFETY: `old` is a leaked box, and both pointers to it have just been replaced.
        unsafe { self.deque.reclaim.retire(old) };
    }

    #[inline]
    fn take_newest(&mut self) -> Option<T> {
        if self.known_len() == 0 {
            return None;
        }
        let end = self.bottom;
        let newest = end.wrapping_sub(1);
        self.set_bottom(newest);
        // Ordering: the owner's fence of rule 3. Without it, a thief could take the same item.
        fence(SeqCst);
        self.top = self.deque.top();

        if span(self.top, newest) == 0 {
            // It is the last item, or gone already. Either way the deque ends up empty.
            let won = self.top == newest && self.deque.claim(newest, 1).is_ok();
            self.top = end;
            self.set_bottom(end);
            if !won {
                return None;
            }
        }
        // SAFETY: the item is ours by rule 2 or 3, and only we write its slot (rule 1).
        Some(unsafe { from_word(self.buffer().read(newest)) })
    }

    /// Claims as many of the oldest items as `count` says, given the length. Returns their first
    /// position and their number. No pop can run meanwhile, so rule 4 does not bind the owner.
    #[inline]
    fn claim_oldest(&mut self, count: impl Fn(usize) -> usize) -> Option<(u64, usize)> {
        while self.known_len() > 0 {
            let (top, count) = (self.top, count(self.known_len()));
            match self.deque.claim(top, count) {
                Ok(next) => {
                    self.top = next;
                    return Some((top, count));
                }
                Err(present) => self.top = present,
            }
        }
        None
    }
}

impl<T: ThinPtr, R: Reclaim> Owner<T> for DequeOwner<T, R> {
    #[inline]
    fn push(&mut self, item: T) -> Result<(), T> {
        self.push_word(into_word(item));
        Ok(())
    }

    #[inline]
    fn pop(&mut self) -> Option<T> {
        let item = self.take_newest();
        self.shrink_if_sparse();
        item
    }

    #[inline]
    fn pop_oldest(&mut self) -> Option<T> {
        let claimed = self.claim_oldest(|_| 1);
        // SAFETY: the claim won this item (rule 2), and only we write its slot (rule 1).
        let item = claimed.map(|(top, _)| unsafe { from_word(self.buffer().read(top)) });
        self.shrink_if_sparse();
        item
    }

    fn shed_half(&mut self, overflow: &mut Vec<T>) {
        if let Some((top, count)) = self.claim_oldest(|len| len.div_ceil(2)) {
            // SAFETY: the claim won these items (rule 2), and only we write their slots (rule 1).
            overflow.extend(unsafe { items::<T>(self.buffer(), top, count) });
        }
        self.shrink_if_sparse();
    }

    #[inline]
    fn len(&self) -> usize {
        span(self.deque.top(), self.bottom)
    }
}

impl<T: ThinPtr, R: Reclaim> fmt::Debug for DequeOwner<T, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DequeOwner").field("len", &self.len()).finish()
    }
}

/// The thieves' handle of a Chase-Lev deque.
pub struct DequeStealer<T: ThinPtr, R> {
    deque: Arc<Deque<T, R>>,
}

impl<T: ThinPtr, R: Reclaim> DequeStealer<T, R> {
    /// Claims the word at `top`, unless another thread gets there first.
    #[inline]
    fn steal_one(&self, top: u64, _guard: &R::Guard) -> Option<*mut ()> {
        // Ordering: the thief's fence of rule 3. Without it, `bottom` could predate a pop that
        // took this item.
        fence(SeqCst);
        if span(top, self.deque.bottom()) == 0 {
            return None;
        }
        // SAFETY: the guard predates the load, so the buffer lives even if it is retired now.
        let word = unsafe { &*self.deque.buffer() }.read(top);
        self.deque.claim(top, 1).ok().map(|_| word)
    }
}

impl<T: ThinPtr, R: Reclaim> Stealer<T> for DequeStealer<T, R> {
    type Owner = DequeOwner<T, R>;

    #[inline]
    fn steal_half(&self, thief: &mut Self::Owner) -> Steal<T> {
        let top = self.deque.top();
        let wanted = span(top, self.deque.bottom()).div_ceil(2);
        if wanted == 0 {
            return Steal::Empty;
        }

        let guard = self.deque.reclaim.protect();
        let Some(mut newest) = self.steal_one(top, &guard) else { return Steal::Retry };
        let mut count = 1;
        while count < wanted {
            let Some(word) = self.steal_one(top.wrapping_add(count as u64), &guard) else { break };
            thief.push_word(std::mem::replace(&mut newest, word));
            count += 1;
        }
        // SAFETY: `steal_one` won this word (rule 2), and it was not pushed.
        Steal::Taken { item: unsafe { from_word(newest) }, count }
    }

    #[inline]
    fn len(&self) -> usize {
        // `top` is read first: an old `top` can only overstate the length.
        span(self.deque.top(), self.deque.bottom())
    }
}

impl<T: ThinPtr, R: Reclaim> fmt::Debug for DequeStealer<T, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DequeStealer").field("len", &self.len()).finish()
    }
}

//! A thread's free cells. Go: `mcache`.
//!
//! It belongs to the M and not to the P, so freeing a cell from a waker's or handle's destructor
//! needs no entry to the scheduler. A cell that is freed on another thread finds its way back
//! through the pool, a batch at a time.

use super::id::IdCache;
use super::memory::{CLASSES, CellPtr, Class};
use super::{GPool, Id, Schedule};
use crate::context::{SlotGuard, ThreadContext};
use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::Arc;

pub(crate) struct CellCache {
    pool: NonNull<GPool>,
    /// A list is taken out while it is used, so an allocator that spawns finds it merely empty.
    lists: [Cell<Vec<CellPtr>>; CLASSES],
    ids: IdCache,
    scheduler: Arc<dyn Schedule>,
}

// SAFETY: its cells are free, so they are plain memory of a pool that any thread may use. A thread's context
// refers to it only while a guard borrows it.
unsafe impl Send for CellCache {}

impl CellCache {
    pub fn new(scheduler: Arc<dyn Schedule>) -> Self {
        let (pool, ids) = (scheduler.pool().address(), IdCache::default());
        Self { pool, lists: [const { Cell::new(Vec::new()) }; CLASSES], ids, scheduler }
    }

    /// Makes this the thread's cache until the guard is dropped.
    pub fn enter<'a>(&'a self, context: &'a ThreadContext) -> SlotGuard<'a> {
        context.cell_cache.enter(self)
    }

    /// The cache of the runtime that this thread works for. That runtime is allocated.
    ///
    /// # Safety
    /// The result is not used after the thread has stopped working for it.
    #[inline]
    pub(super) unsafe fn of(context: &ThreadContext) -> Option<&Self> {
        // SAFETY: only `enter` fills the slot.
        unsafe { context.cell_cache.get() }
    }

    #[inline]
    pub(super) fn pool(&self) -> NonNull<GPool> {
        self.pool
    }

    #[inline]
    pub(super) fn serves(&self, pool: NonNull<GPool>) -> bool {
        self.pool == pool
    }

    /// `pool` is the one that this serves.
    #[inline]
    pub(super) fn take_id(&self, pool: &GPool) -> Id {
        self.ids.take(&pool.ids)
    }

    #[inline]
    pub(super) fn take(&self, class: Class) -> CellPtr {
        // SAFETY: the cache is not `Sync`, and `pop` calls nothing that could reach the list.
        let cached = unsafe { &mut *self.lists[class.index()].as_ptr() }.pop();
        cached.unwrap_or_else(|| self.refill(class))
    }

    /// # Safety
    /// `cell` is a free cell of this class from this cache's pool, and the caller gives it up.
    #[inline]
    pub(super) unsafe fn put(&self, class: Class, cell: CellPtr) {
        // SAFETY: as in `take`; with room to spare, `push` does not allocate.
        let list = unsafe { &mut *self.lists[class.index()].as_ptr() };
        if list.len() < list.capacity() { list.push(cell) } else { self.spill(class, cell) }
    }

    #[cold]
    fn refill(&self, class: Class) -> CellPtr {
        self.with_list(class, |list| {
            self.scheduler.pool().take(class, class.batch(), |cell| list.push(cell));
            // The pool gives rising addresses, which suit the prefetcher.
            list.reverse();
            list.pop().expect("the pool gives what it is asked for")
        })
    }

    #[cold]
    fn spill(&self, class: Class, cell: CellPtr) {
        self.with_list(class, |list| {
            self.give_back(list, list.len() / 2);
            list.push(cell);
        });
    }

    fn with_list<R>(&self, class: Class, f: impl FnOnce(&mut Vec<CellPtr>) -> R) -> R {
        let mut list = self.lists[class.index()].take();
        list.reserve_exact((2 * class.batch()).saturating_sub(list.len()));
        let result = f(&mut list);
        self.give_back(&mut self.lists[class.index()].replace(list), usize::MAX);
        result
    }

    /// Gives the oldest `count` cells of `list` to the pool.
    fn give_back(&self, list: &mut Vec<CellPtr>, count: usize) {
        let count = count.min(list.len());
        if count > 0 {
            // SAFETY: the lists hold only free cells of this pool, and these leave the list.
            drop(unsafe { self.scheduler.pool().put_all(&list[..count]) });
            list.drain(..count);
        }
    }
}

impl Drop for CellCache {
    fn drop(&mut self) {
        self.lists.iter().for_each(|list| self.give_back(&mut list.take(), usize::MAX));
    }
}

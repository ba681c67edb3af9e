//! A thread's free cells. Go: `mcache`.
//!
//! It belongs to the M and not to the P, so freeing a cell from a waker's or handle's destructor
//! needs no entry to the scheduler. A cell that is freed on another thread finds its way back
//! through the home's pool, a batch at a time.

use super::pool::{CLASSES, Class, Memory};
use super::{Home, Schedule};
use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::Arc;

pub(crate) struct CellCache {
    home: NonNull<Home>,
    /// A list is taken out while it is used, so an allocator that spawns finds it merely empty.
    lists: [Cell<Vec<Memory>>; CLASSES],
    scheduler: Arc<dyn Schedule>,
}

impl CellCache {
    pub fn new(scheduler: Arc<dyn Schedule>) -> Self {
        Self { home: scheduler.home().address(), lists: Default::default(), scheduler }
    }

    #[inline]
    pub(super) fn home(&self) -> NonNull<Home> {
        self.home
    }

    #[inline]
    pub(super) fn serves(&self, home: NonNull<Home>) -> bool {
        self.home == home
    }

    #[inline]
    pub(super) fn take(&self, class: Class) -> Memory {
        // SAFETY: the cache is not `Sync`, and `pop` calls nothing that could reach the list.
        let cached = unsafe { &mut *self.lists[class.index()].as_ptr() }.pop();
        cached.unwrap_or_else(|| self.refill(class))
    }

    /// # Safety
    /// `cell` is a free cell of this class from this cache's home, and the caller gives it up.
    #[inline]
    pub(super) unsafe fn put(&self, class: Class, cell: Memory) {
        // SAFETY: as in `take`; with room to spare, `push` does not allocate.
        let list = unsafe { &mut *self.lists[class.index()].as_ptr() };
        if list.len() < list.capacity() { list.push(cell) } else { self.spill(class, cell) }
    }

    #[cold]
    fn refill(&self, class: Class) -> Memory {
        self.with_list(class, |list| {
            self.scheduler.home().take(class, class.batch(), |cell| list.push(cell));
            // The pool gives rising addresses, which suit the prefetcher.
            list.reverse();
            list.pop().expect("the pool gives what it is asked for")
        })
    }

    #[cold]
    fn spill(&self, class: Class, cell: Memory) {
        self.with_list(class, |list| {
            self.give_back(list, list.len() / 2);
            list.push(cell);
        });
    }

    fn with_list<R>(&self, class: Class, f: impl FnOnce(&mut Vec<Memory>) -> R) -> R {
        let mut list = self.lists[class.index()].take();
        list.reserve_exact((2 * class.batch()).saturating_sub(list.len()));
        let result = f(&mut list);
        self.give_back(&mut self.lists[class.index()].replace(list), usize::MAX);
        result
    }

    /// Gives the oldest `count` cells of `list` to the pool.
    fn give_back(&self, list: &mut Vec<Memory>, count: usize) {
        let count = count.min(list.len());
        if count > 0 {
            // SAFETY: the lists hold only free cells of this home, and these leave the list.
            drop(unsafe { self.scheduler.home().put_all(&list[..count]) });
            list.drain(..count);
        }
    }

    /// Empties the cache, so that a thread that will be idle for long pins no memory.
    pub fn flush(&self) {
        self.lists.iter().for_each(|list| self.give_back(&mut list.take(), usize::MAX));
    }
}

impl Drop for CellCache {
    fn drop(&mut self) {
        self.flush();
    }
}

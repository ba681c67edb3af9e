//! A runtime's Gs: it lends their cells, lists the live ones, and knows who queues them.
//! Go: `gfput` and `allgs`.

use super::cell::{Prefix, RawG};
use super::memory::{CellMemory, CellPtr, Class, Cursor, Shape, VISIT};
use super::names::Names;
use super::state::{NextAction, RunState, WaitState};
use super::{CellCache, GAddress, Id, IdSource, JoinError, Label, Runnable, Site};
use crate::context::ThreadContext;
use crate::util::lock::Lock;
use gmp_core::Cause;
use std::any::Any;
use std::mem;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::{Arc, Weak};

/// The runtime, as its Gs see it.
pub(crate) trait Schedule: Any + Send + Sync {
    /// The pool, which is a field of the runtime.
    fn pool(&self) -> &GPool;

    /// Queues a G that has been woken. Any thread may call this, with its own context.
    fn schedule(&self, g: Runnable, cause: Cause, context: &ThreadContext);

    /// Asks for free cells and stacks to be trimmed at intervals, for as long as that is wanted.
    fn request_trim(&self);

    /// Says that a G's panic is about to be dropped, and that nobody has joined it.
    fn note_unjoined_panic(&self, _error: &JoinError, _site: Site) {}
}

pub(crate) struct GPool {
    scheduler: Weak<dyn Schedule>,
    scheduler_ptr: SchedulerPtr,
    cells: Lock<Cells>,
    pub(super) names: Names,
    pub(super) ids: IdSource,
}

/// Where `scheduler` points, which would take each wake ten instructions to work out.
struct SchedulerPtr(*const dyn Schedule);

// SAFETY: it stands for a shared reference, and a `Schedule` is `Sync`.
unsafe impl Send for SchedulerPtr {}
// SAFETY: as above.
unsafe impl Sync for SchedulerPtr {}

#[derive(Default)]
struct Cells {
    memory: CellMemory,
    /// One reference for all lent cells (rule 7), so that no G touches the runtime's count.
    keep_alive: Option<Arc<dyn Schedule>>,
    trim_requested: bool,
}

/// What was found in one live G.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GSnapshot {
    pub address: GAddress,
    pub id: Id,
    pub label: Label,
    pub run_state: RunState,
    pub wait: WaitState,
}

impl GSnapshot {
    fn of(prefix: &Prefix) -> Option<Self> {
        let run_state = prefix.state.run_state()?;
        let address = GAddress::of(NonNull::from(prefix));
        let (id, label, wait) = (prefix.id(), prefix.label.get(), prefix.state.wait_state());
        Some(Self { address, id, label, run_state, wait })
    }
}

impl GPool {
    pub fn new(scheduler: Weak<dyn Schedule>, ids: IdSource) -> Self {
        let scheduler_ptr = SchedulerPtr(scheduler.as_ptr());
        Self { scheduler, scheduler_ptr, cells: Lock::default(), names: Names::default(), ids }
    }

    pub fn new_cache(&self) -> CellCache {
        CellCache::new(self.scheduler.upgrade().expect("a runtime that spawns is alive"))
    }

    /// The pointer that cells keep.
    pub(super) fn address(&self) -> NonNull<Self> {
        NonNull::from(self)
    }

    #[inline]
    pub(super) fn scheduler(&self) -> &(dyn Schedule + 'static) {
        // SAFETY: the pool is a field of the runtime, so that is alive while this is borrowed.
        unsafe { &*self.scheduler_ptr.0 }
    }

    fn lend<R>(&self, f: impl FnOnce(&mut CellMemory) -> R) -> R {
        let mut cells = self.cells.lock();
        if cells.keep_alive.is_none() {
            cells.keep_alive = self.scheduler.upgrade();
        }
        f(&mut cells.memory)
    }

    /// Returns the cells' reference to the runtime if the last cell came back. Dropping that may free this pool.
    fn receive(&self, f: impl FnOnce(&mut CellMemory)) -> Option<Arc<dyn Schedule>> {
        let mut cells = self.cells.lock();
        f(&mut cells.memory);
        if cells.memory.has_surplus() && !mem::replace(&mut cells.trim_requested, true) {
            self.scheduler().request_trim();
        }
        if cells.memory.lent() == 0 { cells.keep_alive.take() } else { None }
    }

    pub(super) fn take(&self, class: Class, count: usize, receive: impl FnMut(CellPtr)) {
        self.lend(|memory| memory.take(class, count, receive));
    }

    pub(super) fn take_one(&self, shape: Shape) -> CellPtr {
        match shape {
            Shape::Large(layout) => self.lend(|memory| memory.take_large(layout)),
            Shape::Pooled(class) => {
                let mut taken = None;
                self.take(class, 1, |cell| taken = Some(cell));
                taken.expect("the pool gives what it is asked for")
            }
        }
    }

    /// # Safety
    /// These are free pooled cells of this pool, and are not used again.
    pub(super) unsafe fn put_all(&self, cells: &[CellPtr]) -> Option<Arc<dyn Schedule>> {
        // SAFETY: as the caller promises.
        self.receive(|memory| unsafe { memory.put(cells) })
    }

    /// Takes one cell back, from a thread that may have no other hold on the pool.
    ///
    /// # Safety
    /// `cell` is a free cell of this shape from `pool`, and is not used again.
    #[inline(never)]
    pub(super) unsafe fn give_back(pool: NonNull<Self>, shape: &Shape, cell: CellPtr) {
        // SAFETY: the cell keeps the pool allocated until it is back. Another thread could then
        // free the pool while we are still unlocking it, so we take a reference of our own.
        unsafe {
            let _scheduler = pool.as_ref().scheduler.upgrade();
            drop(pool.as_ref().receive(|memory| match shape {
                Shape::Pooled(_) => memory.put(&[cell]),
                Shape::Large(_) => memory.put_large(cell),
            }));
        }
    }

    pub fn wants_trim(&self) -> bool {
        self.cells.lock().trim_requested
    }

    /// The numbers to pass to `trim`.
    pub fn chunks(&self) -> Range<usize> {
        self.cells.lock().memory.chunks()
    }

    /// Gives back the free memory of a chunk that has been unused since it was last trimmed.
    pub fn trim(&self, chunk: usize) {
        let mut cells = self.cells.lock();
        let _unmapped_after_unlocking = cells.memory.trim(chunk);
        cells.trim_requested = cells.memory.has_surplus();
        drop(cells);
    }

    /// The name of a live G. It takes a lock, so ask the G's label first whether it has one.
    pub fn name_of(&self, g: GAddress) -> Option<Arc<str>> {
        self.names.get(g)
    }

    /// Shows `visit` the live Gs in batches, with no lock held. One that starts or ends meanwhile
    /// may be missed.
    pub fn scan(&self, visit: impl FnMut(&[GSnapshot])) {
        self.sweep(|_, _| {}, visit);
    }

    /// The same, but each live cell first goes to `touch`, under the lock.
    fn sweep(&self, mut touch: impl FnMut(CellPtr, &Prefix), mut visit: impl FnMut(&[GSnapshot])) {
        let (mut batch, mut cursor) = (Vec::with_capacity(VISIT), Some(Cursor::Chunk(0)));
        while let Some(from) = cursor {
            let read = |cell: CellPtr| {
                // SAFETY: the lock keeps the memory mapped, and a prefix is always atomic (rule 6).
                let prefix = unsafe { cell.as_ref() };
                batch.extend(GSnapshot::of(prefix).inspect(|_| touch(cell, prefix)));
            };
            cursor = self.cells.lock().memory.visit_some(from, read);
            visit(&batch);
            batch.clear();
        }
    }

    /// No fewer than the live Gs. It takes no scan.
    pub fn lent(&self) -> usize {
        self.cells.lock().memory.lent()
    }

    /// All the memory in which cells may be, with the size of the cells in each piece.
    pub fn regions(&self) -> Vec<(Range<usize>, usize)> {
        self.cells.lock().memory.regions()
    }

    /// Whichever G is live at that address now.
    pub fn find(&self, g: GAddress) -> Option<GSnapshot> {
        let cells = self.cells.lock();
        // SAFETY: as in `sweep`.
        GSnapshot::of(unsafe { cells.memory.find(g.0)?.as_ref() })
    }

    /// Aborts every live G. It lists them, and returns those that it falls to the caller to queue.
    pub fn abort_all(&self) -> (Vec<GSnapshot>, Vec<Runnable>) {
        let (mut live, mut woken) = (Vec::new(), Vec::new());
        let abort = |cell: CellPtr, prefix: &Prefix| {
            if !prefix.state.is_aborted() && prefix.state.abort() == NextAction::Schedule {
                // SAFETY: we made the G queued (rule 2).
                woken.push(unsafe { Runnable::new(RawG(cell.cast())) });
            }
        };
        self.sweep(abort, |batch| live.extend_from_slice(batch));
        (live, woken)
    }
}

//! What a G knows of its runtime: where its memory is from, and who queues it.

use super::cell::{Prefix, RawG};
use super::names::Names;
use super::pool::{Class, Cursor, Memory, Pool, Shape, VISIT};
use super::state::{Activity, Then};
use super::{GId, Label, Runnable, ThreadState};
use crate::lock::Lock;
use std::mem;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::{Arc, Weak};

/// The scheduler, as its Gs see it.
pub(crate) trait Schedule: Send + Sync {
    /// The home, which is a field of the scheduler.
    fn home(&self) -> &Home;

    /// Queues a G that has been woken. Any thread may call this, with its own state.
    fn schedule(&self, g: Runnable, thread: &ThreadState);

    /// The same, for one that was woken by the end of a G that it joins.
    fn schedule_joiner(&self, g: Runnable, thread: &ThreadState);

    /// Asks for free cells and stacks to be trimmed at intervals, for as long as that is wanted.
    fn request_trim(&self);
}

pub(crate) struct Home {
    scheduler: Weak<dyn Schedule>,
    owner: Owner,
    cells: Lock<Cells>,
    pub(super) names: Names,
}

/// Where `scheduler` points, which would take each wake ten instructions to work out.
struct Owner(*const dyn Schedule);

// SAFETY: it stands for a shared reference, and a `Schedule` is `Sync`.
unsafe impl Send for Owner {}
// SAFETY: as above.
unsafe impl Sync for Owner {}

#[derive(Default)]
struct Cells {
    pool: Pool,
    /// One reference for all lent cells (rule 7), so that no G touches the scheduler's count.
    anchor: Option<Arc<dyn Schedule>>,
    trim_requested: bool,
}

/// What was found in one live G.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sighting {
    pub id: GId,
    pub label: Label,
    pub activity: Activity,
}

impl Sighting {
    fn of(prefix: &Prefix) -> Option<Self> {
        let activity = prefix.state.activity()?;
        Some(Self { id: GId::of(NonNull::from(prefix)), label: prefix.label.get(), activity })
    }
}

impl Home {
    pub fn new(scheduler: Weak<dyn Schedule>) -> Self {
        let owner = Owner(scheduler.as_ptr());
        Self { scheduler, owner, cells: Lock::default(), names: Names::default() }
    }

    /// The pointer that cells keep.
    pub(super) fn address(&self) -> NonNull<Self> {
        NonNull::from(self)
    }

    #[inline]
    pub(super) fn scheduler(&self) -> &(dyn Schedule + 'static) {
        // SAFETY: the home is a field of the scheduler, so that is alive while this is borrowed.
        unsafe { &*self.owner.0 }
    }

    fn lend<R>(&self, f: impl FnOnce(&mut Pool) -> R) -> R {
        let mut cells = self.cells.lock();
        if cells.anchor.is_none() {
            cells.anchor = self.scheduler.upgrade();
        }
        f(&mut cells.pool)
    }

    /// Returns the anchor if the last cell came back. Dropping that may free this home.
    fn receive(&self, f: impl FnOnce(&mut Pool)) -> Option<Arc<dyn Schedule>> {
        let mut cells = self.cells.lock();
        f(&mut cells.pool);
        if cells.pool.has_surplus() && !mem::replace(&mut cells.trim_requested, true) {
            self.scheduler().request_trim();
        }
        if cells.pool.lent() == 0 { cells.anchor.take() } else { None }
    }

    pub(super) fn take(&self, class: Class, count: usize, receive: impl FnMut(Memory)) {
        self.lend(|pool| pool.take(class, count, receive));
    }

    pub(super) fn take_one(&self, shape: Shape) -> Memory {
        match shape {
            Shape::Large(layout) => self.lend(|pool| pool.take_large(layout)),
            Shape::Pooled(class) => {
                let mut taken = None;
                self.take(class, 1, |cell| taken = Some(cell));
                taken.expect("the pool gives what it is asked for")
            }
        }
    }

    /// # Safety
    /// These are free pooled cells of this home, and are not used again.
    pub(super) unsafe fn put_all(&self, cells: &[Memory]) -> Option<Arc<dyn Schedule>> {
        // SAFETY: as the caller promises.
        self.receive(|pool| unsafe { pool.put(cells) })
    }

    /// Takes one cell back, from a thread that may have no other hold on the home.
    ///
    /// # Safety
    /// `cell` is a free cell of this shape from `home`, and is not used again.
    #[inline(never)]
    pub(super) unsafe fn give_back(home: NonNull<Self>, shape: &Shape, cell: Memory) {
        // SAFETY: the cell keeps the home allocated until it is back. Another thread could then
        // free the home while we are still unlocking it, so we take a reference of our own.
        unsafe {
            let _scheduler = home.as_ref().scheduler.upgrade();
            drop(home.as_ref().receive(|pool| match shape {
                Shape::Pooled(_) => pool.put(&[cell]),
                Shape::Large(_) => pool.put_large(cell),
            }));
        }
    }

    pub fn wants_trim(&self) -> bool {
        self.cells.lock().trim_requested
    }

    /// The numbers to pass to `trim`.
    pub fn chunks(&self) -> Range<usize> {
        self.cells.lock().pool.chunks()
    }

    /// Gives back the free memory of a chunk that has been unused since it was last trimmed.
    pub fn trim(&self, chunk: usize) {
        let mut cells = self.cells.lock();
        let _unmapped_after_unlocking = cells.pool.trim(chunk);
        cells.trim_requested = cells.pool.has_surplus();
        drop(cells);
    }

    /// The name of a live G. It takes a lock, so ask the G's label first whether it has one.
    pub fn name_of(&self, g: GId) -> Option<Arc<str>> {
        self.names.get(g)
    }

    /// Shows `visit` the live Gs in batches, with no lock held. One that starts or ends meanwhile
    /// may be missed.
    pub fn scan(&self, visit: impl FnMut(&[Sighting])) {
        self.sweep(|_, _| {}, visit);
    }

    /// The same, but each live cell first goes to `touch`, under the lock.
    fn sweep(&self, mut touch: impl FnMut(Memory, &Prefix), mut visit: impl FnMut(&[Sighting])) {
        let (mut batch, mut cursor) = (Vec::with_capacity(VISIT), Some(Cursor::Chunk(0)));
        while let Some(from) = cursor {
            let sight = |cell: Memory| {
                // SAFETY: the lock keeps the memory mapped, and a prefix is always atomic (rule 6).
                let prefix = unsafe { cell.as_ref() };
                batch.extend(Sighting::of(prefix).inspect(|_| touch(cell, prefix)));
            };
            cursor = self.cells.lock().pool.visit_some(from, sight);
            visit(&batch);
            batch.clear();
        }
    }

    /// Whichever G is live at that address now.
    pub fn sight(&self, g: GId) -> Option<Sighting> {
        let cells = self.cells.lock();
        // SAFETY: as in `sweep`.
        Sighting::of(unsafe { cells.pool.find(g.0)?.as_ref() })
    }

    /// Aborts every live G. It lists them, and returns those that it falls to the caller to queue.
    pub fn abort_all(&self) -> (Vec<Sighting>, Vec<Runnable>) {
        let (mut live, mut woken) = (Vec::new(), Vec::new());
        let abort = |cell: Memory, prefix: &Prefix| {
            if !prefix.state.is_aborted() && prefix.state.abort() == Then::Schedule {
                // SAFETY: we made the G queued (rule 2).
                woken.push(unsafe { Runnable::new(RawG(cell.cast())) });
            }
        };
        self.sweep(abort, |batch| live.extend_from_slice(batch));
        (live, woken)
    }
}

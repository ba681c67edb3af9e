//! The layout of a G, and the only code that knows its future's type.

use super::label::{GKind, Label, LabelWord};
use super::memory::{LARGEST_CELL, Shape};
use super::state::{NextAction, StateWord};
use super::{CellCache, GPool, Id, JoinError, JoinHandle, Runnable, Site};
use crate::context::ThreadContext;
use crate::util::unwind;
use gmp_core::Cause;
use gmp_queues::sync::Canary;
use std::alloc::Layout;
use std::cell::UnsafeCell;
use std::mem::{self, ManuallyDrop};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Waker};

/// The size of the largest future that fits a pooled cell.
pub(crate) const LARGEST_POOLED: usize = LARGEST_CELL - size_of::<Header>();

/// The start of every cell, free or not. All zeroes is a free one.
#[repr(C)]
pub(super) struct Prefix {
    pub state: StateWord,
    pub label: LabelWord,
    id: AtomicU64,
}

#[repr(C)]
pub(super) struct Header {
    pub prefix: Prefix,
    pub vtable: &'static Vtable,
    pub pool: NonNull<GPool>,
    joiner: UnsafeCell<Option<Waker>>,
    canaries: Canaries,
}

/// Under loom, these catch a race on the parts of a cell that are not atomic. Otherwise they are
/// empty.
#[derive(Default)]
struct Canaries {
    memory: Canary,
    joiner: Canary,
    payload: Canary,
}

#[repr(C)]
struct GCell<F: Future> {
    header: Header,
    payload: Payload<F>,
}

#[repr(C)]
union Payload<F: Future> {
    future: ManuallyDrop<F>,
    output: ManuallyDrop<Result<F::Output, JoinError>>,
}

pub(super) struct Vtable {
    /// Polls the future, or with no context cancels it.
    pub advance: unsafe fn(RawG, Option<&mut Context<'_>>) -> Progress,
    pub can_drop: unsafe fn(RawG) -> bool,
    pub drop_output: unsafe fn(RawG),
    pub payload_offset: usize,
    pub shape: Shape,
}

/// What a cell holds after a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Progress {
    Future,
    Output,
    /// An output that has no destructor to run, or nothing at all if the handle has taken the future.
    PlainOutput,
}

/// How a future of type `F` may be treated.
pub(crate) trait Kind<F> {
    const KIND: GKind;

    /// Whether dropping the runtime waits for it.
    const IS_BLOCKING_JOB: bool = false;

    /// Whether it may be dropped unfinished. If not, it ignores an abort and is leaked at shutdown.
    ///
    /// It takes a pointer because a future may borrow from itself, and a reference to the whole would
    /// end those borrows.
    ///
    /// # Safety
    /// `future` is valid, and the caller has the only access to it.
    unsafe fn can_drop(_future: *const F) -> bool {
        true
    }
}

/// An ordinary future.
pub(crate) struct Plain;

impl<F> Kind<F> for Plain {
    const KIND: GKind = GKind::Async;
}

/// The future of `spawn_blocking`.
pub(crate) struct BlockingJob;

impl<F> Kind<F> for BlockingJob {
    const KIND: GKind = GKind::Async;
    const IS_BLOCKING_JOB: bool = true;
}

/// A pointer to a cell. It is no hold: whoever uses it must have one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RawG(pub NonNull<Header>);

impl Prefix {
    pub fn vacant() -> Self {
        Self { state: StateWord::vacant(), label: LabelWord::default(), id: AtomicU64::new(0) }
    }

    #[inline]
    pub fn id(&self) -> Id {
        Id(self.id.load(Relaxed))
    }
}

/// The address of a G's cell. It tells live Gs apart, and is used again once the G is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct GAddress(pub usize);

impl GAddress {
    #[inline]
    pub(super) fn of<T>(cell: NonNull<T>) -> Self {
        Self(cell.addr().get())
    }

    /// Where the cell keeps the waker of whoever joins the G.
    pub fn joiner(self) -> Range<usize> {
        let start = self.0 + mem::offset_of!(Header, joiner);
        start..start + size_of::<Option<Waker>>()
    }

    /// One of `places`, evenly whatever the size of the cells.
    pub fn spread(self, places: usize) -> usize {
        ((self.0 as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize % places
    }
}

impl RawG {
    /// # Safety
    /// The caller has a hold, and uses the result only for as long as it does.
    #[inline]
    pub unsafe fn header<'a>(self) -> &'a Header {
        // SAFETY: a held cell is allocated and its header is initialised.
        let header = unsafe { self.0.as_ref() };
        header.canaries.memory.read();
        header
    }

    /// # Safety
    /// The caller has a hold, and owns the joiner's waker (rule 5).
    #[inline]
    pub unsafe fn replace_joiner(self, waker: Option<Waker>) -> Option<Waker> {
        // SAFETY: as the caller promises.
        unsafe {
            self.header().canaries.joiner.write();
            self.header().joiner.get().replace(waker)
        }
    }

    /// The place of the future, and then of the output.
    ///
    /// # Safety
    /// The caller has a hold, and owns what is there (rules 3 and 4), at `offset` in the cell.
    #[inline]
    pub unsafe fn payload<T>(self, offset: usize) -> *mut T {
        // SAFETY: as the caller promises.
        unsafe {
            self.header().canaries.payload.write();
            self.0.byte_add(offset).cast().as_ptr()
        }
    }

    /// # Safety
    /// The caller has a hold. The result may be used up to the step that releases it.
    #[inline]
    pub unsafe fn state<'a>(self) -> &'a StateWord {
        // SAFETY: the cell is held. Borrowing the state word alone lets others free the rest.
        unsafe {
            self.header();
            self.0.cast().as_ref()
        }
    }

    /// Does what a change of the state word asked for.
    ///
    /// # Safety
    /// `action` came from this cell's state, and is acted on once. To schedule, the caller must keep
    /// the scheduler allocated throughout, since the G may end before this returns.
    #[inline(always)]
    pub unsafe fn follow(self, action: NextAction) {
        if action != NextAction::Nothing {
            // SAFETY: as the caller promises.
            ThreadContext::with(|context| unsafe { self.follow_on(context, action, Cause::Wake) });
        }
    }

    /// The same, with this thread's context at hand and a `cause` for the wake.
    ///
    /// # Safety
    /// As for `follow`.
    #[inline(always)]
    pub unsafe fn follow_on(self, context: &ThreadContext, action: NextAction, cause: Cause) {
        match action {
            NextAction::Nothing => {}
            // SAFETY: the G is live until its `Runnable` runs, and rule 2 has the caller make that.
            NextAction::Schedule => unsafe {
                self.header().pool.as_ref().scheduler().schedule(
                    Runnable::new(self),
                    cause,
                    context,
                );
            },
            // SAFETY: the caller released the last hold.
            NextAction::Free => unsafe { self.free_apart(context) },
        }
    }

    /// `free`, as a call of its own.
    ///
    /// # Safety
    /// As for `free`.
    #[inline(never)]
    unsafe fn free_apart(self, context: &ThreadContext) {
        // SAFETY: as the caller promises.
        unsafe { self.free(context) }
    }

    /// # Safety
    /// The caller released the last hold.
    #[inline]
    pub unsafe fn free(self, context: &ThreadContext) {
        // SAFETY: nobody else uses the cell, the future, output and joiner are gone from it, and it
        // keeps its pool allocated until it is given back.
        unsafe {
            let Header { pool, vtable, .. } = *self.header();
            self.header().canaries.memory.write();
            match (CellCache::of(context), &vtable.shape) {
                (Some(cache), &Shape::Pooled(class)) if cache.serves(pool) => {
                    cache.put(class, self.0.cast());
                }
                (_, shape) => GPool::give_back(pool, shape, self.0.cast()),
            }
        }
    }
}

/// Makes a G, in a cell from `cache` if there is one, which must then serve `pool`.
#[inline]
pub(crate) fn create<F, K: Kind<F>>(
    future: F,
    site: Site,
    pool: &GPool,
    cache: Option<&CellCache>,
) -> (Runnable, JoinHandle<F::Output>)
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    let vtable: &'static Vtable = const {
        &Vtable {
            advance: advance::<F>,
            can_drop: can_drop::<F, K>,
            drop_output: drop_output::<F>,
            payload_offset: mem::offset_of!(GCell<F>, payload),
            shape: Shape::of(Layout::new::<GCell<F>>()),
        }
    };
    let id = cache.map_or_else(|| pool.ids.take_one(), |cache| cache.take_id(pool));
    let (memory, pool) = match (cache, vtable.shape) {
        (Some(cache), Shape::Pooled(class)) => (cache.take(class), cache.pool()),
        (_, shape) => (pool.take_one(shape), pool.address()),
    };
    let cell = memory.cast::<GCell<F>>().as_ptr();
    // SAFETY: the memory fits `GCell<F>` and is ours, apart from the prefix, which is initialised and
    // is written atomically (rule 6). The state that `spawn` stores has a `Runnable` and a handle.
    unsafe {
        (&raw mut (*cell).header.vtable).write(vtable);
        (&raw mut (*cell).header.pool).write(pool);
        (&raw mut (*cell).header.joiner).write(UnsafeCell::new(None));
        (&raw mut (*cell).header.canaries).write(Canaries::default());
        (&raw mut (*cell).payload).cast::<F>().write(future);
        let prefix = &(*cell).header.prefix;
        prefix.label.set(Label::new(site, K::KIND, K::IS_BLOCKING_JOB));
        prefix.id.store(id.0, Relaxed);
        prefix.state.spawn();
        let g = RawG(memory.cast());
        (Runnable::new(g), JoinHandle::new(g))
    }
}

/// # Safety
/// `g` is a `GCell<F>` that holds its future, which is the caller's (rules 3 and 8).
unsafe fn advance<F: Future>(g: RawG, cx: Option<&mut Context<'_>>) -> Progress {
    // SAFETY: as the caller promises.
    let payload = unsafe { g.payload::<Payload<F>>(mem::offset_of!(GCell<F>, payload)) };
    let polled = cx.map(|cx| {
        // SAFETY: the future is ours, and stays where it is until it is dropped below.
        let future = unsafe { Pin::new_unchecked(&mut *payload.cast::<F>()) };
        panic::catch_unwind(AssertUnwindSafe(|| future.poll(cx)))
    });
    // SAFETY: whoever has the future holds the cell.
    let id = || unsafe { g.header() }.prefix.id();
    let mut output = match polled {
        Some(Ok(Poll::Pending)) => return Progress::Future,
        Some(Ok(Poll::Ready(value))) => Ok(value),
        Some(Err(payload)) => Err(JoinError::panicked(id(), payload)),
        None => Err(JoinError::cancelled(id())),
    };
    // SAFETY: the future is ours, and is never used again.
    let drop_future = AssertUnwindSafe(|| unsafe { payload.cast::<F>().drop_in_place() });
    if let Err(payload) = panic::catch_unwind(drop_future) {
        let mut loser = Err(JoinError::panicked(id(), payload));
        // The joiner hears of the first panic.
        if !output.as_ref().is_err_and(JoinError::is_panic) {
            mem::swap(&mut output, &mut loser);
        }
        unwind::contain(|| drop(loser));
    }
    let is_plain = !mem::needs_drop::<F::Output>() && output.is_ok();
    // SAFETY: the payload is vacant, and has room for the output.
    unsafe { payload.cast::<Result<F::Output, JoinError>>().write(output) };
    if is_plain { Progress::PlainOutput } else { Progress::Output }
}

/// # Safety
/// As for `advance`.
unsafe fn can_drop<F: Future, K: Kind<F>>(g: RawG) -> bool {
    // SAFETY: the future is ours.
    unsafe { K::can_drop(g.payload(mem::offset_of!(GCell<F>, payload))) }
}

/// # Safety
/// `g` is a `GCell<F>` that holds its output, which is the caller's (rule 4) and is not used again.
unsafe fn drop_output<F: Future>(g: RawG) {
    // SAFETY: as the caller promises.
    unsafe {
        let output = g.payload::<Result<F::Output, JoinError>>(mem::offset_of!(GCell<F>, payload));
        if let Err(error) = &*output {
            note_unjoined(g.header(), error);
        }
        unwind::contain(|| output.drop_in_place());
    }
}

#[cold]
fn note_unjoined(header: &Header, error: &JoinError) {
    if error.is_panic() {
        // SAFETY: a cell keeps its pool allocated (rule 7).
        let scheduler = unsafe { header.pool.as_ref() }.scheduler();
        scheduler.note_unjoined_panic(error, header.prefix.label.get().site());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_future_of_one_word_fits_one_cache_line() {
        assert_eq!(size_of::<Header>(), 56);
        assert_eq!(size_of::<GCell<std::future::Ready<()>>>(), 64);
    }
}

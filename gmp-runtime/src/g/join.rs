//! The handle through which a G's output is received.

use super::cell::{Header, Progress, RawG};
use super::{AbortHandle, GKind, GPool, Id, JoinError, Label, Schedule, WaitReason, note_wait};
use crate::context::budget;
use std::fmt;
use std::marker::PhantomData;
use std::num::NonZero;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::ptr::{self, NonNull};
use std::task::{Context, Poll, Waker, ready};

/// A future for a G's output. Dropping it leaves the G running.
///
/// ```
/// gmp_runtime::run(async {
///     let endless = gmp_runtime::spawn(std::future::pending::<()>());
///     endless.abort();
///     assert!(endless.await.unwrap_err().is_cancelled());
/// });
/// ```
pub struct JoinHandle<T> {
    /// The cell's address, plus one once the output has been returned. The hold lasts, for the id.
    cell: NonNull<Header>,
    output: PhantomData<T>,
}

// SAFETY: the handle owns at most a `T`. The rest of the cell is guarded by the state word.
unsafe impl<T: Send> Send for JoinHandle<T> {}
// SAFETY: a shared handle touches only the state word.
unsafe impl<T: Send> Sync for JoinHandle<T> {}
impl<T> Unpin for JoinHandle<T> {}
impl<T> UnwindSafe for JoinHandle<T> {}
impl<T> RefUnwindSafe for JoinHandle<T> {}

impl<T> JoinHandle<T> {
    /// # Safety
    /// The caller owns `g`'s `HANDLE` hold, and its output is a `T`.
    pub(super) unsafe fn new(g: RawG) -> Self {
        Self { cell: g.0, output: PhantomData }
    }

    #[inline]
    fn g(&self) -> RawG {
        // SAFETY: a cell's address is even, and is not zero.
        RawG(self.cell.map_addr(|it| unsafe { NonZero::new_unchecked(it.get() & !1) }))
    }

    /// The G, unless its output has been returned.
    #[inline]
    fn unjoined(&self) -> Option<RawG> {
        (self.cell.addr().get() & 1 == 0).then_some(RawG(self.cell))
    }

    #[inline]
    fn mark_joined(&mut self) {
        self.cell = self.cell.map_addr(|address| address | 1);
    }

    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: the handle holds the cell.
        unsafe { self.g().header() }
    }

    /// The G's id.
    pub fn id(&self) -> Id {
        self.header().prefix.id()
    }

    /// The runtime that the G belongs to.
    pub(crate) fn runtime(&self) -> &dyn Schedule {
        // SAFETY: a cell keeps its pool allocated (rule 7).
        unsafe { self.header().pool.as_ref() }.scheduler()
    }

    /// Has `waker` called when the G ends. Returns false, and does nothing, if it has ended.
    pub(crate) fn try_notify(&mut self, waker: &Waker) -> bool {
        // SAFETY: we are the handle, and `&mut self` excludes its other uses.
        !self.is_finished() && unsafe { try_join(self.g(), waker) }
    }

    /// Drops the G instead of polling it again. If it finishes first, its output is kept.
    pub fn abort(&self) {
        if let Some(g) = self.unjoined() {
            // SAFETY: the handle holds the cell, which keeps its scheduler allocated.
            unsafe { g.follow(g.state().abort()) }
        }
    }

    /// Whether the G has returned, panicked or been dropped.
    pub fn is_finished(&self) -> bool {
        // SAFETY: the handle holds the cell.
        self.unjoined().is_none_or(|g| unsafe { g.state() }.run_state().is_none())
    }

    /// A handle that can cancel the G, and can be cloned.
    #[must_use]
    pub fn abort_handle(&self) -> AbortHandle {
        // SAFETY: the handle holds the cell.
        unsafe { AbortHandle::new(self.g()) }
    }

    /// Whether the G is a closure of `pool` that has not been called, and still may be.
    pub(crate) fn is_unstarted_closure(&self, pool: &GPool) -> bool {
        let header = self.header();
        let (label, state) = (header.prefix.label.get(), &header.prefix.state);
        ptr::eq(header.pool.as_ptr(), pool)
            && label.kind() == GKind::Closure
            && !label.has_started()
            && !state.is_aborted()
            && state.run_state().is_some()
    }

    pub(crate) fn label(&self) -> Label {
        self.header().prefix.label.get()
    }

    /// Polls the future once on this thread, and cancels it if it is pending. It returns `None`, and
    /// does nothing, if the G is running, aborted or finished.
    pub(crate) fn try_run_in_place(&mut self) -> Option<Result<T, JoinError>> {
        let g = self.unjoined()?;
        // SAFETY: we are the handle, which keeps the scheduler allocated. Once the future is taken,
        // it and the output are ours (rule 8), and we read that once.
        unsafe {
            let (state, vtable) = (g.state(), g.header().vtable);
            if state.is_joining() {
                drop(take_joiner(g));
            }
            let action = state.try_take()?;
            self.mark_joined();
            g.follow(action);
            let cx = &mut Context::from_waker(Waker::noop());
            if (vtable.advance)(g, Some(cx)) == Progress::Future {
                if !(vtable.can_drop)(g) {
                    std::process::abort();
                }
                (vtable.advance)(g, None);
            }
            Some(g.payload::<Result<T, JoinError>>(vtable.payload_offset).read())
        }
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let g = self.unjoined().expect("a JoinHandle was polled after it returned its output");
        if self.try_notify(cx.waker()) {
            note_wait(cx.waker(), WaitReason::Join);
            return Poll::Pending;
        }
        ready!(budget::spend(cx));
        self.mark_joined();
        // SAFETY: the G has finished, so its output is ours (rule 4), and we read it once.
        Poll::Ready(unsafe { g.payload::<Self::Output>(g.header().vtable.payload_offset).read() })
    }
}

impl<T> Drop for JoinHandle<T> {
    #[inline]
    fn drop(&mut self) {
        let g = self.g();
        // SAFETY: we are the handle, and are not used again.
        unsafe {
            if self.unjoined().is_none() {
                // A G that was run in place may not have ended yet.
                if !g.state().try_detach() {
                    g.follow(g.state().release_handle());
                }
            } else if g.state().is_joining() || !g.state().try_detach() {
                drop_slowly(g);
            }
        }
    }
}

/// Drops a handle that is joining, or whose G has finished.
///
/// # Safety
/// The caller is `g`'s handle, and gives up its hold.
#[inline(never)]
unsafe fn drop_slowly(g: RawG) {
    // SAFETY: the handle holds the cell. If the G has finished, its output is ours (rule 4).
    unsafe {
        let joiner = if g.state().is_joining() { take_joiner(g) } else { None };
        if !g.state().try_detach() {
            (g.header().vtable.drop_output)(g);
            g.follow(g.state().release_handle());
        }
        drop(joiner);
    }
}

/// Leaves `waker` for the finishing thread, unless the G has finished.
///
/// # Safety
/// The caller is `g`'s handle.
unsafe fn try_join(g: RawG, waker: &Waker) -> bool {
    // SAFETY: the handle holds the cell, and owns the waker's place while not joining (rule 5).
    unsafe {
        let state = g.state();
        let old = match state.is_joining().then(|| take_joiner(g)) {
            Some(None) => return false,
            old => old.flatten(),
        };
        let waker = old.filter(|old| old.will_wake(waker)).unwrap_or_else(|| waker.clone());
        drop(g.replace_joiner(Some(waker)));
        let joining = state.try_begin_joining();
        if !joining {
            drop(g.replace_joiner(None));
        }
        joining
    }
}

/// Takes the stored waker back, unless the G has finished.
///
/// # Safety
/// The caller is `g`'s handle, and is joining.
unsafe fn take_joiner(g: RawG) -> Option<Waker> {
    // SAFETY: the handle holds the cell, and owns the waker's place once not joining (rule 5).
    unsafe { g.state().try_end_joining().then(|| g.replace_joiner(None))? }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle")
            .field("id", &self.id())
            .field("finished", &self.is_finished())
            .finish()
    }
}

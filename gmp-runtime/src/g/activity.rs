//! What a thread publishes about the G that it runs.
//!
//! Only that thread writes it. Others read it for reports, and never follow the G's pointer.

use super::cell::{Header, RawG};
use super::label::Waits;
use super::{GAddress, Id, Label, WaitReason, waker};
use crate::context::{SlotGuard, ThreadContext};
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU16, AtomicU64};
use std::task::{Poll, Waker};

/// Why a thread is not running its G's own code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BlockReason {
    Blocking = 1,
    Waiting = 2,
    Suspended = 4,
}

#[derive(Debug, Default)]
pub(crate) struct ThreadActivity {
    /// Null between polls.
    g: AtomicPtr<Header>,
    /// Counts the stretches of user code. Each poll begins one, as does each return from
    /// `blocking` or a wait.
    stretch: AtomicU64,
    /// A set of [`BlockReason`]s.
    blocked: AtomicU8,
    /// What the thread waits on if it has no G, as in `block_on`.
    waits: AtomicU16,
}

/// A [`ThreadActivity`] at about one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ActivitySnapshot {
    pub g: Option<GAddress>,
    pub stretch: u64,
    pub waits: Waits,
    blocked: u8,
}

impl ActivitySnapshot {
    /// Whether the G has said that it is not computing.
    pub fn is_declared(&self) -> bool {
        self.is(BlockReason::Blocking) || self.is(BlockReason::Waiting)
    }

    pub fn is(&self, blocked: BlockReason) -> bool {
        self.blocked & blocked as u8 != 0
    }
}

impl ThreadActivity {
    /// Makes this the record that the thread writes, until the guard is dropped.
    pub fn enter<'a>(&'a self, context: &'a ThreadContext) -> SlotGuard<'a> {
        context.activity.enter(self)
    }

    /// Lends the calling thread's record, if it has one.
    #[inline]
    fn with_own<R>(f: impl FnOnce(&Self) -> R) -> Option<R> {
        ThreadContext::with(|context| Self::with_that_of(context, f))
    }

    #[inline]
    fn with_that_of<R>(context: &ThreadContext, f: impl FnOnce(&Self) -> R) -> Option<R> {
        // SAFETY: only `enter` fills the slot, and its guard is further up this thread's stack.
        unsafe { context.activity.get() }.map(f)
    }

    /// The caller runs `g`, and calls `end` before it gives up its hold.
    #[inline]
    pub(super) fn begin(&self, g: RawG) {
        self.next_stretch();
        // Release: whoever sees this G sees that a new stretch has begun.
        self.g.store(g.0.as_ptr(), Release);
    }

    #[inline]
    pub(super) fn end(&self) {
        self.g.store(ptr::null_mut(), Relaxed);
    }

    /// Marks the thread as blocked until the result is dropped.
    pub fn block(&self, why: BlockReason) -> impl Sized {
        let before = self.blocked.load(Relaxed);
        self.blocked.store(before | why as u8, Release);
        scopeguard::guard((), move |()| {
            // A hog that is resumed is still in the same stretch.
            if why != BlockReason::Suspended {
                self.next_stretch();
            }
            self.blocked.store(before, Release);
        })
    }

    #[inline]
    fn next_stretch(&self) {
        self.stretch.store(self.stretch.load(Relaxed) + 1, Relaxed);
    }

    pub fn snapshot(&self) -> ActivitySnapshot {
        let g = NonNull::new(self.g.load(Acquire)).map(GAddress::of);
        let blocked = self.blocked.load(Acquire);
        ActivitySnapshot {
            g,
            blocked,
            stretch: self.stretch.load(Relaxed),
            waits: Waits(self.waits.load(Relaxed)),
        }
    }
}

/// Records that a future polled with `waker` is pending, for dumps.
#[inline]
pub(crate) fn note_wait(waker: &Waker, reason: WaitReason) {
    match waker::label(waker) {
        Some(label) => label.note_wait(reason),
        None => note_on_thread(Some(reason)),
    }
}

/// Records that the G of `waker` is about to call its closure.
#[inline]
pub(crate) fn note_started(waker: &Waker) {
    waker::label(waker).inspect(|label| label.note_started());
}

/// [`note_wait`] if `poll` is pending.
#[inline(always)]
pub(crate) fn noted<T>(poll: Poll<T>, waker: &Waker, reason: WaitReason) -> Poll<T> {
    if poll.is_pending() {
        note_wait(waker, reason);
    }
    poll
}

/// Forgets what was noted: before a wait polls its future, and once a pending one is given up on.
#[inline]
pub(crate) fn forget_waits(waker: &Waker) {
    match waker::label(waker) {
        Some(label) => label.begin_poll(),
        None => note_on_thread(None),
    }
}

/// The G that this thread is in the middle of. A signal handler can ask.
#[inline]
pub(crate) fn running_here() -> Option<(Id, Label)> {
    ThreadContext::with(running_on)
}

/// The same, for a caller that has the thread's context at hand.
#[inline]
pub(crate) fn running_on(context: &ThreadContext) -> Option<(Id, Label)> {
    let g = NonNull::new(ThreadActivity::with_that_of(context, |own| own.g.load(Relaxed))?)?;
    // SAFETY: this thread runs that G, and `Runnable::run` withdraws it before letting it go.
    let prefix = &unsafe { RawG(g).header() }.prefix;
    Some((prefix.id(), prefix.label.get()))
}

/// Gives the G that this thread is in the middle of a name, or takes its name away.
#[cfg(feature = "hyper")]
pub(crate) fn rename_running(name: Option<std::sync::Arc<str>>) {
    let running = ThreadActivity::with_own(|own| NonNull::new(own.g.load(Relaxed)));
    let Some(g) = running.flatten() else { return };
    // SAFETY: this thread runs that G, and its cell keeps its pool allocated (rule 7).
    let (label, pool) = unsafe { (&RawG(g).header().prefix.label, RawG(g).header().pool.as_ref()) };
    label.note_name();
    match name {
        Some(name) => pool.names.insert(GAddress::of(g), name),
        None => pool.names.remove(GAddress::of(g)),
    }
}

/// [`forget_waits`] if `limit`, such as a timeout, has ended the wait for a pending future.
#[inline(always)]
pub(crate) fn giving_up<T>(limit: Poll<T>, waker: &Waker) -> Poll<T> {
    if limit.is_ready() {
        forget_waits(waker);
    }
    limit
}

/// Adds to the notes of this thread's G, or else to its own. `None` clears them.
#[inline(never)]
fn note_on_thread(reason: Option<WaitReason>) {
    ThreadActivity::with_own(|own| {
        let Some(g) = NonNull::new(own.g.load(Relaxed)) else {
            let waits = reason.map_or(0, |reason| own.waits.load(Relaxed) | Waits::of(reason).0);
            return own.waits.store(waits, Relaxed);
        };
        // SAFETY: this thread runs that G, and `Runnable::run` withdraws it before letting it go.
        let label = unsafe { &RawG(g).header().prefix.label };
        match reason {
            Some(reason) => label.note_wait(reason),
            None => label.begin_poll(),
        }
    });
}

//! What a thread publishes about the G that it runs.
//!
//! Only that thread writes it. Others read it for reports, and never follow the G's pointer.

use super::cell::{Header, RawG};
use super::label::Waits;
use super::{GId, Label, ThreadState, WaitReason, waker};
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU16, AtomicU64};
use std::task::{Poll, Waker};

/// Why a thread is not running its G's own code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Away {
    Blocking = 1,
    Waiting = 2,
    Suspended = 4,
}

#[derive(Debug, Default)]
pub(crate) struct Doing {
    /// Null between polls.
    g: AtomicPtr<Header>,
    /// Counts the stretches of user code. Each poll begins one, as does each return from
    /// `blocking` or a wait.
    stretch: AtomicU64,
    /// A set of [`Away`]s.
    away: AtomicU8,
    /// What the thread waits on if it has no G, as in `block_on`.
    waits: AtomicU16,
}

/// A [`Doing`] at about one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Glimpse {
    pub g: Option<GId>,
    pub stretch: u64,
    pub waits: Waits,
    away: u8,
}

impl Glimpse {
    /// Whether the G has said that it is not computing.
    pub fn is_declared(&self) -> bool {
        self.is(Away::Blocking) || self.is(Away::Waiting)
    }

    pub fn is(&self, away: Away) -> bool {
        self.away & away as u8 != 0
    }
}

impl Doing {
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

    /// Marks the thread as away until the result is dropped.
    pub fn away(&self, why: Away) -> impl Drop + use<'_> {
        struct Return<'a>(&'a Doing, Away, u8);
        impl Drop for Return<'_> {
            fn drop(&mut self) {
                // A hog that is resumed is still in the same stretch.
                if self.1 != Away::Suspended {
                    self.0.next_stretch();
                }
                self.0.away.store(self.2, Release);
            }
        }
        let before = self.away.load(Relaxed);
        self.away.store(before | why as u8, Release);
        Return(self, why, before)
    }

    #[inline]
    fn next_stretch(&self) {
        self.stretch.store(self.stretch.load(Relaxed) + 1, Relaxed);
    }

    pub fn glimpse(&self) -> Glimpse {
        let g = NonNull::new(self.g.load(Acquire)).map(GId::of);
        let away = self.away.load(Acquire);
        Glimpse {
            g,
            away,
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
        Some(label) => _ = label.begin_poll(),
        None => note_on_thread(None),
    }
}

/// The G that this thread is in the middle of. A signal handler can ask.
pub(crate) fn running_here() -> Option<(GId, Label)> {
    // SAFETY: the pointer is set only while `working_as`, further up this stack, borrows it.
    let g =
        NonNull::new(unsafe { ThreadState::with(ThreadState::doing).as_ref() }?.g.load(Relaxed))?;
    // SAFETY: this thread runs that G, and `Runnable::run` withdraws it before letting it go.
    Some((GId::of(g), unsafe { RawG(g).header() }.prefix.label.get()))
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
    // SAFETY: the pointer is set only while `working_as`, further up this stack, borrows it.
    let Some(doing) = (unsafe { ThreadState::with(ThreadState::doing).as_ref() }) else { return };
    let Some(g) = NonNull::new(doing.g.load(Relaxed)) else {
        let waits = reason.map_or(0, |reason| doing.waits.load(Relaxed) | Waits::of(reason).0);
        return doing.waits.store(waits, Relaxed);
    };
    // SAFETY: this thread runs that G, and `Runnable::run` withdraws it before letting it go.
    let label = unsafe { &RawG(g).header().prefix.label };
    match reason {
        Some(reason) => label.note_wait(reason),
        None => _ = label.begin_poll(),
    }
}

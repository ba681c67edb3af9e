//! A G's state word. The rules that it serves are numbered in the parent module.
//!
//! A change that another thread can race with is `AcqRel`, unless it says why not: it publishes this
//! holder's accesses to the cell, and sees those of the holders before it.

use gmp_queues::sync::MixedAtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

/// The G is to run: it is in a queue, or has been woken while it runs.
const QUEUED: u64 = 1;
/// A thread is polling or finishing it.
const RUNNING: u64 = 1 << 1;
/// It has not finished. This is clear in a free cell.
const LIVE: u64 = 1 << 2;
/// It is to be dropped rather than polled.
const ABORTED: u64 = 1 << 3;
/// Its join handle exists.
const HANDLE: u64 = 1 << 4;
/// The joiner's waker is stored.
const JOINING: u64 = 1 << 5;
/// Its handle has taken the future, to run it in place. It counts as aborted too.
const TAKEN: u64 = 1 << 6;
/// It has never run. Only the holder of its `Runnable` changes this.
const NEW: u64 = 1 << 7;
/// One waker, in the count that comes next.
const WAKER: u64 = 1 << 8;
const WAKERS: u64 = (1 << STAMP_SHIFT) - WAKER;
/// The count's top bit. Threads that add a waker at the same moment cannot carry it further.
const TOO_MANY_WAKERS: u64 = 1 << (STAMP_SHIFT - 1);
/// The rest of the word says when its last poll ended. Only the thread that runs it changes that.
const STAMP_SHIFT: u32 = 64 - STAMP_BITS;
pub(crate) const STAMP_BITS: u32 = 26;

/// The holders other than the G and its thread.
const OUTSIDERS: u64 = HANDLE | WAKERS;
const HOLDERS: u64 = LIVE | RUNNING | OUTSIDERS;

#[repr(transparent)]
pub(super) struct StateWord(MixedAtomicU64);

/// What the caller must do after it has changed the state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub(super) enum NextAction {
    Nothing,
    /// Make the `Runnable` and queue it.
    Schedule,
    /// Free the cell.
    Free,
}

/// What the thread must do after it has stored the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub(super) enum Finish {
    /// Nothing: the handle has the output, and the cell may be gone.
    Handed,
    /// Take the joiner's waker, call `release_runner`, and wake it.
    WakeJoiner,
    /// Drop the output and call `release_detached`.
    Detached,
}

/// What a live G is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RunState {
    Runnable,
    Running,
    Waiting,
}

/// What one reading of the word says of a G's wait. It is for reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct WaitState(u64);

impl WaitState {
    /// Whether it is pending, and has not been woken.
    pub fn is_waiting(self) -> bool {
        self.0 & (LIVE | QUEUED | RUNNING) == LIVE
    }

    /// When its last poll ended.
    pub fn stamp(self) -> u32 {
        (self.0 >> STAMP_SHIFT) as u32
    }

    /// Its wakers and abort handles.
    pub fn wakers(self) -> usize {
        ((self.0 & WAKERS) / WAKER) as usize
    }

    pub fn has_handle(self) -> bool {
        self.0 & HANDLE != 0
    }

    pub fn is_joined(self) -> bool {
        self.0 & JOINING != 0
    }
}

impl StateWord {
    pub fn vacant() -> Self {
        Self(MixedAtomicU64::new(0))
    }

    /// Brings a cell to life, with a `Runnable` and a handle.
    #[inline]
    pub fn spawn(&self) {
        // Release: a scan that finds the G live may go on to run it.
        self.0.store(LIVE | QUEUED | HANDLE | NEW, Release);
    }

    /// Trades the `Runnable` for the right to poll. Returns whether the G was aborted.
    #[inline]
    pub fn start(&self) -> bool {
        let mut old = self.0.load(Acquire);
        if old & OUTSIDERS == 0 {
            // Only shutdown's scan can race with this, and it repeats an abort that gets lost.
            self.0.store((old & !NEW) + (RUNNING - QUEUED), Relaxed);
        } else {
            // No Release: this gives nothing up.
            old = self.0.fetch_add((RUNNING - QUEUED).wrapping_sub(old & NEW), Acquire);
        }
        debug_assert_eq!(old & (LIVE | QUEUED | RUNNING), LIVE | QUEUED, "started twice");
        old & ABORTED != 0
    }

    /// Ends a poll that was pending, at the time `stamp`.
    #[inline]
    pub fn pause(&self, stamp: u32) -> NextAction {
        let stamp_change = (self.0.load(Relaxed) >> STAMP_SHIFT).wrapping_sub(stamp.into());
        // No Acquire: if it was woken, the next `start` sees what the waker did.
        if self.0.fetch_sub(stamp_change << STAMP_SHIFT | RUNNING, Release) & QUEUED == 0 {
            NextAction::Nothing
        } else {
            NextAction::Schedule
        }
    }

    /// Ends the poll that stored the output.
    #[inline]
    pub fn finish(&self) -> Finish {
        let finished = |old| match old & (HANDLE | JOINING) {
            0 => None,
            HANDLE => Some(old - LIVE - RUNNING),
            _ => Some(old - LIVE),
        };
        // Relaxed if it is detached: the output is this thread's own, and `release_detached` follows.
        match self.0.fetch_update(AcqRel, Relaxed, finished) {
            Ok(old) if old & JOINING == 0 => Finish::Handed,
            Ok(_) => Finish::WakeJoiner,
            Err(_) => Finish::Detached,
        }
    }

    /// Asks for a poll. It writes even if one is already due, so that poll sees the caller's data.
    #[inline]
    pub fn wake(&self) -> NextAction {
        after_wake(self.0.fetch_or(QUEUED, AcqRel))
    }

    /// `wake` and `release_waker` in one step.
    #[inline]
    pub fn wake_and_release(&self) -> NextAction {
        let (Ok(old) | Err(old)) =
            self.0.fetch_update(AcqRel, Relaxed, |old| Some((old | QUEUED) - WAKER));
        if old & HOLDERS == WAKER { NextAction::Free } else { after_wake(old) }
    }

    /// Asks for the G to be dropped. It needs no hold on the cell, and a free one ignores it.
    pub fn abort(&self) -> NextAction {
        after_wake(self.0.fetch_or(QUEUED | ABORTED, AcqRel))
    }

    /// Gives the future to the handle, unless the G is running, aborted or finished. The G is then
    /// queued, like an aborted one, only so that it ends.
    pub fn try_take(&self) -> Option<NextAction> {
        let take = |old| {
            (old & (LIVE | RUNNING | ABORTED) == LIVE).then_some(old | QUEUED | ABORTED | TAKEN)
        };
        // No Release: whoever ends the G touches nothing that the handle has written.
        self.0.fetch_update(Acquire, Relaxed, take).ok().map(after_wake)
    }

    /// The thread that has started an aborted G can rely on the answer.
    pub fn is_taken(&self) -> bool {
        self.0.load(Relaxed) & TAKEN != 0
    }

    #[inline]
    pub fn add_waker(&self) {
        // Relaxed: the caller already has a hold.
        if self.0.fetch_add(WAKER, Relaxed) & TOO_MANY_WAKERS != 0 {
            std::process::abort();
        }
    }

    #[inline]
    pub fn release_waker(&self) -> NextAction {
        self.release(WAKER)
    }

    #[inline]
    pub fn release_runner(&self) -> NextAction {
        self.release(RUNNING)
    }

    #[inline]
    pub fn release_detached(&self) -> NextAction {
        self.release_if_last(LIVE | RUNNING)
    }

    /// Releases the handle of a finished G, once its output is gone.
    #[inline]
    pub fn release_handle(&self) -> NextAction {
        self.release_if_last(HANDLE)
    }

    /// A sole holder needs no read-modify-write, since only a holder can make another.
    #[inline]
    fn release_if_last(&self, hold: u64) -> NextAction {
        if self.0.load(Acquire) & HOLDERS != hold {
            return self.release(hold);
        }
        self.0.store(0, Relaxed);
        NextAction::Free
    }

    #[inline]
    fn release(&self, hold: u64) -> NextAction {
        if self.0.fetch_sub(hold, AcqRel) & HOLDERS == hold {
            NextAction::Free
        } else {
            NextAction::Nothing
        }
    }

    /// Releases the handle, which is not joining, unless the G has finished.
    #[inline]
    pub fn try_detach(&self) -> bool {
        self.while_live(|old| old - HANDLE)
    }

    /// Offers the stored waker to the finishing thread, unless the G has finished.
    #[inline]
    pub fn try_begin_joining(&self) -> bool {
        self.while_live(|old| old + JOINING)
    }

    /// Takes that offer back, unless the G has finished.
    pub fn try_end_joining(&self) -> bool {
        self.while_live(|old| old - JOINING)
    }

    #[inline]
    fn while_live(&self, change: impl Fn(u64) -> u64) -> bool {
        // Acquire only on failure, for the output. Until then the handle touches only its own waker.
        self.0.fetch_update(Release, Acquire, |old| (old & LIVE != 0).then(|| change(old))).is_ok()
    }

    /// The holder of the G's `Runnable` can rely on the answer.
    pub fn is_new(&self) -> bool {
        self.0.load(Relaxed) & NEW != 0
    }

    pub fn is_aborted(&self) -> bool {
        self.0.load(Relaxed) & ABORTED != 0
    }

    /// Only the handle changes this, so only it can rely on the answer.
    #[inline]
    pub fn is_joining(&self) -> bool {
        self.0.load(Relaxed) & JOINING != 0
    }

    pub fn wait_state(&self) -> WaitState {
        WaitState(self.0.load(Relaxed))
    }

    /// `None` once the G has finished, and then its output is visible.
    #[inline]
    pub fn run_state(&self) -> Option<RunState> {
        let state = self.0.load(Acquire);
        (state & LIVE != 0).then_some(match state & (RUNNING | QUEUED) {
            0 => RunState::Waiting,
            QUEUED => RunState::Runnable,
            _ => RunState::Running,
        })
    }
}

#[inline]
fn after_wake(old: u64) -> NextAction {
    if old & (LIVE | QUEUED | RUNNING) == LIVE { NextAction::Schedule } else { NextAction::Nothing }
}

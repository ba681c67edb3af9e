//! A deadline that can be polled: what sleeps, tickers and timeouts are made of.

use crate::Handle;
use crate::driver::{TimerKey, Timers};
use crate::g::{WaitReason, WakerId, note_wait};
use crate::sched::Worker;
use crate::sys;
use gmp_core::Nanos;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};
use std::{fmt, mem};

/// Only the clock says that a timer has elapsed, so no wake can make it early. It spends no budget.
pub(crate) struct Timer {
    deadline: Nanos,
    /// Whether the deadline was ahead when it was set, and has not been polled since. The first
    /// poll then reads no clock: if it has passed after all, the scheduler fires it at once.
    fresh: bool,
    /// Where it was last armed, which also says what runtime it belongs to.
    home: Option<Arc<Timers>>,
    armed: Option<Armed>,
}

struct Armed {
    key: TimerKey,
    /// Kept here so that a repeated poll takes no lock.
    waker: WakerId,
}

impl Timer {
    #[inline]
    pub fn after(duration: Duration) -> Self {
        let deadline = sys::now().saturating_add(sys::to_nanos(duration));
        Self { deadline, fresh: !duration.is_zero(), home: None, armed: None }
    }

    #[inline]
    pub fn at(deadline: Instant) -> Self {
        Self { deadline: sys::from_instant(deadline), fresh: false, home: None, armed: None }
    }

    #[inline]
    pub fn poll_elapsed(&mut self, cx: &Context<'_>) -> Poll<()> {
        if mem::take(&mut self.fresh) {
            note_wait(cx.waker(), WaitReason::Timer);
            self.arm(cx.waker().clone());
            return Poll::Pending;
        }
        self.poll_lateness(cx).map(drop)
    }

    /// Always reads the clock. Ready with how long ago the deadline passed.
    pub fn poll_lateness(&mut self, cx: &Context<'_>) -> Poll<Nanos> {
        let now = sys::now();
        if now >= self.deadline {
            self.disarm();
            return Poll::Ready(now - self.deadline);
        }
        note_wait(cx.waker(), WaitReason::Timer);
        let (Some(home), Some(armed)) = (&self.home, &mut self.armed) else {
            self.arm(cx.waker().clone());
            return Poll::Pending;
        };
        // If it fires or closes from now on, the stored waker is called. A wake for an earlier
        // close makes the flag visible.
        if armed.waker != WakerId::of(cx.waker()) || home.is_closed() {
            let mut waker = cx.waker().clone();
            armed.waker = WakerId::of(&waker);
            if !home.swap_waker(armed.key, &mut waker) {
                self.arm(waker);
            }
        }
        Poll::Pending
    }

    /// Whether `waker` will be called at the deadline, with no further poll.
    #[cfg(feature = "hyper")]
    pub fn is_armed_for(&self, waker: &Waker) -> bool {
        self.armed.as_ref().is_some_and(|armed| armed.waker == WakerId::of(waker))
    }

    /// Whoever waits is woken at the new deadline, without another poll.
    pub fn reset(&mut self, deadline: Instant) {
        (self.deadline, self.fresh) = (sys::from_instant(deadline), false);
        if let (Some(home), Some(armed)) = (&self.home, &self.armed)
            && !home.reschedule(armed.key, self.deadline)
        {
            self.armed = None;
        }
    }

    #[inline(always)]
    pub fn disarm(&mut self) {
        if self.armed.is_some() {
            self.cancel();
        }
    }

    fn cancel(&mut self) {
        // A bound past the deadline shows, with no lock, that the timer has fired.
        if let (Some(home), Some(armed)) = (&self.home, self.armed.take())
            && home.next_deadline() <= self.deadline
        {
            drop(home.cancel(armed.key));
        }
    }

    fn arm(&mut self, mut waker: Waker) {
        self.armed = None;
        let id = WakerId::of(&waker);
        let mut home =
            Worker::with_current(|worker| match (self.home.take(), worker.map(nearest_timers)) {
                (Some(old), Some(near)) if !near.shares_runtime_with(&old) => old,
                (Some(old), Some(near)) if Arc::ptr_eq(near, &old) => old,
                (_, Some(near)) => Arc::clone(near),
                (old, None) => old.unwrap_or_else(|| first_timers(&Handle::without_worker())),
            });
        let key = loop {
            match home.arm(self.deadline, waker) {
                Ok(key) => break key,
                // That runtime has shut down, which the default one never does.
                Err(refused) => (home, waker) = (first_timers(Handle::default_runtime()), refused),
            }
        };
        (self.home, self.armed) = (Some(home), Some(Armed { key, waker: id }));
    }
}

/// Calls `waker` after `duration`, or sooner if the runtime shuts down. It cannot be cancelled.
pub(super) fn wake_after(duration: Duration, waker: Waker) {
    let mut timer = Timer::after(duration);
    timer.arm(waker);
    timer.armed = None;
}

/// Those of the worker's P. Threads with no P share the first P's.
#[inline]
fn nearest_timers<'a>(worker: &'a Worker<'_>) -> &'a Arc<Timers> {
    &worker.shared.timers[worker.proc().unwrap_or(0)]
}

#[cold]
fn first_timers(runtime: &Handle) -> Arc<Timers> {
    Arc::clone(&runtime.engine().shared().timers[0])
}

impl Drop for Timer {
    #[inline]
    fn drop(&mut self) {
        self.disarm();
    }
}

impl fmt::Debug for Timer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timer").field("left", &sys::time_until(self.deadline)).finish()
    }
}

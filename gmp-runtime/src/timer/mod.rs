//! A deadline that can be polled: what sleeps, tickers and timeouts are made of.

mod turn_timer;

pub(crate) use turn_timer::start_turn_timer;

use crate::driver::{Clock, TimerKey, Timers};
use crate::g::{WaitReason, note_wait};
use crate::sched::{Shared, Worker};
use crate::util::WakerId;
use crate::{current, sys};
use gmp_core::Nanos;
use std::fmt;
use std::num::NonZero;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

/// Only the clock says that a timer has elapsed, so no wake can make it early. It spends no budget.
pub(crate) struct Timer {
    deadline: Nanos,
    fresh: Option<Fresh>,
    /// Where it was last armed, which also says what runtime it belongs to.
    timers: Option<Arc<Timers>>,
    armed: Option<Armed>,
}

/// The duration of a timer that was set on the system's clock, and has not been polled. It is stored plus
/// one, so that the `Option` takes no room.
///
/// The first poll need not read the clock, since the scheduler fires a timer that has passed at once. If
/// that poll is on a virtual clock, the duration starts again there.
#[derive(Clone, Copy)]
struct Fresh(NonZero<Nanos>);

struct Armed {
    key: TimerKey,
    /// Kept here so that a repeated poll takes no lock.
    waker: WakerId,
}

impl Timer {
    #[inline(always)]
    pub fn after(duration: Duration) -> Self {
        let duration = sys::to_nanos(duration);
        current::clock(|clock| {
            let fresh = (!clock.is_virtual())
                .then(|| Fresh(NonZero::<Nanos>::MIN.saturating_add(duration)));
            Self {
                deadline: clock.now().saturating_add(duration),
                fresh,
                timers: None,
                armed: None,
            }
        })
    }

    #[inline]
    pub fn at(deadline: Instant) -> Self {
        Self { deadline: sys::from_instant(deadline), fresh: None, timers: None, armed: None }
    }

    /// For a duration too long to count, this is centuries away.
    pub fn deadline(&self) -> Instant {
        sys::to_instant(self.deadline)
    }

    /// For the first poll, which shows what clock the timer is to go by.
    #[inline]
    fn begin_on(&mut self, clock: &Clock) {
        if let Some(Fresh(duration)) = self.fresh.take()
            && clock.is_virtual()
        {
            self.deadline = clock.now().saturating_add(duration.get() - 1);
        }
    }

    #[inline]
    pub fn poll_elapsed(&mut self, cx: &Context<'_>) -> Poll<()> {
        if self.fresh.is_some_and(|Fresh(duration)| duration.get() > 1) {
            note_wait(cx.waker(), WaitReason::Timer);
            self.arm(cx.waker().clone());
            return Poll::Pending;
        }
        self.poll_lateness(cx).map(drop)
    }

    /// Always reads the clock. Ready with how long ago the deadline passed.
    pub fn poll_lateness(&mut self, cx: &Context<'_>) -> Poll<Nanos> {
        let now = match &self.timers {
            Some(timers) => timers.clock().now(),
            None => current::clock(|clock| {
                self.begin_on(clock);
                clock.now()
            }),
        };
        if now >= self.deadline {
            self.disarm();
            return Poll::Ready(now - self.deadline);
        }
        note_wait(cx.waker(), WaitReason::Timer);
        let (Some(timers), Some(armed)) = (&self.timers, &mut self.armed) else {
            self.arm(cx.waker().clone());
            return Poll::Pending;
        };
        // If it fires or closes from now on, the stored waker is called. A wake for an earlier
        // close makes the flag visible.
        if armed.waker != WakerId::of(cx.waker()) || timers.is_closed() {
            let mut waker = cx.waker().clone();
            armed.waker = WakerId::of(&waker);
            if !timers.swap_waker(armed.key, &mut waker) {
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
        (self.deadline, self.fresh) = (sys::from_instant(deadline), None);
        if let (Some(timers), Some(armed)) = (&self.timers, &self.armed)
            && !timers.reschedule(armed.key, self.deadline)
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
        if let (Some(timers), Some(armed)) = (&self.timers, self.armed.take())
            && timers.next_deadline() <= self.deadline
        {
            drop(timers.cancel(armed.key));
        }
    }

    fn arm(&mut self, mut waker: Waker) {
        self.armed = None;
        let id = WakerId::of(&waker);
        let mut timers =
            Worker::with_current(|worker| match (self.timers.take(), worker.map(nearest_timers)) {
                (Some(old), Some(near)) if !near.shares_runtime_with(&old) => old,
                (Some(old), Some(near)) if Arc::ptr_eq(near, &old) => old,
                (_, Some(near)) => Arc::clone(near),
                (old, None) => old.unwrap_or_else(|| first_timers(&current::without_worker())),
            });
        self.begin_on(timers.clock());
        let key = loop {
            match timers.arm(self.deadline, waker) {
                Ok(key) => break key,
                // That runtime has shut down, which the default one never does.
                Err(refused) => {
                    (timers, waker) = (first_timers(current::default_runtime()), refused)
                }
            }
        };
        (self.timers, self.armed) = (Some(timers), Some(Armed { key, waker: id }));
    }
}

/// Calls `waker` after `duration`, or sooner if the runtime shuts down. It cannot be cancelled.
fn wake_after(duration: Duration, waker: Waker) {
    let mut timer = Timer::after(duration);
    let arm_as_upkeep =
        |worker: Option<&Worker<'_>>| match worker.and_then(|it| it.shared().deterministic()) {
            Some(scheduler) => scheduler.upkeep.arm(timer.deadline, waker).map(drop),
            None => Err(waker),
        };
    if let Err(waker) = Worker::with_current(arm_as_upkeep) {
        timer.arm(waker);
        timer.armed = None;
    }
}

/// Those of the worker's P. Threads with no P share the first P's.
#[inline]
fn nearest_timers<'a>(worker: &'a Worker<'_>) -> &'a Arc<Timers> {
    &worker.shared().drivers.timers[worker.proc().unwrap_or(0)]
}

#[cold]
fn first_timers(runtime: &Shared) -> Arc<Timers> {
    Arc::clone(&runtime.drivers.timers[0])
}

impl Drop for Timer {
    #[inline]
    fn drop(&mut self) {
        self.disarm();
    }
}

impl fmt::Debug for Timer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timer")
            .field("left", &current::clock(|clock| clock.time_until(self.deadline)))
            .finish()
    }
}

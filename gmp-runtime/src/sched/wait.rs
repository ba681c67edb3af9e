//! Waiting for a future without `.await`.

use super::parker::Parker;
use super::sleepers::Bed;
use super::{Worker, lull};
use crate::g::{self, Away, StayPut, ThreadState, budget};
use crate::sys;
use gmp_core::{NEVER, Nanos};
use std::cell::Cell;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Wake};
use std::thread;
use tokio::runtime::RuntimeFlavor;

/// A thread that runs out of budget yields at most this often, since that costs two thread switches.
const YIELD_INTERVAL: Nanos = 1_000_000;

/// Blocking-style waiting, for any future and in any context.
pub trait Wait: IntoFuture + Sized {
    /// Runs the future to its end and returns its output. Other Gs run meanwhile.
    ///
    /// | the caller | while it waits |
    /// |---|---|
    /// | a stackful G | switches stacks, and holds no thread |
    /// | a `go` closure, or an async G | keeps its thread and gives up its P |
    /// | any other thread | sleeps |
    ///
    /// ```
    /// use gmp_runtime::prelude::*;
    ///
    /// assert_eq!(gmp_runtime::go(|| 6 * 7).wait().unwrap(), 42);
    /// ```
    ///
    /// # Panics
    /// If this would put the last of the runtime's
    /// [`max_threads`](crate::Builder::max_threads) to sleep, leaving none to wake the others.
    #[inline]
    fn wait(self) -> Self::Output {
        let mut future = pin!(self.into_future());
        let (stay, can_switch) = ThreadState::with(|thread| {
            let stay = StayPut::on(thread);
            let can_switch = stay.can_switch() && !is_in_scheduler(thread);
            (stay, can_switch)
        });
        if can_switch {
            return stay.switch_until(future);
        }
        // Inside a task, tokio's futures spend its budget, which is renewed only when the task yields.
        let mut future = pin!(tokio::task::unconstrained(future.as_mut()));
        park_until(Limit::Enforce, |cx| future.as_mut().poll(cx))
    }
}

impl<F: IntoFuture> Wait for F {}

/// Whether the caller is a backend. Its stack must stay on this thread, since it has the P on loan.
#[inline]
fn is_in_scheduler(thread: &ThreadState) -> bool {
    Worker::with_that_of(thread, |worker| {
        worker.is_some_and(|it| it.machine.tenure.observe().in_scheduler())
    })
}

/// Whether a wait may put the runtime's last thread to sleep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Limit {
    Enforce,
    /// The caller cannot unwind. If it is the last, the keeper adds a thread to wake it.
    Waive,
}

impl Wake for Parker {
    fn wake(self: Arc<Self>) {
        self.unpark();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.unpark();
    }
}

/// Calls `poll` until it is ready. In between, the thread sleeps and holds no P.
#[inline(never)]
pub(super) fn park_until<R>(limit: Limit, mut poll: impl FnMut(&mut Context<'_>) -> Poll<R>) -> R {
    thread_local! {
        static SPARE: Cell<Option<Bed>> = const { Cell::new(None) };
    }
    // A waker that an earlier future kept may wake this wait for nothing, which is harmless.
    let bed = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_else(Bed::new);
    let Bed { parker, waker } = &bed;
    let output = Worker::with_current(|worker| {
        let _budget = worker.filter(|worker| worker.is_machine()).map(|_| budget::lend(waker));
        loop {
            g::forget_waits(waker);
            match (poll(&mut Context::from_waker(waker)), worker) {
                (Poll::Ready(output), _) => return output,
                (Poll::Pending, Some(worker)) => worker.sleep(parker, limit),
                (Poll::Pending, None) => {
                    lull::suspect_deadlock_anywhere();
                    park(parker, false);
                }
            }
        }
    });
    let _ = SPARE.try_with(|spare| spare.set(Some(bed)));
    output
}

/// Sleeps until a wake.
fn park(parker: &Parker, is_machine: bool) {
    // tokio puts some wakes off until its caller yields, such as that of its `yield_now`. Under its
    // scheduler, the future is polled again every 10 ms, with or without a wake.
    let is_single_threaded =
        |it: tokio::runtime::Handle| it.runtime_flavor() == RuntimeFlavor::CurrentThread;
    if tokio::task::try_id().is_some()
        || (!is_machine && tokio::runtime::Handle::try_current().is_ok_and(is_single_threaded))
    {
        parker.park(sys::now() + 10_000_000);
        return;
    }
    while !parker.park(NEVER) {}
}

impl Worker<'_> {
    fn sleep(&self, parker: &Parker, limit: Limit) {
        let woken = parker.take_wake();
        if self.is_machine() && budget::refill() && woken {
            let now = sys::now();
            if now < self.next_yield.get() {
                return;
            }
            self.next_yield.set(now + YIELD_INTERVAL);
        }
        let asleep = (!woken && self.is_machine()).then(|| self.count_asleep(limit));
        let _away = self.machine.doing.away(Away::Waiting);
        let old = self.release_proc();
        self.shared.suspect_deadlock();
        if !woken {
            park(parker, self.is_machine());
        }
        if asleep.is_some() {
            self.shared.threads.asleep.fetch_sub(1, Relaxed);
        }
        self.regain_proc(old);
    }

    fn count_asleep(&self, limit: Limit) {
        let (threads, max) = (&self.shared.threads, self.shared.settings.max_threads);
        // A second panic would abort, and after shutdown no thread is needed.
        let may_be_last = limit == Limit::Waive || thread::panicking() || self.shared.is_closing();
        let join = |others: usize| (may_be_last || others + 1 < max).then_some(others + 1);
        match threads.asleep.fetch_update(Relaxed, Relaxed, join) {
            Ok(others) if others + 1 < max => {}
            Ok(_) => threads.keeper.unpark(),
            Err(_) => {
                panic!("this wait would put the last of max_threads ({max}) threads to sleep")
            }
        }
    }
}

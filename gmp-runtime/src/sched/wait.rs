//! Waiting for a future without `.await`.

use super::threads::{ThreadWaker, WaitParker, Woken};
use super::{Shared, Worker, blocking, idle_hint};
use crate::context::{NoPreemptGuard, NoSwitchGuard, ThreadContext, budget};
use crate::g::{self, BlockReason};
use crate::stack;
use crate::util::unwind;
use gmp_core::Status;
use gmp_core::tuning::POLL_INTERVAL_UNDER_TOKIO;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};
use std::thread;
use std::time::Duration;
use tokio::runtime::RuntimeFlavor;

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
        let no_switch = ThreadContext::with(|context| {
            if is_inside_runtime(context) {
                abort_for_wait();
            }
            NoSwitchGuard::on(context)
        });
        if stack::can_switch(&no_switch) {
            return stack::switch_until(&no_switch, future);
        }
        // Inside a task, tokio's futures spend its budget, which is renewed only when the task yields.
        let mut future = pin!(tokio::task::unconstrained(future.as_mut()));
        park_until(LastThread::Panics, |cx| future.as_mut().poll(cx))
    }
}

impl<F: IntoFuture> Wait for F {}

/// Whether the scheduler, or a holder of one of the runtime's locks, is further up the stack.
#[inline]
pub(super) fn is_inside_runtime(context: &ThreadContext) -> bool {
    let in_scheduler = |worker: &Worker<'_>| worker.record().status.get().in_scheduler();
    NoPreemptGuard::is_held(context)
        || Worker::with_that_of(context, |it| it.is_some_and(in_scheduler))
}

/// What is further up the stack cannot move to another thread, or stay unfinished while this sleeps.
#[cold]
fn abort_for_wait() {
    unwind::abort_on_panic(|| panic!("a run queue or an allocator called the runtime"));
}

/// Runs the future in `slot` to its end, with this thread working for `runtime`.
///
/// It takes the future by reference, since each call would otherwise copy it on the stack.
pub(crate) fn block_on<F: IntoFuture>(runtime: &Arc<Shared>, slot: &mut Option<F>) -> F::Output {
    let mut wait = || slot.take().expect("the slot holds a future").wait();
    if Worker::with_own(runtime, |worker| worker.is_some()) {
        return wait();
    }
    let as_guest = |worker: &Worker<'_>| match runtime.deterministic() {
        Some(scheduler) => scheduler.as_guest(worker, wait),
        None => wait(),
    };
    blocking(|| Worker::work_for(runtime, Status::GUEST, as_guest))
}

/// What a wait does if it would put the last of `max_threads` to sleep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LastThread {
    Panics,
    /// For a caller that cannot unwind. The spawner adds a thread to wake it.
    MaySleep,
}

/// Calls `poll` until it is ready. In between, the thread sleeps and holds no P.
#[inline(never)]
pub(crate) fn park_until<R>(
    last: LastThread,
    mut poll: impl FnMut(&mut Context<'_>) -> Poll<R>,
) -> R {
    ThreadWaker::with(|parker, waker| {
        Worker::with_current(|worker| {
            if let Some(worker) = worker
                && let Some(scheduler) = worker.deterministic()
            {
                return scheduler.wait(worker, last, &mut poll);
            }
            let _budget = worker.filter(|it| !it.record().is_guest()).map(|_| budget::lend(waker));
            loop {
                g::forget_waits(waker);
                match (poll(&mut Context::from_waker(waker)), worker) {
                    (Poll::Ready(output), _) => return output,
                    (Poll::Pending, Some(worker)) => sleep_without_proc(worker, parker, last),
                    (Poll::Pending, None) => {
                        idle_hint::before_sleep_outside();
                        parker.sleep(longest_sleep(false));
                    }
                }
            }
        })
    })
}

fn sleep_without_proc(worker: &Worker<'_>, parker: &WaitParker, last: LastThread) {
    let (shared, is_machine) = (worker.shared(), !worker.record().is_guest());
    let woken = parker.take_wake();
    if is_machine && budget::refill() && woken && !worker.take_turn_to_yield() {
        return;
    }
    let is_counted = is_machine && !woken;
    if is_counted {
        let max = shared.settings.max_threads;
        // A second panic would abort, and after shutdown no thread is needed.
        let may_be_last =
            last == LastThread::MaySleep || thread::panicking() || shared.flags.is_closing();
        let may_sleep = shared.threads.begin_wait(max, may_be_last);
        assert!(may_sleep, "this wait would put the last of max_threads ({max}) threads to sleep");
    }
    worker.record().waits_since.store(shared.advance_wait_clock(), Relaxed);
    let _blocked = worker.record().activity.block(BlockReason::Waiting);
    let old = worker.release_proc();
    idle_hint::before_sleep(shared);
    if !woken && sleep(worker, parker, is_machine) == Woken::Pinned {
        return shared.scheduler.await_hand_over(worker);
    }
    if is_counted {
        shared.threads.end_wait();
    }
    worker.regain_proc(old);
}

/// Sleeps until a wake.
fn sleep(worker: &Worker<'_>, parker: &WaitParker, is_machine: bool) -> Woken {
    if !is_machine || !worker.local().wants_proc() {
        parker.sleep(longest_sleep(is_machine));
    } else if !worker.wait_spin.spin(worker.shared(), parker) {
        return parker.sleep_as_machine(worker, longest_sleep(true));
    }
    Woken::WithoutProc
}

/// tokio puts some wakes off until its caller yields, such as that of its `yield_now`. So under its
/// scheduler, the future is polled at intervals, with or without a wake.
fn longest_sleep(is_machine: bool) -> Option<Duration> {
    let is_single_threaded =
        |it: tokio::runtime::Handle| it.runtime_flavor() == RuntimeFlavor::CurrentThread;
    let is_under_tokio = tokio::task::try_id().is_some()
        || (!is_machine && tokio::runtime::Handle::try_current().is_ok_and(is_single_threaded));
    is_under_tokio.then_some(POLL_INTERVAL_UNDER_TOKIO)
}

//! Acquisitions make a G yield, and contexts never do.

use crate::common::on_every_backend;
use gmp_runtime::prelude::*;
use gmp_runtime::sync::{Mutex, RwLock, Semaphore, WaitGroup};
use gmp_runtime::{Ctx, Preemption, spawn};
use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

/// Runs `test` as the only G of a runtime that only a yield can switch.
fn unpreempted<F: Future<Output = ()> + Send + 'static>(test: impl Fn() -> F) {
    on_every_backend(|builder| {
        let rt = builder.procs(1).preemption(Preemption::Off).build().unwrap();
        rt.spawn(test()).wait().unwrap();
    });
}

/// How often `work` was pending.
async fn yields_of(work: impl Future<Output = ()>) -> usize {
    let (mut work, mut yields) = (pin!(work), 0);
    poll_fn(|cx| {
        let poll = work.as_mut().poll(cx);
        yields += usize::from(poll.is_pending());
        poll
    })
    .await;
    yields
}

macro_rules! yields_in_a_loop {
    ($future:expr) => {
        yields_of(async {
            for _ in 0..1000 {
                let _output = $future.await;
            }
        })
        .await
    };
}

#[test]
fn a_loop_of_free_acquisitions_yields_and_one_on_a_context_does_not() {
    unpreempted(|| async {
        let (mutex, lock, semaphore) = (Mutex::new(()), RwLock::new(()), Semaphore::new(1));
        let yields = [
            yields_in_a_loop!(mutex.lock()),
            yields_in_a_loop!(lock.read()),
            yields_in_a_loop!(lock.write()),
            yields_in_a_loop!(semaphore.acquire()),
            yields_in_a_loop!(WaitGroup::new().join()),
        ];
        assert!(yields.iter().all(|yields| (1..100).contains(yields)), "{yields:?}");
        let live = Ctx::root();
        assert_eq!(yields_in_a_loop!(async {}.until(&live)), 0);
        assert_eq!(yields_in_a_loop!(live.with_timeout(Duration::ZERO).done()), 0);
    });
}

#[test]
fn a_forced_yield_comes_before_the_lock_is_taken() {
    unpreempted(|| async {
        let mutex = Mutex::new(());
        poll_fn(|cx| {
            // Only the first refusal is certain, since a spent budget is renewed after a while.
            loop {
                let mut lock = pin!(mutex.lock());
                if lock.as_mut().poll(cx).is_pending() {
                    assert!(mutex.try_lock().is_some());
                    return Poll::Ready(());
                }
            }
        })
        .await;
    });
}

#[test]
fn one_g_can_poll_more_waiters_than_its_budget() {
    static SEMAPHORE: Semaphore = Semaphore::new(1);
    unpreempted(|| async {
        let holder = SEMAPHORE.acquire().await;
        spawn(async { drop(holder) });
        let mut waiters: Vec<_> = (0..400).map(|_| Box::pin(SEMAPHORE.acquire())).collect();
        poll_fn(|cx| {
            waiters.retain_mut(|waiter| waiter.as_mut().poll(cx).is_pending());
            // Whoever is served next is now polled last.
            waiters.reverse();
            if waiters.is_empty() { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
        assert_eq!(SEMAPHORE.available_permits(), 1);
    });
}

#[test]
fn a_g_that_never_yields_still_sees_its_timers_and_messages() {
    unpreempted(|| async {
        let (tx, rx) = gmp_runtime::chan::unbounded();
        (0..1000).for_each(|n| tx.try_send(n).unwrap());
        // As when these are merged with a stream that is always ready, `Pending` is ignored.
        poll_fn(|cx| {
            for _ in 0..1000 {
                let mut due = pin!(gmp_runtime::time::sleep(Duration::ZERO));
                while due.as_mut().poll(cx).is_pending() {}
                while pin!(rx.recv()).poll(cx).is_pending() {}
            }
            Poll::Ready(())
        })
        .await;
        assert!(rx.is_empty());
    });
}

//! Time is virtual, and exact.

use crate::common::watched;
use crate::{HOUR, MS, runtime, with_seed};
use gmp_runtime::prelude::*;
use gmp_runtime::sync::RwLock;
use gmp_runtime::{CancelCause, Ctx, spawn, spawn_blocking, time, yield_now};
use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

#[test]
fn every_kind_of_deadline_passes_at_once_and_only_on_its_own_runtime() {
    let untouched = spawn(time::sleep(HOUR));
    with_seed(0, async {
        let began = time::now();
        time::sleep(HOUR).await;
        time::sleep_until(began + 2 * HOUR).await;
        let mut ticker = time::ticker(HOUR / 60);
        for minute in 1..=60 {
            assert_eq!(ticker.tick().await - began, 2 * HOUR + minute * (HOUR / 60));
        }
        assert!(pending::<()>().timeout(HOUR).await.is_err());
        let ctx = Ctx::root().with_timeout(20 * HOUR);
        ctx.done().await;
        assert_eq!((ctx.cause(), time::now() - began), (Some(CancelCause::Deadline), 24 * HOUR));
    });
    assert!(!untouched.is_finished());
}

#[test]
fn a_timer_that_is_made_outside_counts_from_its_first_poll() {
    let rt = runtime(0);
    let now = || rt.block_on(async { time::now() });
    let began = now();
    watched("the timers", || {
        rt.block_on(time::sleep(HOUR));
        rt.block_on(rt.spawn(time::sleep(HOUR))).unwrap();
        assert!(rt.block_on(pending::<()>().timeout(HOUR)).is_err());
        rt.block_on(time::ticker(HOUR).tick());
    });
    assert_eq!(now() - began, 4 * HOUR);
}

#[test]
fn the_clock_stands_still_between_calls_of_block_on() {
    let rt = runtime(0);
    let began = rt.block_on(async {
        spawn(async {
            loop {
                time::sleep(MS).await;
            }
        });
        time::now()
    });
    thread::sleep(30 * MS);
    assert_eq!(rt.block_on(async { time::now() }), began);
}

#[test]
fn no_timeout_fires_around_a_blocking_call() {
    // The longer one loses its P.
    for pause in [10 * MS, 300 * MS] {
        let job = async { spawn_blocking(move || thread::sleep(pause)).timeout(MS).await };
        assert!(with_seed(0, job).is_ok());
    }
}

#[test]
fn a_ready_future_beats_its_limit_whatever_the_budget() {
    for seed in 0..40 {
        with_seed(seed, async {
            let lock = RwLock::new(());
            for _ in 0..10 {
                assert!(lock.read().timeout(Duration::ZERO).await.is_ok());
            }
        });
    }
}

#[test]
fn a_g_that_polls_for_a_sleeper_does_not_stop_the_clock() {
    with_seed(0, async {
        let (flag, began) = (Arc::new(AtomicBool::new(false)), time::now());
        let theirs = Arc::clone(&flag);
        spawn(async move {
            time::sleep(HOUR).await;
            theirs.store(true, SeqCst);
        });
        let poller = spawn(async move {
            while !flag.load(SeqCst) {
                yield_now().await;
            }
        });
        poller.await.unwrap();
        assert_eq!(time::now() - began, HOUR);
    });
}

#[test]
fn turns_that_nobody_uses_are_taken_back_before_a_later_timeout() {
    let lock = RwLock::new(());
    let rounds = async {
        for _ in 0..200 {
            let held = lock.write().await;
            let mut kept = std::pin::pin!(lock.write());
            gmp_runtime::select! { biased; _ = &mut kept => unreachable!(), default => {} }
            drop(held);
            drop(lock.write().await);
        }
    };
    assert!(with_seed(0, rounds.timeout(HOUR)).is_ok());
}

#[test]
fn the_timers_of_a_lock_do_not_slow_a_year() {
    static LOCK: RwLock<()> = RwLock::new(());
    with_seed(0, async {
        let reading = LOCK.read().await;
        let writer = spawn(async { drop(LOCK.write().await) });
        time::sleep(MS).await;
        let reader = spawn(async { drop(LOCK.read().await) });
        time::sleep(365 * 24 * HOUR).await;
        assert!(!writer.is_finished() && !reader.is_finished());
        drop(reading);
        reader.await.and(writer.await).unwrap();
    });
}

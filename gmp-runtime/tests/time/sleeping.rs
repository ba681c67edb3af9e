//! When sleeps end, in what order, and whom they wake.

use crate::common::{fewer, on_every_runtime, on_seeds};
use crate::support::{HOUR, MS, poll_with, start, waker_fn};
use gmp_runtime::prelude::*;
use gmp_runtime::{spawn, time};
use std::sync::mpsc::{self, TryRecvError};
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::time::{Duration, Instant};

#[test]
fn no_sleep_ends_early() {
    on_every_runtime(&[1, 2], |rt| {
        rt.block_on(async {
            let sleeper = |n: u64| async move {
                let (began, duration) = (Instant::now(), Duration::from_nanos(n * 4_999));
                time::sleep(duration).await;
                assert!(began.elapsed() >= duration);
            };
            for g in (0..2_000).map(|n| spawn(sleeper(n))).collect::<Vec<_>>() {
                g.await.unwrap();
            }
            sleeper(100).await;
        });
    });
}

#[test]
fn waiters_wake_in_deadline_order_and_ties_in_arming_order() {
    on_seeds(|| async {
        const STEPS: [u32; 13] = [4, 7, 1, 4, 9, 0, 2, 7, 3, 4, 8, 1, 5];
        let (report, woken) = mpsc::channel();
        let mut sleeps = STEPS.map(|_| time::sleep(HOUR));
        for (index, sleep) in sleeps.iter_mut().enumerate() {
            let report = report.clone();
            let waker = waker_fn(move || report.send(index).unwrap());
            assert!(poll_with(sleep, &waker).is_pending());
        }
        sleeps.iter_mut().zip(STEPS).for_each(|(sleep, n)| sleep.reset(time::now() + MS * n));
        time::sleep(HOUR).await;
        let mut expected: Vec<_> = (0..STEPS.len()).collect();
        expected.sort_by_key(|&index| STEPS[index]);
        assert_eq!(woken.try_iter().collect::<Vec<_>>(), expected);
    });
}

#[test]
fn a_deadline_in_the_past_is_ready_at_the_first_poll() {
    for deadline in [Instant::now(), Instant::now() - HOUR] {
        let mut sleep = time::sleep_until(deadline);
        assert_eq!(sleep.deadline(), deadline);
        assert!(poll_with(&mut sleep, Waker::noop()).is_ready());
        assert!(poll_with(&mut sleep, Waker::noop()).is_ready());
    }
}

#[test]
fn a_reset_into_the_past_always_wakes_the_waiter() {
    on_every_runtime(&[1, 2], |rt| {
        for _ in 0..fewer(1_000) {
            let mut sleep = time::sleep(HOUR);
            let wakes = rt.block_on(async { start(&mut sleep) });
            for _ in 0..10 {
                sleep.reset(Instant::now() + HOUR);
                sleep.reset(Instant::now() - MS);
            }
            wakes.recv().unwrap();
            assert!(poll_with(&mut sleep, Waker::noop()).is_ready());
        }
    });
}

#[test]
fn a_reset_to_later_does_not_fire_at_the_old_deadline() {
    on_seeds(|| async {
        let (mut sleep, began) = (time::sleep(HOUR), time::now());
        let wakes = start(&mut sleep);
        sleep.reset(began + 20 * MS);
        sleep.reset(began + 40 * MS);
        time::sleep(HOUR).await;
        assert_eq!(wakes.try_iter().collect::<Vec<_>>(), [began + 40 * MS]);
    });
}

#[test]
fn an_elapsed_sleep_can_be_reset_and_used_again() {
    on_seeds(|| async {
        let mut sleep = time::sleep(Duration::ZERO);
        for _ in 0..20 {
            let deadline = time::now() + HOUR;
            sleep.reset(deadline);
            (&mut sleep).await;
            assert_eq!(time::now(), deadline);
        }
    });
}

#[test]
fn only_the_latest_waker_is_kept() {
    on_every_runtime(&[1], |rt| {
        let mut sleep = time::sleep(HOUR);
        let (first, second) = rt.block_on(async { (start(&mut sleep), start(&mut sleep)) });
        assert_eq!(first.try_recv(), Err(TryRecvError::Disconnected));
        sleep.reset(Instant::now());
        second.recv().unwrap();
    });
}

#[test]
fn wakers_may_use_timers_when_called_or_dropped() {
    on_every_runtime(&[1], |rt| {
        rt.block_on(async {
            // Each waker owns an armed sleep of the same P, which is cancelled with it.
            let owning_waker = || {
                let mut owned = time::sleep(HOUR);
                let wakes = start(&mut owned);
                let owned = Arc::new(Mutex::new(owned));
                (waker_fn(move || owned.lock().unwrap().reset(Instant::now() + HOUR)), wakes)
            };
            let mut sleep = time::sleep(HOUR);
            let arm = |sleep: &mut time::Sleep| {
                let (waker, owned_wakes) = owning_waker();
                assert!(poll_with(sleep, &waker).is_pending());
                owned_wakes
            };
            let (replaced, fired) = (arm(&mut sleep), arm(&mut sleep));
            sleep.reset(Instant::now());
            let cancelled = arm(&mut time::sleep(HOUR));
            assert!([replaced, fired, cancelled].iter().all(|wakes| wakes.recv().is_err()));
        });
    });
}

#[test]
fn a_forgotten_sleep_still_fires_and_frees_its_waker() {
    on_every_runtime(&[1], |rt| {
        let mut sleep = time::sleep(HOUR);
        let wakes = rt.block_on(async { start(&mut sleep) });
        sleep.reset(Instant::now() + MS);
        std::mem::forget(sleep);
        assert_eq!(wakes.iter().count(), 1);
    });
}

#[test]
fn timers_can_be_moved_and_shared() {
    fn check<T: Send + Sync + Unpin + std::fmt::Debug>(value: T, name: &str) {
        assert!(format!("{value:?}").starts_with(name));
    }
    check(time::sleep(MS), "Sleep");
    check(time::ticker(MS), "Ticker");
    check(time::sleep(MS).timeout(MS), "WithTimeout");
}

use crate::common::on_every_runtime;
use crate::common::on_seeds;
use crate::support::{KINDS, Kind, Manual, join_all, panic_message, start_mixed};
use gmp_runtime::prelude::*;
use gmp_runtime::sync::Mutex;
use gmp_runtime::yield_now;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

#[test]
fn every_kind_of_waiter_is_excluded_across_a_wait() {
    on_every_runtime(&[1, 4], |rt| {
        let total = Arc::new(Mutex::new(0));
        join_all(start_mixed(&rt, 10, &total, |total, _| async move {
            for turn in 0..500 {
                let mut total = total.lock().await;
                let before = *total;
                if turn % 10 == 0 {
                    yield_now().await;
                }
                *total = before + 1;
            }
        }));
        assert_eq!(*total.try_lock().unwrap(), 5000);
    });
}

#[test]
fn a_holder_that_relocks_at_once_starves_nobody() {
    on_every_runtime(&[1, 2], |rt| {
        for (greedy, other) in KINDS.into_iter().zip(KINDS.into_iter().cycle().skip(1)) {
            let turns = Arc::new(Mutex::new(0));
            let (theirs, (begun, has_begun)) = (Arc::clone(&turns), mpsc::channel());
            let greedy = greedy.start(&rt, async move {
                while let guard = theirs.lock().await
                    && *guard < 10
                {
                    let _ = begun.send(());
                    let start = Instant::now();
                    while start.elapsed() < Duration::from_micros(100) {}
                }
            });
            has_begun.recv().unwrap();
            let ours = Arc::clone(&turns);
            let other = other.start(&rt, async move {
                for _ in 0..10 {
                    gmp_runtime::time::sleep(Duration::from_micros(100)).await;
                    *ours.lock().await += 1;
                }
            });
            join_all(vec![other, greedy]);
            assert_eq!(*turns.try_lock().unwrap(), 10);
        }
    });
}

#[test]
fn newcomers_barge_until_a_waiter_has_lost_for_a_millisecond() {
    on_seeds(|| async {
        let mutex = Mutex::new(());
        let holder = mutex.try_lock().unwrap();
        let mut waiter = Manual::waiting(mutex.lock());
        drop(holder);
        let barger = mutex.try_lock().expect("a free mutex goes to a newcomer");
        gmp_runtime::time::sleep(Duration::from_millis(2)).await;
        assert!(waiter.is_woken() && waiter.poll().is_pending());
        drop(barger);
        assert!(mutex.try_lock().is_none());
        let newcomer = Manual::waiting(mutex.lock());
        drop(waiter.finish());
        drop(mutex.try_lock().expect("the reservation ends with the starving waiter's turn"));
        drop(newcomer.finish());
    });
}

#[test]
fn a_starving_waiter_that_is_dropped_frees_its_reservation() {
    on_seeds(|| async {
        let mutex = Mutex::new(());
        let holder = mutex.try_lock().unwrap();
        let mut waiter = Manual::waiting(mutex.lock());
        gmp_runtime::time::sleep(Duration::from_millis(2)).await;
        assert!(waiter.poll().is_pending());
        drop(holder);
        assert!(mutex.try_lock().is_none());
        drop(waiter);
        assert!(mutex.try_lock().is_some());
    });
}

#[test]
fn waiters_are_woken_one_at_a_time_in_order() {
    on_seeds(|| async {
        let mutex = Mutex::new(());
        let mut holder = mutex.try_lock().unwrap();
        let mut waiters: Vec<_> = (0..100).map(|_| Manual::waiting(mutex.lock())).collect();
        while !waiters.is_empty() {
            drop(holder);
            let first = waiters.remove(0);
            assert!(
                waiters.iter_mut().all(|behind| !behind.is_woken() && behind.poll().is_pending())
            );
            holder = first.finish();
        }
    });
}

#[test]
fn a_panic_unlocks_and_does_not_poison() {
    let mutex = Mutex::new(0);
    panic_message(|| {
        let mut value = mutex.lock().wait();
        *value = 1;
        panic!("in the critical section")
    });
    assert_eq!(mutex.into_inner(), 1);
}

#[test]
fn a_guard_can_be_dropped_on_another_thread() {
    on_every_runtime(&[1], |rt| {
        let mutex = Arc::new(Mutex::new(0));
        let (mut guard, theirs) = (mutex.lock().wait(), Arc::clone(&mutex));
        let waiter = Kind::Async.start(&rt, async move { assert_eq!(*theirs.lock().await, 1) });
        thread::scope(|scope| drop(scope.spawn(move || *guard = 1)));
        waiter();
    });
}

#[test]
fn the_value_can_be_unsized_borrowed_and_printed() {
    let mut mutex = Mutex::from([1, 2]);
    mutex.get_mut()[0] = 3;
    let slice: &Mutex<[u8]> = &mutex;
    assert_eq!(format!("{slice:?}"), "Mutex([3, 2])");
    let guard = slice.try_lock().unwrap();
    assert_eq!(format!("{slice:?} {guard:?}"), "Mutex(<locked>) [3, 2]");
}

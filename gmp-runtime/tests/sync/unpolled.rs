//! Waiters that are kept but no longer polled.

use crate::common::{eventually, fewer, in_g, on_every_runtime, watched};
use crate::support::Manual;
use gmp_runtime::prelude::*;
use gmp_runtime::sync::{Mutex, RwLock, Semaphore};
use gmp_runtime::{select, yield_now};
use std::pin::pin;
use std::thread;
use std::time::Duration;

#[test]
fn a_g_can_lock_while_it_keeps_an_unchosen_arm_that_waits_for_the_same_lock() {
    on_every_runtime(&[1], |rt| {
        in_g(&rt, async {
            let mutex = Mutex::new(());
            let held = mutex.lock().await;
            let mut kept = pin!(mutex.lock());
            select! { _ = &mut kept => unreachable!(), () = yield_now() => {} }
            drop(held);
            let mut other = pin!(mutex.lock());
            let held = mutex.try_lock();
            select! { _ = &mut other => unreachable!(), () = yield_now() => {} }
            drop(held);
            drop(other.await);
            drop(kept.await);
        });
    });
}

#[test]
fn every_lock_gets_past_any_number_of_waiters_that_are_not_polled() {
    fn pass<'a, G: 'a, F: Future<Output = G> + 'a>(acquire: impl Fn() -> F) {
        for dead in [1, fewer(20_000)] {
            let held = acquire().wait();
            let dead = Vec::from_iter((0..dead).map(|_| Manual::waiting(acquire())));
            let mut live = Box::pin(acquire());
            drop(Manual::waiting(&mut live));
            drop(held);
            drop((live.wait(), dead));
        }
    }
    watched("this thread", || {
        let (mutex, lock, semaphore) = (Mutex::new(()), RwLock::new(()), Semaphore::new(3));
        pass(|| mutex.lock());
        pass(|| lock.write());
        pass(|| semaphore.acquire_many(2));
    });
}

#[test]
fn a_waiter_that_wants_too_much_and_is_not_polled_keeps_nobody_from_what_is_free() {
    watched("this thread", || {
        let (lock, semaphore) = (RwLock::new(()), Semaphore::new(1));
        let _reader = lock.try_read();
        let _dead = (Manual::waiting(lock.write()), Manual::waiting(semaphore.acquire_many(2)));
        drop((lock.read().wait(), semaphore.acquire().wait()));
    });
}

#[test]
fn callers_that_never_wait_get_past_waiters_that_are_not_polled() {
    watched("this thread", || {
        let mutex = Mutex::new(());
        let held = mutex.try_lock();
        let mut starving = Manual::waiting(mutex.lock());
        // Only time can make a waiter starve.
        thread::sleep(Duration::from_millis(2));
        assert!(starving.poll().is_pending());
        drop(held);
        eventually(|| mutex.try_lock().is_some());

        let lock = RwLock::new(());
        let reader = lock.try_read();
        let mut writer = Manual::waiting(lock.write());
        eventually(|| lock.try_read().is_some());
        assert!(writer.poll().is_pending());
        drop(reader);
        eventually(|| lock.try_write().is_some());
        assert!(writer.poll().is_ready() && starving.poll().is_ready());
    });
}

#[test]
fn callers_that_give_up_at_once_get_past_a_waiter_that_is_not_polled() {
    watched("this thread", || {
        let semaphore = Semaphore::new(1);
        let held = semaphore.try_acquire();
        let _dead = Manual::waiting(semaphore.acquire());
        drop(held);
        eventually(|| Manual::new(semaphore.acquire()).poll().is_ready());
    });
}

use crate::common::on_every_runtime;
use crate::common::waiters::with_timers_stopped;
use crate::support::{Manual, join_all, panic_message, start_mixed};
use gmp_runtime::prelude::*;
use gmp_runtime::sync::Semaphore;
use gmp_runtime::yield_now;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

#[test]
fn no_mix_of_waiters_holds_more_than_exist() {
    on_every_runtime(&[1, 4], |rt| {
        let shared = (Arc::new(Semaphore::new(3)), Arc::new(AtomicUsize::new(0)));
        join_all(start_mixed(&rt, 10, &shared, |(semaphore, held), n| async move {
            for turn in 0..100 {
                let count = (n + turn) % 3 + 1;
                let _permit = Arc::clone(&semaphore).acquire_many_owned(count).await;
                assert!(held.fetch_add(count, SeqCst) + count <= 3);
                yield_now().await;
                held.fetch_sub(count, SeqCst);
            }
        }));
        assert_eq!(shared.0.available_permits(), 3);
    });
}

#[test]
fn nobody_overtakes_a_waiter_that_wants_many() {
    with_timers_stopped(|| {
        let semaphore = Semaphore::new(1);
        let many = Manual::waiting(semaphore.acquire_many(3));
        let one = Manual::waiting(semaphore.acquire());
        assert!(semaphore.try_acquire().is_none());
        assert_eq!(semaphore.acquire_many(0).wait().count(), 0);
        semaphore.add_permits(1);
        assert!(!many.is_woken() && !one.is_woken());
        semaphore.add_permits(1);
        assert!(!one.is_woken());
        assert_eq!(many.finish().count(), 3);
        drop(one.finish());
        assert_eq!(semaphore.available_permits(), 3);
    });
}

#[test]
fn forgotten_permits_are_gone_and_owned_ones_come_back() {
    let semaphore = Arc::new(Semaphore::new(4));
    semaphore.try_acquire().unwrap().forget();
    Arc::clone(&semaphore).try_acquire_owned().unwrap().forget();
    assert!(Arc::clone(&semaphore).try_acquire_many_owned(3).is_none());
    let owned = Arc::clone(&semaphore).try_acquire_many_owned(2).unwrap();
    assert_eq!(semaphore.available_permits(), 0);
    std::thread::spawn(|| drop(owned)).join().unwrap();
    assert_eq!(semaphore.available_permits(), 2);
}

#[test]
fn too_many_permits_are_refused_and_nothing_is_lost() {
    const MAX: usize = Semaphore::MAX_PERMITS;
    let semaphore = Semaphore::new(MAX);
    let held = semaphore.try_acquire().unwrap();
    let messages = [
        panic_message(|| Semaphore::new(MAX + 1)),
        panic_message(|| semaphore.add_permits(1)),
        panic_message(|| semaphore.add_permits(usize::MAX)),
        panic_message(|| semaphore.acquire_many(MAX + 1).wait()),
    ];
    assert!(messages.iter().all(|message| message.contains("MAX_PERMITS")), "{messages:?}");
    assert!(semaphore.try_acquire_many(usize::MAX).is_none());
    held.forget();
    semaphore.add_permits(1);
    assert_eq!(semaphore.available_permits(), MAX);
}

use crate::common::on_every_runtime;
use crate::common::waiters::with_timers_stopped;
use crate::support::{Manual, join_all, start_mixed};
use gmp_runtime::sync::{RwLock, RwLockWriteGuard, WaitGroup};
use gmp_runtime::yield_now;
use std::sync::Arc;

#[test]
fn readers_never_see_half_a_write() {
    on_every_runtime(&[1, 4], |rt| {
        let pair = Arc::new(RwLock::new((0, 0)));
        join_all(start_mixed(&rt, 10, &pair, |pair, _| async move {
            for _ in 0..50 {
                let mut writer = pair.write().await;
                writer.0 += 1;
                yield_now().await;
                writer.1 += 1;
                drop(writer);
                let reader = pair.read().await;
                let first = reader.0;
                yield_now().await;
                assert_eq!(reader.1, first);
            }
        }));
        assert_eq!(*pair.try_read().unwrap(), (500, 500));
    });
}

#[test]
fn every_kind_of_reader_holds_it_at_once() {
    on_every_runtime(&[1], |rt| {
        let shared = (Arc::new(RwLock::new(())), WaitGroup::new());
        shared.1.add(5);
        join_all(start_mixed(&rt, 5, &shared, |(lock, arrived), _| async move {
            let _reader = lock.read().await;
            arrived.done();
            arrived.join().await;
            assert!(lock.try_write().is_none());
        }));
    });
}

#[test]
fn a_waiting_writer_blocks_new_readers_which_then_go_together() {
    with_timers_stopped(|| {
        let lock = RwLock::new(());
        let reader = lock.try_read().unwrap();
        let writer = Manual::waiting(lock.write());
        assert!(lock.try_read().is_none());
        let readers = [Manual::waiting(lock.read()), Manual::waiting(lock.read())];
        let last = Manual::waiting(lock.write());
        drop(reader);
        assert!(!readers.iter().any(Manual::is_woken));
        drop(writer.finish());
        let readers = readers.map(Manual::finish);
        assert!(!last.is_woken());
        drop(readers);
        drop(last.finish());
    });
}

#[test]
fn a_writer_that_gives_up_lets_the_readers_behind_it_in() {
    with_timers_stopped(|| {
        let lock = RwLock::new(());
        let _reader = lock.try_read().unwrap();
        let (writer, behind) = (Manual::waiting(lock.write()), Manual::waiting(lock.read()));
        drop(writer);
        drop(behind.finish());
        assert!(lock.try_read().is_some());
    });
}

#[test]
fn a_downgrade_admits_readers_and_no_writer() {
    with_timers_stopped(|| {
        let mut lock = RwLock::<u8>::default();
        *lock.get_mut() = 1;
        let mut guard = lock.try_write().unwrap();
        let (reader, writer) = (Manual::waiting(lock.read()), Manual::waiting(lock.write()));
        *guard += 1;
        let guard = RwLockWriteGuard::downgrade(guard);
        assert_eq!(*reader.finish(), 2);
        assert!(!writer.is_woken());
        drop(guard);
        *writer.finish() += 1;
        assert_eq!(format!("{lock:?}"), "RwLock(3)");
        assert_eq!(lock.into_inner(), 3);
    });
}

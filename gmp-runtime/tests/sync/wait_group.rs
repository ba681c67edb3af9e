use crate::common::on_every_runtime;
use crate::support::{Manual, join_all, panic_message, start_mixed};
use gmp_runtime::prelude::*;
use gmp_runtime::sync::WaitGroup;
use gmp_runtime::{Runtime, yield_now};
use std::future::pending;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[test]
fn sixteen_waiters_pass_only_after_the_last_done() {
    on_every_runtime(&[1, 4], |rt| {
        let (group, arrived) = (WaitGroup::new(), WaitGroup::new());
        for _reuse in 0..3 {
            let begun = Arc::new(AtomicUsize::new(0));
            group.add(16);
            arrived.add(16);
            let shared = (group.clone(), arrived.clone(), Arc::clone(&begun));
            let waiters = start_mixed(&rt, 16, &shared, |(group, arrived, begun), _| async move {
                arrived.done();
                group.join().await;
                assert_eq!(begun.load(SeqCst), 16);
            });
            arrived.join().wait();
            for _ in 0..16 {
                rt.spawn(yield_now()).wait().unwrap();
                begun.fetch_add(1, SeqCst);
                group.done();
            }
            join_all(waiters);
        }
    });
}

#[test]
fn a_count_out_of_range_panics_and_stays_as_it_was() {
    let group = WaitGroup::new();
    group.add(1);
    assert!(panic_message(|| group.add(usize::MAX)).contains("overflow"));
    group.done();
    assert!(panic_message(|| group.done()).contains("more often than work was added"));
    assert_eq!(group.count(), 0);
    group.join().wait();
}

#[test]
fn a_waiter_is_released_by_the_first_zero_after_it_arrived() {
    let group = WaitGroup::new();
    group.add(2);
    let mut early = Manual::waiting(group.join());
    group.done();
    assert!(!early.is_woken() && early.poll().is_pending());
    group.done();
    group.add(1);
    let late = Manual::waiting(group.join());
    early.finish();
    assert!(!late.is_woken());
    group.done();
    late.finish();
}

/// Notes its group's count when it is dropped.
struct Witness(WaitGroup, Arc<Mutex<Option<usize>>>);

impl Drop for Witness {
    fn drop(&mut self) {
        *self.1.lock().unwrap() = Some(self.0.count());
    }
}

/// Checks that the one member that `start` adds is counted down, and only after its captures drop.
fn assert_counted_down(start: impl FnOnce(&WaitGroup, Witness)) {
    let (group, seen) = (WaitGroup::new(), Arc::default());
    start(&group, Witness(group.clone(), Arc::clone(&seen)));
    group.join().wait();
    assert_eq!(*seen.lock().unwrap(), Some(1));
}

async fn hold(_witness: Witness) {
    pending().await
}

fn fail(_witness: Witness) {
    panic!("in a member");
}

fn within<T>(rt: &Runtime, f: impl FnOnce() -> T) -> T {
    rt.block_on(async { f() })
}

#[test]
fn a_member_is_counted_down_however_it_ends() {
    on_every_runtime(&[1, 2], |rt| {
        assert_counted_down(|group, witness| {
            let handle = within(&rt, || group.spawn(async move { witness.0.count() }));
            assert_eq!(handle.wait().unwrap(), 1);
        });
        assert_counted_down(|group, witness| drop(within(&rt, || group.go(|| drop(witness)))));
        assert_counted_down(|group, witness| {
            let handle = within(&rt, || group.spawn(async { fail(witness) }));
            assert!(handle.wait().unwrap_err().is_panic());
        });
        assert_counted_down(|group, witness| {
            assert!(within(&rt, || group.go(|| fail(witness))).wait().unwrap_err().is_panic());
        });
        assert_counted_down(|group, witness| within(&rt, || group.spawn(hold(witness)).abort()));
        assert_counted_down(|group, witness| within(&rt, || group.go(|| drop(witness)).abort()));

        let handle = rt.handle().clone();
        assert_counted_down(|group, witness| {
            within(&rt, || drop(group.spawn(hold(witness))));
            rt.shutdown(Duration::from_secs(30));
        });
        assert_counted_down(|group, witness| {
            let refused = handle.block_on(async { group.go(|| drop(witness)).await });
            assert!(refused.unwrap_err().is_cancelled());
        });
    });
}

#[test]
fn members_can_add_members() {
    fn branch(group: WaitGroup, leaves: Arc<AtomicUsize>, depth: u32) {
        if depth == 0 {
            leaves.fetch_add(1, SeqCst);
            return;
        }
        let (left, right) = ((group.clone(), Arc::clone(&leaves)), (group.clone(), leaves));
        group.spawn(async move { branch(left.0, left.1, depth - 1) });
        group.go(move || branch(right.0, right.1, depth - 1));
    }
    on_every_runtime(&[1, 4], |rt| {
        let (group, leaves) = (WaitGroup::new(), Arc::default());
        within(&rt, || branch(group.clone(), Arc::clone(&leaves), 10));
        group.join().wait();
        assert_eq!(leaves.load(SeqCst), 1024);
    });
}

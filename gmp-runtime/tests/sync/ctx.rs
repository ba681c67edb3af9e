use crate::common::{fewer, on_every_runtime, on_seeds, watched};
use crate::support::{Manual, join_all, start_mixed};
use gmp_runtime::prelude::*;
use gmp_runtime::sync::WaitGroup;
use gmp_runtime::{CancelCause, Cancelled, Ctx, time};
use std::future::pending;
use std::sync::Barrier;
use std::time::{Duration, Instant};
use std::{io, thread};

const HOUR: Duration = Duration::from_secs(3600);

#[test]
fn cancelling_goes_down_the_tree_and_never_up_or_across() {
    let root = Ctx::root();
    let (branch, sibling) = (root.child(), root.child());
    let leaf = branch.child().with_timeout(HOUR).child();
    drop(branch.clone());
    assert_eq!((leaf.cause(), leaf.check()), (None, Ok(())));
    branch.cancel();
    branch.cancel();
    for ended in [&branch, &leaf, &leaf.child(), &branch.with_timeout(Duration::ZERO)] {
        assert_eq!(ended.cause(), Some(CancelCause::Cancel));
    }
    assert!(!root.is_cancelled() && !sibling.is_cancelled());
}

#[test]
fn a_cancel_wakes_every_kind_of_waiter() {
    on_every_runtime(&[1, 4], |rt| {
        let shared = (Ctx::root(), WaitGroup::new());
        shared.1.add(10);
        let waiters = start_mixed(&rt, 10, &shared, |(root, arrived), n| async move {
            let own = if n < 5 { root.clone() } else { root.with_timeout(HOUR).child() };
            let work = async {
                arrived.done();
                pending::<()>().await;
            };
            assert_eq!(work.until(&own).await.unwrap_err().cause(), CancelCause::Cancel);
            own.done().await;
            assert!(root.is_cancelled());
        });
        shared.1.join().wait();
        shared.0.cancel();
        join_all(waiters);
    });
}

#[test]
fn a_deadline_wakes_every_kind_of_waiter_and_never_early() {
    on_every_runtime(&[1, 4], |rt| {
        let root = Ctx::root();
        let timed = root.with_timeout(Duration::from_millis(10));
        join_all(start_mixed(&rt, 5, &timed, |timed, _| async move {
            let child = timed.with_timeout(HOUR);
            child.done().await;
            assert!(Instant::now() >= timed.deadline().unwrap());
            assert_eq!([child.cause(), timed.cause()], [Some(CancelCause::Deadline); 2]);
        }));
        assert!(!root.is_cancelled());
    });
}

#[test]
fn a_deadline_passes_with_nobody_waiting() {
    on_seeds(|| async {
        let (timed, instant) = (Ctx::root().with_timeout(HOUR), Duration::from_nanos(1));
        time::sleep(HOUR - instant).await;
        assert!(!timed.is_cancelled());
        time::sleep(instant).await;
        assert!(timed.is_cancelled());
    });
}

#[test]
fn the_first_cause_stands() {
    let root = Ctx::root();
    let (unseen, cancelled) = (root.with_timeout(Duration::ZERO), root.with_timeout(HOUR));
    root.cancel();
    assert_eq!(unseen.cause(), Some(CancelCause::Deadline));
    assert_eq!(cancelled.cause(), Some(CancelCause::Cancel));
}

#[test]
fn a_child_can_only_shorten_the_deadline() {
    let (root, now) = (Ctx::root(), Instant::now());
    let parent = root.with_deadline(now + HOUR);
    assert_eq!(root.deadline(), None);
    assert_eq!(parent.with_timeout(2 * HOUR).deadline(), Some(now + HOUR));
    assert_eq!(parent.with_timeout(Duration::MAX).deadline(), Some(now + HOUR));
    assert_eq!(parent.with_deadline(now).child().deadline(), Some(now));
}

#[test]
fn extreme_timeouts_are_fine() {
    on_seeds(|| async {
        let root = Ctx::root();
        root.with_timeout(Duration::ZERO).done().await;
        for endless in [Duration::MAX, Duration::from_secs(1 << 62), 10_000_000 * HOUR] {
            let ctx = root.with_timeout(endless);
            assert!(ctx.done().timeout(1000 * HOUR).await.is_err());
            assert!(!ctx.is_cancelled());
        }
    });
}

#[test]
fn deep_and_wide_trees_cancel_and_drop_on_a_small_stack() {
    let test = || {
        for cancel in [true, false] {
            let root = Ctx::root();
            let deepest = (0..fewer(100_000)).fold(root.clone(), |parent, _| parent.child());
            let wide: Vec<_> = (0..fewer(100_000)).map(|_| root.child()).collect();
            if cancel {
                root.cancel();
            }
            assert!(wide.iter().chain([&deepest]).all(|ctx| ctx.is_cancelled() == cancel));
            drop((root, wide, deepest));
        }
    };
    thread::Builder::new().stack_size(64 << 10).spawn(test).unwrap().join().unwrap();
}

#[test]
fn racing_cancels_return_only_once_every_descendant_has_ended() {
    let race = || {
        let (root, start) = (Ctx::root(), Barrier::new(3));
        let deepest = (0..200).fold(root.clone(), |parent, _| parent.child());
        let cancel = || {
            start.wait();
            root.cancel();
            assert!(deepest.is_cancelled());
        };
        thread::scope(|scope| {
            scope.spawn(cancel);
            scope.spawn(cancel);
            start.wait();
            let newborn: Vec<_> =
                (0..50).map(|_| (deepest.child(), root.child().child())).collect();
            newborn.iter().for_each(|(deep, _)| deep.done().wait());
            root.cancel();
            assert!(newborn.iter().all(|(_, shallow)| shallow.is_cancelled()));
        });
    };
    watched("three threads", || (0..200).for_each(|_| race()));
}

#[test]
fn the_latest_waker_is_the_one_called() {
    let ctx = Ctx::root();
    let mut waiter = Manual::waiting(ctx.done());
    assert!(waiter.poll().is_pending());
    ctx.cancel();
    waiter.finish();
}

#[test]
fn an_ended_context_starts_no_work() {
    let ctx = Ctx::root();
    assert_eq!(async { 7 }.until(&ctx).wait(), Ok(7));
    ctx.cancel();
    assert!(async { unreachable!("it was polled") }.until(&ctx).wait().is_err());
}

#[test]
fn the_io_error_keeps_the_cause_and_is_not_retried() {
    let (expired, cancelled) = (Ctx::root().with_timeout(Duration::ZERO), Ctx::root());
    cancelled.cancel();
    for (ctx, kind) in [(expired, io::ErrorKind::TimedOut), (cancelled, io::ErrorKind::Other)] {
        let error = io::Error::from(ctx.check().unwrap_err());
        assert_eq!(error.kind(), kind);
        assert_eq!(error.downcast::<Cancelled>().ok().map(|inner| inner.cause()), ctx.cause());
    }
}

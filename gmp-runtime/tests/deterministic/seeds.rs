//! One seed gives one run, and seeds differ.

use crate::common::watched;
use crate::{MS, runtime, with_seed};
use gmp_runtime::prelude::*;
use gmp_runtime::sync::Mutex;
use gmp_runtime::{JoinSet, blocking, chan, go, go_stackful, scope, select, spawn, time};
use std::collections::BTreeSet;
use std::future::{poll_fn, ready};
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::thread;
use std::time::Duration;

/// Each kind of G takes a lock, sleeps and selects, and writes down what it sees.
async fn every_kind() -> Vec<String> {
    let (log, began) = (Arc::new(Mutex::new(Vec::new())), time::now());
    let work = |who: &'static str| {
        let log = Arc::clone(&log);
        async move {
            for step in 0..3 {
                let arm = select! { () = ready(()) => 'a', () = ready(()) => 'b' };
                log.lock().await.push(format!("{who} {arm} {:?}", time::now() - began));
                time::sleep(step * MS).await;
            }
        }
    };
    let (closure, stackful, job) = (work("closure"), work("stackful"), work("job"));
    let (first, second) = (work("first child"), work("second child"));
    let mut set = JoinSet::new();
    set.spawn(work("async"));
    set.go(|| closure.wait());
    set.spawn_blocking(|| job.wait());
    // SAFETY: it uses no thread-local, and holds nothing across a wait that is not `Send`.
    set.insert(unsafe { go_stackful(|| stackful.wait()) });
    set.go(|| scope(|s| _ = (s.go(|| first.wait()), s.go(|| second.wait()))));
    work("guest").await;
    while let Some(ended) = set.join_next_with_id().await {
        log.lock().await.push(format!("{} ended", ended.unwrap().0));
    }
    log.lock().await.clone()
}

#[test]
fn every_kind_of_g_repeats_with_its_seed_and_differs_with_another() {
    let runs = || Vec::from_iter((0..30).map(|seed| with_seed(seed, every_kind())));
    // The second set runs beside the first, for the kernel to disturb.
    let (first, second) = thread::scope(|s| {
        let other = s.spawn(runs);
        (runs(), other.join().unwrap())
    });
    assert_eq!(first, second);
    assert!(first.iter().all(|log| log.len() == 7 * 3 + 5));
    assert_eq!(BTreeSet::from_iter(first).len(), 30);
}

fn outcomes<F: Future<Output: Ord>>(test: impl Fn() -> F) -> BTreeSet<F::Output> {
    (0..60).map(|seed| with_seed(seed, test())).collect()
}

#[test]
fn seeds_reach_every_order_of_runs_and_of_locks() {
    let runs =
        outcomes(|| async { JoinSet::from_iter((0..3).map(|n| spawn(ready(n)))).join_all().await });
    assert_eq!(runs.len(), 6);
    let locks = outcomes(|| async {
        let order = Mutex::new(Vec::new());
        scope(|s| {
            (0..3).for_each(|n| {
                _ = s.go({
                    let order = &order;
                    move || order.lock().wait().push(n)
                })
            })
        });
        order.into_inner()
    });
    assert_eq!(locks.len(), 6);
}

#[test]
fn a_g_can_be_interrupted_between_two_operations_that_need_not_wait() {
    let orders = outcomes(|| async {
        let (tx, rx) = chan::unbounded();
        let send_twice = |tx: chan::Sender<char>, letter| async move {
            tx.send(letter).await.unwrap();
            tx.send(letter).await.unwrap();
        };
        let gs = [spawn(send_twice(tx.clone(), 'a')), spawn(send_twice(tx, 'b'))];
        JoinSet::from_iter(gs).join_all().await;
        String::from_iter(std::iter::from_fn(|| rx.try_recv().ok()))
    });
    assert!(orders.contains("abab") || orders.contains("abba"), "{orders:?}");
}

#[test]
fn children_that_are_joined_in_order_can_run_in_any() {
    let orders = outcomes(|| async {
        let order = std::sync::Mutex::new(String::new());
        scope(|s| {
            let children = ['a', 'b'].map(|it| {
                s.go({
                    let order = &order;
                    move || order.lock().unwrap().push(it)
                })
            });
            children.into_iter().for_each(|child| child.join().unwrap());
        });
        order.into_inner().unwrap()
    });
    assert_eq!(orders, BTreeSet::from(["ab".to_owned(), "ba".to_owned()]));
}

#[test]
fn the_real_time_that_a_g_takes_changes_nothing() {
    let run = |seed, pause: Duration| {
        let g = move |n| async move {
            let (mutex, mut seen) = (Mutex::new(()), Vec::new());
            poll_fn(|cx| {
                for _ in 0..4 {
                    seen.push(pin!(mutex.lock()).poll(cx).is_ready());
                    thread::sleep(pause);
                }
                Poll::Ready(())
            })
            .await;
            blocking(|| thread::sleep(n * pause));
            (n, seen)
        };
        with_seed(seed, async { JoinSet::from_iter((0..3).map(|n| spawn(g(n)))).join_all().await })
    };
    (0..6).for_each(|seed| assert_eq!(run(seed, 2 * MS), run(seed, Duration::ZERO)));
}

#[test]
fn gs_that_are_spawned_from_outside_wait_for_a_join() {
    let order = |seed| {
        let (rt, (tx, rx)) = (runtime(seed), chan::unbounded());
        let send = |n| {
            let tx = tx.clone();
            rt.go(move || tx.try_send(n).unwrap())
        };
        let gs = Vec::from_iter((0..8).map(send));
        watched("the joins", || gs.into_iter().for_each(|g| g.wait().unwrap()));
        Vec::from_iter(std::iter::from_fn(|| rx.try_recv().ok()))
    };
    assert_eq!(order(3), order(3));
    assert_ne!(order(3), order(4));
}

#[test]
fn fork_join_finishes() {
    fn fib(n: u64) -> u64 {
        if n < 2 {
            return n;
        }
        let (a, b) = (go(move || fib(n - 1)), go(move || fib(n - 2)));
        a.wait().unwrap() + b.wait().unwrap()
    }
    (0..3).for_each(|seed| assert_eq!(with_seed(seed, async { fib(11) }), 89));
}

#[test]
fn ids_print_alike_in_each_run_and_still_differ() {
    let first_id = || with_seed(0, async { spawn(async {}).id() });
    let (one, other) = (first_id(), first_id());
    assert_eq!((one.to_string(), other.to_string()), ("1".to_owned(), "1".to_owned()));
    assert_ne!(one, other);
}

#[test]
fn a_run_can_be_counted_and_traced() {
    let directory = tempfile::tempdir().unwrap();
    let (rt, path) = (runtime(1), directory.path().join("trace.json"));
    let trace = rt.trace(&path).unwrap();
    let g = rt.named("sleeper").go(|| time::sleep(MS).wait());
    let id = g.id().to_string();
    watched("the G", || rt.block_on(g).unwrap());
    trace.finish().unwrap();
    let document: serde_json::Value =
        serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let events = document["traceEvents"].as_array().unwrap().iter();
    let slices = Vec::from_iter(events.filter(|it| it["name"] == "sleeper"));
    assert!(
        slices.len() >= 2 && slices.iter().all(|it| it["args"]["g"].as_u64() == id.parse().ok())
    );
    assert!(rt.stats().total().runs >= 3);
}

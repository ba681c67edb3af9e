//! Priorities on real threads. Waits are counted in the runs of other Gs, and not in time.

use crate::common::probes::Count;
use crate::common::{in_g, on_every_backend, spawn_many};
use gmp_runtime::Priority::{High, Low, Normal};
use gmp_runtime::prelude::*;
use gmp_runtime::{Builder, Preemption, Runtime, blocking, chan, priority, spawn, yield_now};
use std::sync::mpsc;

const CROWD: usize = 2000;

/// One P and no preemption, so that the order is the scheduler's alone.
fn with_crowd(builder: Builder, of: gmp_runtime::Priority) -> (Runtime, Count) {
    let (rt, runs) =
        (builder.procs(1).preemption(Preemption::Off).build().unwrap(), Count::default());
    let theirs = runs.clone();
    let spawner = rt.priority(of).spawn(async move {
        spawn_many(&gmp_runtime::Handle::current(), CROWD, |_| {
            let runs = theirs.clone();
            async move {
                loop {
                    runs.add();
                    yield_now().await;
                }
            }
        });
    });
    spawner.wait().unwrap();
    (rt, runs)
}

/// The fewest runs of the crowd that `step` has to wait for. In some tries it is the crowd's turn, or a
/// thread is slow to start.
async fn least_wait<F: Future>(runs: &Count, step: impl Fn() -> F) -> usize {
    let mut least = usize::MAX;
    for _ in 0..20 {
        let before = runs.get();
        step().await;
        least = least.min(runs.get() - before);
    }
    least
}

#[test]
fn a_high_g_and_its_children_pass_a_crowd() {
    on_every_backend(|builder| {
        let (rt, runs) = with_crowd(builder, Normal);
        let waits = rt.named("probe").priority(High).spawn(async move {
            let child = || spawn(async { spawn(yield_now()).await.unwrap() });
            let normal = || priority(Normal).spawn(yield_now());
            [
                least_wait(&runs, yield_now).await,
                least_wait(&runs, child).await,
                least_wait(&runs, normal).await,
            ]
        });
        let [own, inherited, normal] = waits.wait().unwrap();
        assert!(own == 0 && inherited == 0 && normal > 50, "{own} {inherited} {normal}");
    });
}

#[test]
fn a_closure_keeps_its_priority_when_it_waits_for_a_p() {
    on_every_backend(|builder| {
        let rt = builder.procs(1).preemption(Preemption::Off).build().unwrap();
        let first_of = |of_closure| {
            let (tx, order) = chan::unbounded();
            let (theirs, (started, has_started)) = (tx.clone(), mpsc::channel());
            let handle = rt.handle().clone();
            let closure = rt.priority(of_closure).go(move || {
                // This G keeps the P until both the closure and a Normal G wait for that.
                priority(High).spawn(async move {
                    started.send(()).unwrap();
                    // If it slept, it would lose the P.
                    while handle.stats().global_queue != 1 {
                        std::hint::spin_loop();
                    }
                    priority(Normal).spawn(async move { tx.try_send("other") });
                });
                blocking(|| has_started.recv().unwrap());
                theirs.try_send("closure").unwrap();
            });
            closure.wait().unwrap();
            order.recv().wait().unwrap()
        };
        assert_eq!([High, Low].map(first_of), ["closure", "other"]);
    });
}

#[test]
fn no_priority_starves() {
    on_every_backend(|builder| {
        let (rt, _) = with_crowd(builder, High);
        in_g(&rt, yield_now());
        rt.priority(Low).spawn(yield_now()).wait().unwrap();
        assert!(rt.shutdown(std::time::Duration::MAX).is_clean());
    });
}

//! Priorities on real threads. Waits are counted in the runs of other Gs, and not in time.

use crate::common::probes::Count;
use crate::common::{in_g, on_every_backend, spawn_many};
use gmp_runtime::Priority::{High, Low, Normal};
use gmp_runtime::{Builder, Preemption, Runtime, priority, spawn, yield_now};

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

/// The fewest and the most runs of the crowd that `step` has to wait for. In some tries it is the crowd's
/// turn, whatever the priority.
async fn waits<F: Future>(runs: &Count, step: impl Fn() -> F) -> (usize, usize) {
    let (mut fewest, mut most) = (usize::MAX, 0);
    for _ in 0..20 {
        let before = runs.get();
        step().await;
        let wait = runs.get() - before;
        (fewest, most) = (fewest.min(wait), most.max(wait));
    }
    (fewest, most)
}

#[test]
fn a_high_g_and_its_children_pass_a_crowd() {
    on_every_backend(|builder| {
        let (rt, runs) = with_crowd(builder, Normal);
        let probe = rt.named("probe").priority(High).spawn(async move {
            assert_eq!(waits(&runs, yield_now).await.0, 0);
            assert_eq!(waits(&runs, || spawn(async { spawn(yield_now()).await })).await.0, 0);
            let (_, most) = waits(&runs, || priority(Normal).spawn(yield_now())).await;
            assert!(most > 50, "it waited for {most} runs");
        });
        probe.wait().unwrap();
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

//! The counts of Gs and threads.

use crate::common::probes::{Count, Gate};
use crate::common::{eventually, in_g, on_every_backend};
use gmp_runtime::prelude::*;
use gmp_runtime::{Preemption, blocking, named, spawn};
use std::future::pending;

#[test]
fn every_spawn_is_counted_and_every_g_until_it_ends() {
    on_every_backend(|builder| {
        let rt = builder.procs(2).build().unwrap();
        rt.named("from outside").spawn(pending::<()>());
        rt.block_on(async { spawn(async {}).await.unwrap() });
        in_g(&rt, async {
            (0..300).for_each(|_| drop(spawn(pending::<()>())));
            blocking(|| named("with no P").go(|| ())).await.unwrap();
        });
        let stats = rt.stats();
        assert_eq!((stats.spawned_gs, stats.live_gs), (304, 301));
    });
}

#[test]
fn threads_are_blocked_or_detached() {
    on_every_backend(|builder| {
        let rt = builder.procs(1).preemption(Preemption::Detach).build().unwrap();
        let (gate, stop, (tx, rx)) =
            (Gate::default(), Count::default(), gmp_runtime::chan::bounded::<()>(1));
        let (declared, undeclared) = (gate.clone(), gate.clone());
        rt.spawn_blocking(move || declared.pass());
        rt.spawn(async move { undeclared.pass() });
        rt.go(move || rx.recv().wait());
        for stop in [stop.clone(), stop.clone()] {
            rt.spawn(async move { stop.spin_for(1) });
        }
        let threads = || (rt.stats().blocked_threads, rt.stats().detached_threads);
        eventually(|| {
            // Each time, this takes the P from a hog that has it.
            in_g(&rt, async {});
            threads() == (3, 2)
        });
        gate.open();
        stop.add();
        drop(tx);
        eventually(|| threads() == (0, 0));
    });
}

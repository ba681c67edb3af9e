//! The runtime as a guest in a process: nothing that it does may kill that, or reach its children.

#[path = "../common/mod.rs"]
mod common;

mod children;
mod handlers;
#[cfg(not(gmp_qemu))]
mod seccomp;
mod settings;

use common::probes::Count;
use common::{eventually, join_all, spawn_many};
use gmp_runtime::Handle;
use std::process::Output;

/// Runs `body` once for each case, in a process of its own that must succeed.
fn assert_succeeds(cases: &[&str], body: impl FnOnce(&str)) -> Vec<Output> {
    let outputs = common::in_children(cases, |_, _| {}, body);
    outputs.iter().for_each(|child| assert!(child.status.success(), "{child:?}"));
    outputs
}

/// Keeps more hogs than Ps running until some have been preempted, and calls `f` beside them.
fn beside_hogs<R>(rt: &Handle, f: impl FnOnce() -> R) -> R {
    let stop = Count::default();
    let hogs = spawn_many(rt, 4 * rt.procs(), |_| {
        let stop = stop.clone();
        async move { stop.spin_for(1) }
    });
    eventually(|| rt.stats().total().preemptions >= 3);
    let result = f();
    stop.add();
    join_all(rt, hogs);
    result
}

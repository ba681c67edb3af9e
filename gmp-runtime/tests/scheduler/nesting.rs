//! `block_on` in every place, and several runtimes in one process.

use crate::common::probes::{Count, panic_quietly};
use crate::common::{backends, eventually, in_g, join_all, on_every_backend, on_every_runtime};
use crate::common::{spawn_many, watched};
use gmp_runtime::{Handle, block_on, blocking, spawn, yield_now};
use std::panic::catch_unwind;
use std::rc::Rc;

#[test]
fn block_on_takes_a_future_that_borrows_and_is_not_send() {
    on_every_runtime(&[1], |rt| {
        let (shared, mut sum) = (Rc::new(2), 0);
        rt.block_on(async { sum = spawn(async { 1 }).await.unwrap() + *shared });
        assert_eq!(sum, 3);
        assert!(Handle::try_current().is_none());
    });
}

#[test]
fn block_on_nests_deeper_than_there_are_procs() {
    fn descend(depth: usize) -> usize {
        let child = move || spawn(async move { descend(depth - 1) });
        if depth == 0 { 0 } else { 1 + block_on(async { block_on(child()) }).unwrap() }
    }
    on_every_runtime(&[1, 2], |rt| {
        assert_eq!(rt.block_on(async { descend(20) }), 20);
        assert_eq!(in_g(&rt, async { blocking(|| descend(20)) }), 20);
        eventually(|| rt.stats().idle_procs == rt.procs());
    });
}

#[test]
fn a_panic_in_block_on_reaches_the_caller_and_frees_its_proc() {
    on_every_runtime(&[1], |rt| {
        eventually(|| rt.stats().idle_procs == 1);
        let ran = Count::default();
        let root = async {
            drop(spawn(std::future::ready(ran.on_drop())));
            panic_quietly(3);
        };
        let caught = catch_unwind(std::panic::AssertUnwindSafe(|| rt.block_on(root)));
        assert_eq!(caught.unwrap_err().downcast_ref(), Some(&3));
        assert!(Handle::try_current().is_none());
        ran.wait_for(1);
        eventually(|| rt.stats().idle_procs == 1);
    });
}

#[test]
fn gs_stay_on_their_own_runtime_whoever_wakes_them() {
    let current = || Handle::current().queue_name();
    let runtimes = backends().map(|(_, builder)| builder.procs(1).build().unwrap());
    for (own, other) in runtimes.iter().zip(runtimes.iter().cycle().skip(1)) {
        let visit = |own: Handle, other: Handle| async move {
            let there = other.spawn(async move {
                yield_now().await;
                current()
            });
            assert_eq!((there.await.unwrap(), current()), (other.queue_name(), own.queue_name()));
            let nested = other.block_on(async { (own.block_on(async { current() }), current()) });
            assert_eq!(nested, (own.queue_name(), other.queue_name()));
            assert_eq!(current(), own.queue_name());
        };
        let visitors = spawn_many(own, 50, |_| visit(own.handle().clone(), other.handle().clone()));
        watched(own.queue_name(), || join_all(own, visitors));
    }
}

#[test]
fn a_g_can_build_use_and_drop_another_runtime() {
    on_every_backend(|builder| {
        let outer = builder.clone().procs(1).build().unwrap();
        let procs = in_g(&outer, async {
            let inner = builder.procs(3).build().unwrap();
            let inside = inner.spawn(async { Handle::current().procs() }).await.unwrap();
            drop(inner);
            (inside, Handle::current().procs())
        });
        assert_eq!(procs, (3, 1));
    });
}

#[test]
fn free_functions_share_a_default_runtime() {
    watched("the default runtime", || {
        let from_thread = std::thread::spawn(|| spawn(async { 4 })).join().unwrap();
        assert_eq!(gmp_runtime::run(from_thread).unwrap(), 4);
        assert!(Handle::current().stats().total().runs >= 1);
    });
}

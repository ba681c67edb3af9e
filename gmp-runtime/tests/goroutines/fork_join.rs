//! A closure that waits for one that has not started calls it.

use crate::common::probes::{Count, panic_quietly};
use crate::common::{eventually, in_g, on_every_backend, shut_down_cleanly};
use gmp_runtime::prelude::Wait;
use gmp_runtime::{Builder, Preemption, Runtime, blocking, go};
use std::hint::black_box;
use std::thread;

fn fib(n: u64) -> u64 {
    if n < 2 {
        return n;
    }
    let (a, b) = (go(move || fib(n - 1)), go(move || fib(n - 2)));
    a.wait().unwrap() + b.wait().unwrap()
}

/// Nothing else can start a G while one runs.
fn one_at_a_time(builder: Builder) -> Runtime {
    builder.procs(1).preemption(Preemption::Off).max_threads(1).build().unwrap()
}

#[test]
fn a_tree_of_closures_finishes_however_few_threads_there_are() {
    on_every_backend(|builder| {
        for (procs, max_threads) in [(1, 1), (2, 3), (2, 16), (2, 10_000)] {
            let rt = builder.clone().procs(procs).max_threads(max_threads).build().unwrap();
            assert_eq!(rt.go(|| fib(18)).wait().unwrap(), 2584);
            shut_down_cleanly(rt);
        }
    });
}

#[test]
fn a_tree_of_named_closures_finishes_too() {
    fn leaves(depth: u32) -> u32 {
        let child = || gmp_runtime::named("node").go(move || leaves(depth - 1));
        if depth == 0 { 1 } else { [child(), child()].map(|it| it.wait().unwrap()).iter().sum() }
    }
    on_every_backend(|builder| {
        let rt = builder.procs(2).max_threads(16).build().unwrap();
        assert_eq!(rt.go(|| leaves(10)).wait().unwrap(), 1024);
    });
}

#[test]
fn a_chain_goes_on_in_another_thread_before_any_link_is_short_of_stack() {
    const STACK: usize = 1 << 20;
    #[inline(never)]
    fn use_most_of_the_stack() {
        black_box(&mut [0u8; STACK - (128 << 10)]);
    }
    fn chain(links: usize) -> usize {
        if links.is_multiple_of(16) {
            use_most_of_the_stack();
        }
        if links == 0 { 0 } else { go(move || chain(links - 1)).wait().unwrap() + 1 }
    }
    on_every_backend(|builder| {
        let rt = builder.procs(1).max_threads(1000).thread_stack_size(STACK).build().unwrap();
        assert_eq!(rt.go(|| chain(2000)).wait().unwrap(), 2000);
    });
}

#[test]
fn a_closure_that_waits_for_a_thread_is_called_by_its_joiner() {
    on_every_backend(|builder| {
        let rt = builder.procs(1).max_threads(2).build().unwrap();
        let handle = rt.handle().clone();
        let parent = rt.go(move || {
            let child = go(|| thread::current().id());
            blocking(|| eventually(|| handle.dump().to_string().contains("free thread")));
            child.wait().unwrap() == thread::current().id()
        });
        assert!(parent.wait().unwrap());
    });
}

#[test]
fn a_panic_in_place_ends_only_the_child() {
    on_every_backend(|builder| {
        let error = in_g(&one_at_a_time(builder), async { go(|| panic_quietly(7)).wait() });
        assert!(error.unwrap_err().is_panic());
    });
}

#[test]
fn an_aborted_closure_is_not_called() {
    on_every_backend(|builder| {
        let rt = builder.procs(1).max_threads(2).build().unwrap();
        let calls = Count::default();
        let called = calls.clone();
        // The parent has the one place that there is for a closure.
        let parent = rt.go(|| {
            let child = go(move || called.add());
            child.abort();
            child.wait()
        });
        let ended = parent.wait().unwrap();
        assert!(ended.unwrap_err().is_cancelled());
        assert_eq!(calls.get(), 0);
    });
}

#[test]
fn the_traits_wait_never_shares_the_thread() {
    on_every_backend(|builder| {
        let is_shared = in_g(&builder.procs(1).build().unwrap(), async {
            Wait::wait(go(|| thread::current().id())).unwrap() == thread::current().id()
        });
        assert!(!is_shared);
    });
}

#[test]
fn a_closure_of_another_runtime_runs_there() {
    on_every_backend(|builder| {
        let other = builder.clone().thread_name("other").build().unwrap();
        let handle = other.handle().clone();
        let name = || thread::current().name().unwrap().to_owned();
        let names = builder.build().unwrap().block_on(async {
            go(move || (0..50).map(|_| handle.go(name).wait().unwrap()).collect::<Vec<_>>()).await
        });
        assert_eq!(names.unwrap(), ["other"; 50]);
    });
}

#[test]
fn a_loop_of_joins_gives_way_without_preemption() {
    on_every_backend(|builder| {
        let rt = builder.procs(1).preemption(Preemption::Off).build().unwrap();
        let others_ran = in_g(&rt, async {
            let ran = Count::default();
            let theirs = ran.clone();
            drop(gmp_runtime::spawn(async move { theirs.add() }));
            while ran.get() == 0 {
                go(|| ()).wait().unwrap();
            }
            ran.get()
        });
        assert_eq!(others_ran, 1);
    });
}

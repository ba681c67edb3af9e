//! A runtime's memory goes once nothing can reach it, and no sooner.

use crate::common::probes::{Count, holding};
use crate::common::{eventually, in_g, isolated, on_every_backend, shut_down_cleanly, spawn_many};
use gmp_runtime::{Builder, Handle, Runtime};
use std::future::poll_fn;
use std::sync::{Arc, mpsc};
use std::task::{Poll, Waker};
use std::{fs, thread};

/// A runtime, and a test of whether it is still allocated: its settings own the hook.
fn traced(builder: Builder) -> (Runtime, impl Fn() -> bool) {
    let token = Arc::new(());
    let weak = Arc::downgrade(&token);
    let rt = builder.procs(2).on_thread_stop(move || _ = Arc::clone(&token)).build().unwrap();
    (rt, move || weak.strong_count() > 0)
}

/// The waker of a G, in a cell of at least `PADDING` bytes, that waits for ever.
fn waker_of_a_g<const PADDING: usize>(rt: &Handle) -> Waker {
    let ((sender, receiver), padding) = (mpsc::channel(), [0u8; PADDING]);
    drop(rt.spawn(poll_fn(move |cx| {
        std::hint::black_box(&padding);
        _ = sender.send(cx.waker().clone());
        Poll::<()>::Pending
    })));
    receiver.recv().unwrap()
}

#[test]
fn shutdown_frees_the_runtime() {
    on_every_backend(|builder| {
        let (rt, is_allocated) = traced(builder);
        in_g(&rt, async {
            _ = spawn_many(&Handle::current(), 1_000, |_| holding(Handle::current()))
        });
        shut_down_cleanly(rt);
        assert!(!is_allocated());
    });
}

#[test]
fn wakers_outlive_the_runtime_and_the_last_frees_it() {
    on_every_backend(|builder| {
        let (rt, is_allocated) = traced(builder);
        let wakers = [waker_of_a_g::<0>(&rt), waker_of_a_g::<10_000>(&rt)];
        shut_down_cleanly(rt);
        assert!(is_allocated());
        thread::scope(|scope| {
            for waker in wakers {
                scope.spawn(move || {
                    waker.wake_by_ref();
                    let copy = waker.clone();
                    waker.wake();
                    drop(copy);
                });
            }
        });
        assert!(!is_allocated());
    });
}

#[test]
fn a_spawn_from_outside_after_shutdown_does_not_keep_the_runtime() {
    on_every_backend(|builder| {
        let (rt, is_allocated) = traced(builder);
        let handle = Handle::clone(&rt);
        in_g(&rt, async {});
        shut_down_cleanly(rt);
        thread::spawn(move || drop(handle.spawn(async {}))).join().unwrap();
        assert!(!is_allocated());
    });
}

#[test]
fn a_join_handle_keeps_its_output_after_the_runtime_is_gone() {
    on_every_backend(|builder| {
        let ((rt, is_allocated), drops) = (traced(builder), Count::default());
        let mut finished = spawn_many(&rt, 2, |_| std::future::ready(drops.on_drop()));
        let cancelled = rt.spawn(holding(()));
        eventually(|| finished.iter().all(|handle| handle.is_finished()));
        drop(rt);
        finished.iter().for_each(|handle| handle.abort());
        assert!(gmp_runtime::run(cancelled).unwrap_err().is_cancelled());
        let output = gmp_runtime::run(finished.pop().unwrap()).unwrap();
        assert_eq!((drops.get(), is_allocated()), (0, true));
        drop((output, finished));
        assert_eq!((drops.get(), is_allocated()), (2, false));
    });
}

#[test]
fn a_runtime_leaves_no_descriptor_or_kernel_timer() {
    let held = || {
        let timers = fs::read_to_string("/proc/self/timers").unwrap_or_default();
        (fs::read_dir("/proc/self/fd").unwrap().count(), timers)
    };
    isolated(|builder| {
        let before = held();
        let (rt, met) = (builder.procs(1).build().unwrap(), Count::default());
        let meet = |met: Count| async move {
            met.add();
            met.wait_for(4);
        };
        crate::common::join_all(&rt, spawn_many(&rt, 4, |_| meet(met.clone())));
        shut_down_cleanly(rt);
        assert_eq!(held(), before);
    });
}

#[test]
#[cfg_attr(any(gmp_asan, gmp_qemu), ignore = "the process's resident size is not the pool's")]
fn gs_that_outlive_a_burst_keep_only_their_own_pages() {
    const BURST: usize = 200_000;
    let resident = || {
        let pages = fs::read_to_string("/proc/self/statm").unwrap();
        pages.split(' ').nth(1).unwrap().parse::<usize>().unwrap()
    };
    let outlive = |_: &str| {
        let (rt, before) = (Runtime::builder().procs(1).build().unwrap(), resident());
        let mut burst = spawn_many(&rt, BURST, |_| holding([0_u8; 200]));
        let peak = resident();
        let survivors = Vec::from_iter(burst.extract_if(.., {
            let mut number = 0..;
            move |_| number.next().unwrap() % 1000 == 0
        }));
        burst.into_iter().for_each(|g| g.abort());
        eventually(|| resident() < before + (peak - before) / 4);
        assert!(!survivors.iter().any(|g| g.is_finished()));
        shut_down_cleanly(rt);
    };
    let child = &crate::common::in_children(&["alone"], |_, _| {}, outlive)[0];
    assert!(child.status.success(), "{child:?}");
}

//! The builder and the environment.

use crate::common::probes::{Count, panic_quietly, threads_named};
use crate::common::{backends, eventually, in_children, in_g, isolated, join_all};
use crate::common::{on_every_backend, on_every_runtime, shut_down_cleanly, spawn_many};
use gmp_runtime::{Builder, Handle, Runtime, blocking, spawn, yield_now};
use std::cell::Cell;
use std::io::ErrorKind;
use std::process::{Command, Output};
use std::time::Duration;
use std::{hint, mem, thread};

fn set_maxprocs(case: &str, command: &mut Command) {
    command.env("GMP_MAXPROCS", case);
}

fn assert_all_succeed(outputs: Vec<Output>) {
    outputs.iter().for_each(|output| assert!(output.status.success(), "{output:?}"));
}

fn assert_refused(builder: Builder, named: &str) {
    let error = builder.build().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
    assert!(error.to_string().contains(named), "{error}");
}

#[test]
fn the_environment_sets_procs_unless_the_builder_does() {
    assert_all_succeed(in_children(&["1", " 3 ", "\t7\n", "1024"], set_maxprocs, |case| {
        let procs = case.trim().parse().unwrap();
        assert_eq!((Runtime::new().unwrap().procs(), Handle::current().procs()), (procs, procs));
        assert_eq!(Runtime::builder().procs(5).build().unwrap().procs(), 5);
    }));
}

#[test]
fn a_bad_value_in_the_environment_is_named() {
    let cases = ["0", "1025", "99999999999999999999999", "-1", "two", "1.5", "1 2"];
    assert_all_succeed(in_children(&cases, set_maxprocs, |case| {
        let named = format!("GMP_MAXPROCS={case:?}");
        assert_refused(Runtime::builder(), &named);
        let panic = std::panic::catch_unwind(|| gmp_runtime::run(async {})).unwrap_err();
        assert!(panic.downcast_ref::<String>().unwrap().contains(&named));
        assert_eq!(Runtime::builder().procs(2).build().unwrap().procs(), 2);
    }));
}

#[test]
fn procs_follow_the_affinity_mask() {
    let unset = |_: &str, command: &mut Command| _ = command.env_remove("GMP_MAXPROCS");
    assert_all_succeed(in_children(&["one CPU"], unset, |_| {
        // SAFETY: the set is plain bits, and outlives the calls.
        unsafe {
            let mut set = mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut set);
            assert_eq!(libc::sched_setaffinity(0, size_of_val(&set), &set), 0);
        }
        assert_eq!(Runtime::new().unwrap().procs(), 1);
    }));
}

#[test]
fn the_most_procs_start_run_and_stop() {
    on_every_runtime(&[1024], |rt| {
        let outputs =
            join_all(&rt, spawn_many(&rt, 2_000, |n| async move { spawn(async move { n }).await }));
        assert!(outputs.into_iter().map(Result::unwrap).eq(0..2_000));
        assert_eq!(rt.stats().procs.len(), 1024);
        shut_down_cleanly(rt);
    });
}

#[test]
fn a_bad_setting_is_named() {
    on_every_backend(|builder| {
        assert_refused(builder.clone().procs(0), "procs(0)");
        assert_refused(builder.clone().procs(1025), "procs(1025)");
        assert_refused(builder.clone().max_threads(0), "max_threads(0)");
        assert_refused(builder.clone().thread_name("a\0b"), "thread_name");
        for signal in [-1, 0, libc::SIGKILL, libc::SIGSEGV, 65] {
            let named = format!("preemption_signal({signal})");
            assert_refused(builder.clone().preemption_signal(signal), &named);
        }
        let error = builder.thread_stack_size(1 << 60).build().unwrap_err();
        assert!(error.to_string().contains("cannot start a thread"), "{error}");
    });
}

#[test]
fn extreme_durations_are_accepted() {
    on_every_backend(|builder| {
        for extreme in [Duration::ZERO, Duration::MAX] {
            let builder = builder.clone().procs(1).time_slice(extreme).thread_keep_alive(extreme);
            let (rt, met) = (builder.build().unwrap(), Count::default());
            let meet = |met: Count| async move {
                met.add();
                met.wait_for(4);
                yield_now().await;
            };
            join_all(&rt, spawn_many(&rt, 4, |_| meet(met.clone())));
            shut_down_cleanly(rt);
        }
    });
}

#[test]
fn each_backend_gives_its_name() {
    for (name, builder) in backends() {
        let rt = builder.build().unwrap();
        assert_eq!((rt.queue_name(), rt.stats().queue_name), (name, name));
    }
}

#[test]
fn hooks_run_once_around_each_threads_gs() {
    thread_local!(static STARTS: Cell<usize> = const { Cell::new(0) });
    on_every_backend(|builder| {
        let (started, stopped, met) = <(Count, Count, Count)>::default();
        let (starts, stops) = (started.clone(), stopped.clone());
        let builder = builder.procs(2).on_thread_start(move || {
            STARTS.set(STARTS.get() + 1);
            starts.add();
        });
        let builder = builder.on_thread_stop(move || {
            assert_eq!(STARTS.replace(0), 1);
            stops.add();
        });
        let rt = builder.build().unwrap();
        let meet = |met: Count| async move {
            met.add();
            blocking(|| met.wait_for(6));
            STARTS.get()
        };
        assert_eq!(join_all(&rt, spawn_many(&rt, 6, |_| meet(met.clone()))), [1; 6]);
        shut_down_cleanly(rt);
        assert!(started.get() >= 6);
        assert_eq!(stopped.get(), started.get());
    });
}

#[test]
fn hooks_may_spawn_block_and_panic() {
    on_every_backend(|builder| {
        let (calls, dropped) = <(Count, Count)>::default();
        let (called, drops) = (calls.clone(), dropped.clone());
        let hook = move || {
            called.add();
            drop(spawn(std::future::ready(drops.on_drop())));
            blocking(|| gmp_runtime::block_on(yield_now()));
            panic_quietly("in a hook");
        };
        let rt = builder.on_thread_start(hook.clone()).on_thread_stop(hook).build().unwrap();
        assert_eq!(in_g(&rt, async { 1 }), 1);
        shut_down_cleanly(rt);
        assert!(calls.get() >= 2);
        assert_eq!(dropped.get(), calls.get());
    });
}

#[test]
fn threads_get_their_name_and_stack_and_all_end() {
    isolated(|builder| {
        let rt = builder.thread_name("gmp-) R (").thread_stack_size(32 << 20).build().unwrap();
        let name = in_g(&rt, async {
            hint::black_box(&mut [0u8; 8 << 20]);
            thread::current().name().map(str::to_owned)
        });
        assert_eq!(name.as_deref(), Some("gmp-) R ("));
        eventually(|| ["gmp-sysmon", "gmp-spawner"].map(threads_named) == [1, 1]);
        drop(rt);
        eventually(|| threads_named("gmp-") == 0);
    });
}

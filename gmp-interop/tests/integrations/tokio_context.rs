//! Gs that use tokio's timers, files and tasks.

use crate::common::probes::{Count, Gate, OnDrop, holding};
use crate::common::waiters::Kind;
use crate::common::{in_g, on_every_backend, shut_down_cleanly, watched};
use crate::fixture::thread_name;
use gmp_runtime::{Runtime, prelude::*};
use std::sync::Arc;
use std::time::Duration;

fn has_context() -> bool {
    tokio::runtime::Handle::try_current().is_ok()
}

async fn use_tokio() -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    tokio::fs::write(file.path(), "kept").await.unwrap();
    tokio::time::sleep(Duration::from_millis(1)).await;
    tokio::fs::read_to_string(file.path()).await.unwrap()
}

#[test]
fn every_kind_of_g_and_block_on_has_the_context() {
    on_every_backend(|builder| {
        let rt = builder.procs(2).enable_tokio().build().unwrap();
        let kinds = [Kind::Async, Kind::Closure, Kind::Stackful].repeat(4);
        let gs: Vec<_> = kinds.iter().map(|kind| kind.start(&rt, use_tokio())).collect();
        gs.into_iter().for_each(|join| assert_eq!(join(), "kept"));
        assert_eq!(rt.handle().clone().block_on(use_tokio()), "kept");
        assert!(!has_context(), "`block_on` left its context behind");
        shut_down_cleanly(rt);
    });
}

#[test]
fn a_stackful_g_can_call_block_on_of_its_own_runtime_or_another() {
    watched("two runtimes", || {
        let build = || Arc::new(Runtime::builder().procs(2).enable_tokio().build().unwrap());
        let (own, other) = (build(), build());
        let start = |target: &Arc<Runtime>| {
            let target = Arc::clone(target);
            // SAFETY: only the future's polls touch thread-locals.
            unsafe { own.go_stackful(move || target.block_on(use_tokio())) }
        };
        for g in [&own, &other, &own, &other, &own, &own].map(start) {
            assert_eq!(g.wait().unwrap(), "kept");
        }
    });
}

#[test]
fn hooks_and_destructors_at_shutdown_can_use_tokio() {
    on_every_backend(|builder| {
        let (started, stopped, dropped) = (Count::default(), Count::default(), Count::default());
        let counts_with_context = |count: &Count| {
            let count = count.clone();
            move || _ = has_context().then(|| count.add())
        };
        let builder = builder.procs(1).on_thread_start(counts_with_context(&started));
        let rt =
            builder.enable_tokio().on_thread_stop(counts_with_context(&stopped)).build().unwrap();
        let count = dropped.clone();
        let needs_tokio = OnDrop::new(move || {
            tokio::spawn(tokio::time::sleep(Duration::from_millis(1))).wait().unwrap();
            count.add();
        });
        rt.spawn(holding(needs_tokio));
        rt.spawn(async { tokio::time::sleep(Duration::from_secs(3600)).await });
        shut_down_cleanly(rt);
        assert_eq!(dropped.get(), 1);
        started.wait_for(1);
        stopped.wait_for(started.get());
    });
}

#[test]
fn a_drop_inside_tokio_stops_ours_and_does_not_wait_long_for_its_blocked_tasks() {
    watched("a runtime inside tokio", || {
        let (gate, dropped) = (Gate::default(), Count::default());
        let rt = Runtime::builder().procs(1).enable_tokio().build().unwrap();
        let (waits, held) = (gate.clone(), dropped.on_drop());
        in_g(&rt, async {
            tokio::task::spawn_blocking(move || waits.pass());
            tokio::spawn(holding(held));
        });
        gate.arrivals.wait_for(1);
        let outer = tokio::runtime::Builder::new_current_thread().build().unwrap();
        outer.block_on(async { drop(rt) });
        dropped.wait_for(1);
        gate.open();
    });
}

#[test]
fn a_given_tokio_runs_what_is_spawned_and_outlives_us() {
    watched("a given tokio", || {
        let mut tokio = tokio::runtime::Builder::new_multi_thread();
        let tokio = tokio.worker_threads(1).thread_name("given").build().unwrap();
        let rt = Runtime::builder().procs(1).tokio_handle(tokio.handle().clone()).build().unwrap();
        let name = || async { tokio::spawn(async { thread_name() }).await.unwrap() };
        assert_eq!(in_g(&rt, name()), "given");
        drop(rt);
        assert_eq!(tokio.block_on(name()), "given");
    });
}

#[test]
fn without_the_option_a_g_has_no_context() {
    on_every_backend(|builder| {
        assert!(!in_g(&builder.procs(1).build().unwrap(), async { has_context() }));
    });
}

#[test]
fn a_drop_waits_for_tokios_blocking_jobs_but_not_for_its_hogs() {
    watched("a runtime with tokio", || {
        let (saves, stop) = (Count::default(), Count::default());
        let rt = Runtime::builder().procs(1).enable_tokio().build().unwrap();
        let (saving, hogging, stopping) = (saves.clone(), saves.clone(), stop.clone());
        in_g(&rt, async {
            tokio::spawn(async move { (hogging.add(), stopping.spin_for(1)) });
            tokio::task::spawn_blocking(move || {
                saving.add();
                std::thread::sleep(Duration::from_secs(1));
                saving.add();
            });
        });
        saves.wait_for(2);
        drop(rt);
        assert_eq!(saves.get(), 3);
        stop.add();
    });
}

#[test]
fn a_wait_inside_a_tokio_task_outlasts_tokios_budget() {
    async fn lock_often() {
        let mutex = tokio::sync::Mutex::new(());
        for _ in 0..1000 {
            drop(mutex.lock().await);
        }
        tokio::task::yield_now().await;
    }
    watched("a task of tokio's", || {
        let tokio = tokio::runtime::Builder::new_multi_thread().worker_threads(1).build().unwrap();
        let task = tokio.spawn(async {
            lock_often().wait();
            gmp_runtime::run(lock_often());
        });
        tokio.block_on(task).unwrap();
        let tokio = tokio::runtime::Builder::new_current_thread().build().unwrap();
        tokio.block_on(async { lock_often().wait() });
    });
}

#[test]
fn a_drop_ends_tokios_tasks_before_it_waits_for_a_job_that_waits_for_them() {
    watched("a runtime with tokio", || {
        let rt = Runtime::builder().procs(1).enable_tokio().build().unwrap();
        let ((tx, rx), steps) = (std::sync::mpsc::channel::<()>(), Count::default());
        in_g(&rt, async { drop(tokio::spawn(holding(tx))) });
        let step = steps.clone();
        rt.spawn_blocking(move || (step.add(), rx.recv(), step.add()));
        steps.wait_for(1);
        drop(rt);
        assert_eq!(steps.get(), 2);
    });
}

#[test]
fn a_drop_waits_for_a_blocking_job_on_a_thread_that_was_one_of_tokios_workers() {
    watched("a runtime with tokio", || {
        let rt = Runtime::builder().procs(1).enable_tokio().build().unwrap();
        let (moved, steps) = (Count::default(), Count::default());
        in_g(&rt, async {
            let leave = async move {
                let (witness, seen) = (moved.clone(), moved);
                tokio::spawn(async move { witness.add() });
                tokio::task::block_in_place(|| seen.wait_for(1));
            };
            tokio::spawn(leave).await.unwrap();
        });
        // One of these finds the old worker idle.
        for round in 1..=8 {
            let step = steps.clone();
            let time = Duration::from_millis(1400 - 100 * round as u64);
            let save = move || (step.add(), std::thread::sleep(time), step.add());
            in_g(&rt, async { drop(tokio::task::spawn_blocking(save)) });
            steps.wait_for(round);
        }
        drop(rt);
        assert_eq!(steps.get(), 16);
    });
}

#[test]
fn tokio_has_as_many_workers_as_procs_and_its_tasks_spawn_on_their_own_runtime() {
    watched("our tokio and a given one", || {
        let given = tokio::runtime::Builder::new_multi_thread().worker_threads(3).build().unwrap();
        let builder = Runtime::builder().procs(3).thread_name("owner");
        for builder in
            [builder.clone().enable_tokio(), builder.tokio_handle(given.handle().clone())]
        {
            let rt = builder.build().unwrap();
            let task = async {
                assert_eq!(tokio::runtime::Handle::current().metrics().num_workers(), 3);
                gmp_runtime::spawn(async { thread_name() }).await.unwrap()
            };
            assert_eq!(rt.block_on(async { tokio::spawn(task).await }).unwrap(), "owner");
        }
        assert!(given.block_on(async { gmp_runtime::Handle::try_current() }).is_none());
    });
}

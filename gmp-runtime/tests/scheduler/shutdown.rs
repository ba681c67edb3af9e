//! Shutdown drops every unfinished G once, whatever its destructor does and whoever races with it.

use crate::common::probes::{Count, Gate, OnDrop, holding, panic_quietly};
use crate::common::{eventually, fewer, in_g, on_every_backend, on_every_runtime};
use crate::common::{shut_down_cleanly, spawn_many};
use gmp_runtime::{Handle, JoinHandle, Runtime, block_on, blocking, spawn, yield_now};
use std::future::poll_fn;
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Poll, Waker};
use std::thread;
use std::time::Duration;

#[test]
fn a_drop_runs_a_blocking_job_that_was_spawned_just_before() {
    on_every_backend(|builder| {
        let saves = Count::default();
        for round in 1..=fewer(100) {
            let (rt, save) = (builder.clone().procs(1).build().unwrap(), saves.clone());
            rt.block_on(async { drop(gmp_runtime::spawn_blocking(move || save.add())) });
            drop(rt);
            assert_eq!(saves.get(), round);
        }
    });
}

/// Spawns waiting Gs whose destructors call `action`, and returns the count of their drops.
fn with_destructors(
    rt: &Handle,
    count: usize,
    action: impl Fn() + Clone + Send + 'static,
) -> Count {
    let drops = Count::default();
    spawn_many(rt, count, |_| holding((OnDrop::new(action.clone()), drops.on_drop())));
    drops
}

#[test]
fn waiting_queued_and_yielding_gs_are_all_dropped() {
    for timeout in [Duration::ZERO, Duration::MAX] {
        on_every_runtime(&[1, 4], |rt| {
            let drops = Count::default();
            let subject = |n: usize| {
                let guard = drops.on_drop();
                async move {
                    while n.is_multiple_of(2) && std::hint::black_box(true) {
                        yield_now().await;
                    }
                    holding(guard).await;
                }
            };
            let handles = rt.block_on(async { spawn_many(&rt, 3_000, subject) });
            assert!(rt.shutdown(timeout).is_clean());
            assert_eq!(drops.get(), 3_000);
            assert!(handles.iter().all(JoinHandle::is_finished));
        });
    }
}

#[test]
fn destructors_may_panic() {
    on_every_runtime(&[1, 2], |rt| {
        let drops = with_destructors(&rt, 100, || panic_quietly("in a destructor"));
        shut_down_cleanly(rt);
        assert_eq!(drops.get(), 100);
    });
}

#[test]
fn destructors_may_wait_for_each_other() {
    on_every_runtime(&[1, 2], |rt| {
        let met = Count::default();
        let drops = with_destructors(&rt, 10, move || match met.add() % 2 {
            0 => met.wait_for(10),
            _ => blocking(|| met.wait_for(10)),
        });
        shut_down_cleanly(rt);
        assert_eq!(drops.get(), 10);
    });
}

#[test]
fn what_a_destructor_spawns_is_cancelled() {
    on_every_runtime(&[1, 2], |rt| {
        let cancelled = Count::default();
        let seen = cancelled.clone();
        with_destructors(&rt, 20, move || {
            drop(spawn(holding(seen.on_drop())));
            assert!(block_on(spawn(async {})).unwrap_err().is_cancelled());
            seen.add();
        });
        shut_down_cleanly(rt);
        assert_eq!(cancelled.get(), 40);
    });
}

#[test]
fn a_long_chain_of_spawning_destructors_does_not_recurse() {
    fn link(rt: Handle, drops: Count) {
        let next = rt.clone();
        let successor = OnDrop::new(move || {
            if drops.add() < fewer(50_000) {
                link(next, drops);
            }
        });
        drop(rt.spawn(holding(successor)));
    }
    on_every_runtime(&[1], |rt| {
        let (handle, drops) = (rt.handle().clone(), Count::default());
        shut_down_cleanly(rt);
        link(handle, drops.clone());
        assert_eq!(drops.get(), fewer(50_000) + 1);
    });
}

/// Spawns Gs that wait for ever, each of which owns a value from `make`, and returns their wakers.
fn sleepers(rt: &Handle, count: usize, make: impl Fn() -> OnDrop) -> Vec<Waker> {
    let (sender, receiver) = mpsc::channel();
    spawn_many(rt, count, |_| {
        let (mut sender, value) = (Some(sender.clone()), make());
        poll_fn(move |cx| {
            let _owned = &value;
            sender.take().inspect(|sender| sender.send(cx.waker().clone()).unwrap());
            Poll::<()>::Pending
        })
    });
    receiver.iter().take(count).collect()
}

#[test]
fn destructors_may_wake_every_g() {
    on_every_runtime(&[1, 2], |rt| {
        let (wakers, drops) = (Arc::new(Mutex::new(Vec::new())), Count::default());
        let wake_all = || {
            let (wakers, drops) = (Arc::clone(&wakers), drops.clone());
            OnDrop::new(move || {
                wakers.lock().unwrap().iter().for_each(Waker::wake_by_ref);
                drops.add();
            })
        };
        let all = sleepers(&rt, 50, wake_all);
        *wakers.lock().unwrap() = all;
        shut_down_cleanly(rt);
        assert_eq!(drops.get(), 50);
    });
}

#[test]
fn destructors_that_never_return_cannot_hold_up_shutdown() {
    on_every_backend(|builder| {
        let (rt, gate) = (builder.procs(1).max_threads(2).build().unwrap(), Gate::default());
        let stuck = gate.clone();
        let drops = with_destructors(&rt, 10, move || stuck.pass());
        assert_eq!(rt.shutdown(Duration::ZERO).left_behind.len(), 10);
        gate.open();
        drops.wait_for(10);
    });
}

#[test]
fn gs_are_dropped_on_their_own_runtime_even_with_no_thread_to_spare() {
    on_every_backend(|builder| {
        let (rt, gate) = (builder.procs(3).max_threads(1).build().unwrap(), Gate::default());
        let (stuck, at_home) = (gate.clone(), Count::default());
        drop(rt.spawn(async move { stuck.pass() }));
        gate.arrivals.wait_for(1);
        let seen = at_home.clone();
        with_destructors(&rt, 100, move || {
            Handle::try_current().filter(|rt| rt.procs() == 3).inspect(|_| _ = seen.add());
        });
        assert_eq!((rt.shutdown(Duration::ZERO).left_behind.len(), at_home.get()), (1, 100));
        gate.open();
    });
}

#[test]
fn a_g_can_shut_down_its_own_runtime() {
    on_every_runtime(&[1, 2], |rt| {
        let (handle, drops) = (rt.handle().clone(), with_destructors(&rt, 100, || {}));
        let report = in_g(&handle, async move { rt.shutdown(Duration::MAX) });
        assert_eq!((report.left_behind.len(), drops.get()), (1, 100));
        eventually(|| handle.stats().threads == 0);
    });
}

#[test]
fn the_runtime_can_be_dropped_by_a_destructor_an_output_or_its_own_block_on() {
    let ways: [fn(&Handle, Runtime); 3] = [
        |handle, rt| handle.spawn(holding(rt)).abort(),
        |handle, rt| drop(handle.spawn(async { drop(spawn(async { rt })) })),
        |handle, rt| handle.block_on(async { drop((spawn(holding(())), rt)) }),
    ];
    for way in ways {
        on_every_runtime(&[1, 2], |rt| {
            let (handle, drops) = (rt.handle().clone(), with_destructors(&rt, 100, || {}));
            way(&handle, rt);
            eventually(|| handle.stats().threads == 0 && drops.get() == 100);
        });
    }
}

#[test]
fn spawns_after_shutdown_are_cancelled_at_once() {
    on_every_runtime(&[1, 2], |rt| {
        let (handle, drops) = (rt.handle().clone(), Count::default());
        drop(rt);
        let outside = handle.spawn(holding(drops.on_drop()));
        assert_eq!(drops.get(), 1);
        handle.block_on(async {
            let inside = spawn(holding(drops.on_drop()));
            assert_eq!(drops.get(), 2);
            assert!(inside.await.unwrap_err().is_cancelled());
            assert!(outside.await.unwrap_err().is_cancelled());
        });
    });
}

#[test]
fn a_destructor_can_join_what_it_spawns_after_shutdown() {
    on_every_runtime(&[1], |rt| {
        let (handle, joined) = (rt.handle().clone(), Count::default());
        drop(rt);
        let (rt, seen) = (handle.clone(), joined.clone());
        with_destructors(&handle, 1, move || {
            assert!(rt.block_on(rt.spawn(async {})).unwrap_err().is_cancelled());
            seen.add();
        });
        assert_eq!(joined.get(), 1);
    });
}

#[test]
fn spawns_wakes_and_joins_may_race_with_shutdown() {
    for _ in 0..10 {
        on_every_runtime(&[1, 3], |rt| {
            let (made, drops, ended) = <(Count, Count, Count)>::default();
            let guard = || {
                made.add();
                drops.on_drop()
            };
            let (handle, wakers) = (rt.handle().clone(), sleepers(&rt, 20, guard));
            let spawn_and_join = || _ = handle.block_on(async { spawn(async {}).await });
            let racers: [&(dyn Fn() + Sync); 4] = [
                &|| drop(handle.spawn(holding(guard()))),
                &|| handle.block_on(async { drop(spawn(holding(guard()))) }),
                &spawn_and_join,
                &|| wakers.iter().for_each(Waker::wake_by_ref),
            ];
            thread::scope(|scope| {
                for racer in racers {
                    let ended = &ended;
                    scope.spawn(move || {
                        while ended.get() == 0 {
                            racer();
                            thread::yield_now();
                        }
                    });
                }
                made.wait_for(40);
                rt.shutdown(Duration::ZERO);
                ended.add();
            });
            eventually(|| drops.get() == made.get());
        });
    }
}

#[test]
fn a_drop_waits_for_blocking_jobs_that_have_started_and_names_the_gs_that_it_leaves() {
    let printed = crate::common::isolated(|builder| {
        let (rt, gate, saves) =
            (builder.procs(2).build().unwrap(), Gate::default(), Count::default());
        let (stuck, saving) = (gate.clone(), saves.clone());
        rt.spawn_blocking(move || {
            saving.add();
            // Longer than a drop waits for any other G, and the runtime's timers still work.
            block_on(gmp_runtime::time::sleep(Duration::from_secs(1)));
            saving.add();
        });
        eprintln!("expect {}:{}:", file!(), line!() + 1);
        rt.go(move || stuck.pass());
        saves.wait_for(1);
        gate.arrivals.wait_for(1);
        drop(rt);
        assert_eq!(saves.get(), 2);
    });
    for log in printed {
        let site = log.lines().find_map(|line| line.strip_prefix("expect ")).unwrap();
        assert!(log.contains(&format!("Gs left behind: 1\n  1 spawned at {site}")), "{log}");
    }
}

#[test]
fn a_blocking_job_holds_up_neither_a_shutdown_with_a_limit_nor_its_own_drop() {
    on_every_backend(|builder| {
        let (rt, gate) = (builder.clone().procs(1).build().unwrap(), Gate::default());
        let stuck = gate.clone();
        rt.spawn_blocking(move || stuck.pass());
        gate.arrivals.wait_for(1);
        assert_eq!(rt.shutdown(Duration::ZERO).left_behind.len(), 1);
        gate.open();

        let rt = builder.procs(1).build().unwrap();
        let handle = rt.handle().clone();
        block_on(handle.spawn_blocking(move || drop(rt))).unwrap();
    });
}

//! Gs that never yield, and what each mode does with them.

use crate::common::probes::Count;
use crate::common::{eventually, in_g, isolated, join_all, on_every_backend, spawn_many};
use crate::hogs::{Hogs, PREEMPTING, with_short_slices};
use gmp_runtime::{Preemption, Runtime, Stats, spawn, yield_now};
use std::time::{Duration, Instant};

fn in_every_preempting_mode(procs: usize, mut test: impl FnMut(Runtime)) {
    on_every_backend(|builder| {
        PREEMPTING.into_iter().for_each(|mode| test(with_short_slices(&builder, procs, mode)));
    });
}

#[test]
fn more_spinners_than_procs_all_meet() {
    for procs in [1, 2] {
        in_every_preempting_mode(procs, |rt| {
            let met = Count::default();
            let meet = |met: Count| async move {
                met.add();
                met.spin_for(procs + 1);
            };
            join_all(&rt, spawn_many(&rt, procs + 1, |_| meet(met.clone())));
            assert!(rt.stats().total().preemptions + rt.stats().total().handoffs > 0);
        });
    }
}

#[test]
fn two_spinners_take_turns_on_one_proc() {
    in_every_preempting_mode(1, |rt| {
        let turn = Count::default();
        let play = |turn: Count, player| async move {
            for round in 0..5 {
                turn.spin_for(2 * round + player);
                turn.add();
            }
        };
        join_all(&rt, spawn_many(&rt, 2, |player| play(turn.clone(), player)));
        assert_eq!(turn.get(), 10);
    });
}

#[test]
fn a_g_that_yields_to_endless_loops_gets_its_proc_back() {
    in_every_preempting_mode(1, |rt| {
        in_g(&rt, async {
            let hogs = Hogs::spawn(&gmp_runtime::Handle::current(), 3, |_| {});
            for _ in 0..10 {
                yield_now().await;
            }
            drop(hogs);
        });
        assert!(rt.stats().total().runs >= 11);
    });
}

#[test]
fn a_caller_of_block_on_that_spins_keeps_no_proc_in_any_mode() {
    on_every_backend(|builder| {
        for mode in [Preemption::Suspend, Preemption::Off] {
            let (rt, ran) = (with_short_slices(&builder, 1, mode), Count::default());
            eventually(|| rt.stats().idle_threads == 1);
            rt.block_on(async {
                drop(spawn(std::future::ready(ran.on_drop())));
                ran.spin_for(1);
            });
            assert_eq!(rt.stats().suspended_threads, 0);
        }
    });
}

/// Computes for twenty of `with_short_slices`'s slices.
fn compute_for_many_slices() {
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(20) {}
}

#[test]
fn nothing_is_taken_while_no_work_waits() {
    in_every_preempting_mode(1, |rt| {
        in_g(&rt, async { compute_for_many_slices() });
        let total = rt.stats().total();
        assert_eq!((total.preemptions, total.handoffs), (0, 0));
    });
}

#[test]
fn off_leaves_a_computing_g_its_proc() {
    // Alone in its process, a G that only spins never sleeps, and so is never taken for blocked.
    isolated(|builder| {
        let rt = with_short_slices(&builder, 1, Preemption::Off);
        let hog = Hogs::spawn(&rt, 1, |_| {});
        hog.wait_until_all_started();
        let waiting = rt.spawn(async {});
        compute_for_many_slices();
        hog.wait_for_progress();
        let total = rt.stats().total();
        assert_eq!((waiting.is_finished(), total.preemptions, total.handoffs), (false, 0, 0));
        hog.finish(&rt);
    });
}

#[test]
fn detach_lets_every_hog_run_on() {
    assert_lets_every_hog_run_on(Preemption::Detach);
}

#[test]
#[cfg(gmp_portable)]
fn on_the_portable_path_the_suspending_modes_detach() {
    [Preemption::Adaptive, Preemption::Suspend].into_iter().for_each(assert_lets_every_hog_run_on);
}

fn assert_lets_every_hog_run_on(mode: Preemption) {
    on_every_backend(|builder| {
        let rt = with_short_slices(&builder, 1, mode);
        let hogs = Hogs::spawn(&rt, 6, |_| {});
        hogs.wait_until_all_started();
        in_g(&rt, yield_now());
        eventually(|| rt.stats().idle_procs == 1);
        hogs.wait_for_progress();
        assert_eq!(rt.stats().suspended_threads, 0);
        hogs.finish(&rt);
    });
}

/// Checks that six hogs on one P come to the `expected` state, and that all get turns.
fn assert_six_hogs_reach(mode: Preemption, expected: fn(&Stats) -> bool) {
    on_every_backend(|builder| {
        let rt = with_short_slices(&builder, 1, mode);
        let hogs = Hogs::spawn(&rt, 6, |_| {});
        hogs.wait_until_all_started();
        eventually(|| {
            let is_reached = expected(&rt.stats());
            // A hog keeps the P until other work waits for it.
            in_g(&rt, async {});
            is_reached
        });
        (0..3).for_each(|_| hogs.wait_for_progress());
        hogs.finish(&rt);
        eventually(|| rt.stats().suspended_threads == 0 && rt.stats().idle_procs == 1);
    });
}

#[test]
#[cfg_attr(gmp_portable, ignore = "the portable path never suspends")]
fn suspend_runs_one_hog_on_the_proc_and_starves_none() {
    assert_six_hogs_reach(Preemption::Suspend, |it| {
        (it.suspended_threads, it.idle_procs) == (5, 0)
    });
}

#[test]
#[cfg_attr(gmp_portable, ignore = "the portable path never suspends")]
fn adaptive_runs_a_hog_or_two_beside_an_idle_proc_and_starves_none() {
    assert_six_hogs_reach(Preemption::Adaptive, |it| {
        matches!((it.suspended_threads, it.idle_procs), (4 | 5, 1))
    });
}

#[test]
fn suspended_gs_get_turns_beside_gs_that_always_have_work() {
    on_every_backend(|builder| {
        let rt = with_short_slices(&builder, 1, Preemption::Suspend);
        let hogs = Hogs::spawn(&rt, 3, |_| {});
        spawn_many(&rt, 4, |_| async {
            loop {
                yield_now().await;
            }
        });
        (0..3).for_each(|_| hogs.wait_for_progress());
        hogs.finish(&rt);
    });
}

#[test]
#[cfg_attr(gmp_portable, ignore = "the portable path never suspends")]
fn a_g_that_wakes_without_a_proc_and_computes_is_suspended_too() {
    on_every_backend(|builder| {
        let rt = with_short_slices(&builder, 1, Preemption::Suspend);
        let (gate, stop) = (crate::common::probes::Gate::default(), Count::default());
        let sleepers = spawn_many(&rt, 4, |_| {
            let (gate, stop) = (gate.clone(), stop.clone());
            async move {
                gate.pass();
                stop.spin_for(1);
            }
        });
        gate.arrivals.wait_for(4);
        in_g(&rt, async {});
        gate.open();
        eventually(|| rt.stats().suspended_threads >= 3);
        stop.add();
        join_all(&rt, sleepers);
    });
}

#[test]
fn shutdown_resumes_and_lists_the_hogs_that_it_leaves() {
    in_every_preempting_mode(1, |rt| {
        let (handle, hogs) = (rt.handle().clone(), Hogs::spawn(&rt, 4, |_| {}));
        hogs.wait_until_all_started();
        assert_eq!(rt.shutdown(Duration::ZERO).left_behind.len(), 4);
        hogs.finish(&handle);
        eventually(|| handle.stats().threads == 0);
    });
}

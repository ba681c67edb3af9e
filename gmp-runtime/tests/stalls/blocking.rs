//! Gs that block their threads, whether they say so or not.

use crate::common::probes::{Count, Gate, panic_quietly};
use crate::common::{
    eventually, fewer, in_g, isolated, join_all, on_every_backend, on_every_runtime,
};
use crate::common::{shut_down_cleanly, spawn_many};
use crate::hogs::{PREEMPTING, with_short_slices};
use gmp_runtime::{Handle, Preemption, blocking, spawn, spawn_blocking, yield_now};
use std::io::{self, Read};
use std::panic::Location;
use std::sync::mpsc;
use std::time::Duration;
use std::{mem, thread};

#[test]
fn a_child_runs_while_its_parent_blocks_on_it() {
    async fn parent() {
        for n in 0..10 {
            let (sender, receiver) = mpsc::channel();
            drop(spawn(async move { sender.send(n) }));
            assert_eq!(receiver.recv(), Ok(n));
        }
    }
    on_every_backend(|builder| {
        for mode in PREEMPTING.into_iter().chain([Preemption::Off]) {
            for procs in [1, 2] {
                let rt = with_short_slices(&builder, procs, mode);
                in_g(&rt, parent());
                rt.block_on(parent());
            }
        }
    });
}

#[test]
fn two_gs_that_wake_each_other_wake_no_thread_per_message() {
    const MESSAGES: u64 = fewer(20_000) as u64;
    on_every_runtime(&[2], |rt| {
        in_g(&rt, async {
            for _ in 0..MESSAGES / 2 {
                spawn(async {}).await.unwrap();
            }
        });
        // With no `runnext`, the baseline has to announce every G.
        let parks = rt.stats().total().parks;
        assert!(parks < MESSAGES / 10 || rt.queue_name() == "global-only", "{parks} parks");
    });
}

#[test]
fn blocked_threads_do_not_count_against_procs() {
    on_every_runtime(&[1, 2], |rt| {
        let gate = Gate::default();
        let block = |n: usize| {
            let gate = gate.clone();
            match n % 3 {
                0 => rt.spawn(async move { gate.pass() }),
                1 => rt.spawn(async move { blocking(|| gate.pass()) }),
                _ => rt.spawn_blocking(move || gate.pass()),
            }
        };
        let blocked = (0..60).map(block).collect();
        gate.arrivals.wait_for(60);
        in_g(&rt, yield_now());
        assert!(rt.stats().threads > 60);
        gate.open();
        join_all(&rt, blocked);
        eventually(|| rt.stats().idle_procs == rt.procs());
    });
}

#[test]
fn blocking_gives_up_the_proc_and_gets_one_back_even_after_a_panic() {
    on_every_runtime(&[1], |rt| {
        in_g(&rt, async {
            let idle = || Handle::current().stats().idle_procs;
            let mut borrowed = 0;
            blocking(|| {
                eventually(|| idle() == 1);
                blocking(|| borrowed += 1);
                eventually(|| idle() == 1);
            });
            assert_eq!((borrowed, idle()), (1, 0));
            assert!(std::panic::catch_unwind(|| blocking(|| panic_quietly(1))).is_err());
            assert_eq!(idle(), 0);
            assert!(spawn_blocking(|| panic_quietly(2)).await.unwrap_err().is_panic());
        });
    });
    assert_eq!(blocking(|| 3), 3);
}

#[test]
fn a_g_that_returns_from_blocking_waits_for_a_proc() {
    // Alone in its process, a G that only spins never sleeps, and so keeps the P.
    crate::common::isolated(|builder| {
        let (rt, gate) = (with_short_slices(&builder, 1, Preemption::Off), Gate::default());
        let (waits, returned) = (gate.clone(), Count::default());
        let guard = returned.on_drop();
        let sleeper = rt.spawn(async move {
            blocking(|| waits.pass());
            drop(guard);
        });
        gate.arrivals.wait_for(1);
        let holder = crate::hogs::Hogs::spawn(&rt, 1, |_| {});
        holder.wait_until_all_started();
        gate.open();
        eventually(|| rt.stats().global_queue + returned.get() > 0);
        assert_eq!((rt.stats().global_queue, returned.get()), (1, 0));
        holder.finish(&rt);
        rt.block_on(sleeper).unwrap();
    });
}

#[test]
fn gs_in_back_to_back_system_calls_all_start_and_stop() {
    on_every_backend(|builder| {
        let rt = builder.procs(2).build().unwrap();
        for micros in [10, 100, 1_000] {
            let call = move |_| thread::sleep(Duration::from_micros(micros));
            let callers = crate::hogs::Hogs::spawn(&rt, 8, call);
            callers.wait_until_all_started();
            in_g(&rt, yield_now());
            callers.finish(&rt);
        }
    });
}

#[test]
fn many_short_blocks_lose_no_proc() {
    on_every_runtime(&[1, 3], |rt| {
        let mixer = |n: usize| async move {
            for round in 0..60 {
                let sleep = || thread::sleep(Duration::from_micros((n * round % 7 * 200) as u64));
                match (n + round) % 4 {
                    0 => sleep(),
                    1 => blocking(sleep),
                    2 => gmp_runtime::block_on(spawn(yield_now())).unwrap(),
                    _ => spawn_blocking(|| ()).await.unwrap(),
                }
            }
        };
        join_all(&rt, spawn_many(&rt, 12, mixer));
        eventually(|| rt.stats().idle_procs == rt.procs() && rt.stats().spinning_threads == 0);
        shut_down_cleanly(rt);
    });
}

/// Spawns a G that reads a pipe that nobody writes, and returns its spawn site.
#[track_caller]
fn stuck_reader(rt: &Handle) -> &'static Location<'static> {
    let ((mut reader, writer), started) = (io::pipe().unwrap(), Count::default());
    mem::forget(writer);
    let starting = started.on_drop();
    drop(rt.spawn(async move {
        drop(starting);
        reader.read(&mut [0])
    }));
    started.wait_for(1);
    Location::caller()
}

#[test]
fn shutdown_lists_a_g_that_is_stuck_and_the_process_exits() {
    isolated(|builder| {
        let rt = builder.clone().procs(1).build().unwrap();
        let site = stuck_reader(&rt);
        drop(rt.spawn(std::future::pending::<()>()));
        let report = rt.shutdown(Duration::from_millis(1));
        assert_eq!(report.left_behind, [site]);
        assert!(report.to_string().contains(&format!("1 spawned at {site}")), "{report}");
        stuck_reader(&builder.build().unwrap());
        stuck_reader(&Handle::current());
    });
}

#[test]
fn a_g_that_was_left_behind_is_dropped_when_it_next_waits() {
    on_every_runtime(&[1], |rt| {
        let (gate, drops) = (Gate::default(), Count::default());
        let (stuck, guards) = (gate.clone(), (drops.on_drop(), drops.on_drop()));
        let straggler = rt.spawn(async move {
            stuck.pass();
            drop(spawn(crate::common::probes::holding(guards.0)));
            crate::common::probes::holding(guards.1).await;
        });
        gate.arrivals.wait_for(1);
        let handle = rt.handle().clone();
        assert_eq!(rt.shutdown(Duration::ZERO).left_behind.len(), 1);
        gate.open();
        assert!(handle.block_on(straggler).unwrap_err().is_cancelled());
        eventually(|| drops.get() == 2 && handle.stats().threads == 0);
    });
}

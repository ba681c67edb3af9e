//! In what order Gs run, and that none is starved.

use crate::common::probes::Count;
use crate::common::{in_g, join_all, on_every_backend, spawn_many};
use gmp_runtime::{Builder, Handle, Preemption, spawn, yield_now};
use std::collections::HashSet;
use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::Poll;

/// One P and one thread, so that nothing but the queues decides the order.
pub fn unpreempted(builder: Builder) -> Builder {
    builder.procs(1).max_threads(1).preemption(Preemption::Off)
}

/// The order in which the Gs numbered 1 to `count` run, when one G spawns them all and ends.
fn running_order(rt: &Handle, count: usize) -> Vec<usize> {
    let order = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&order);
    let parent = async move {
        let note = |n, log: Arc<Mutex<Vec<_>>>| async move { log.lock().unwrap().push(n) };
        spawn_many(&Handle::current(), count, |n| note(n + 1, Arc::clone(&log)))
    };
    // Joined from outside, since a caller of `block_on` that spawns would take the P.
    join_all(rt, in_g(rt, parent));
    order.lock().unwrap().clone()
}

#[test]
fn the_newest_g_runs_first_and_the_rest_in_the_backends_order() {
    on_every_backend(|builder| {
        let rt = unpreempted(builder).build().unwrap();
        let order = running_order(&rt, 5);
        match rt.queue_name() {
            "fifo-ring" => assert_eq!(order, [5, 1, 2, 3, 4]),
            "global-only" => assert_eq!(order, [1, 2, 3, 4, 5]),
            // Once a millisecond a LIFO queue serves its oldest, so each G comes from an end.
            _ => {
                assert_eq!(order[0], 5);
                let mut left = vec![1, 2, 3, 4];
                for n in &order[1..] {
                    assert!([left.first(), left.last()].contains(&Some(n)), "{order:?}");
                    left.retain(|other| other != n);
                }
                assert!(left.is_empty());
            }
        }
    });
}

#[test]
fn a_full_ring_sheds_its_older_half() {
    on_every_backend(|builder| {
        let rt = unpreempted(builder).build().unwrap();
        let stats = in_g(&rt, async {
            (0..258).for_each(|_| _ = spawn(async {}));
            Handle::current().stats()
        });
        let expected = match rt.queue_name() {
            "chase-lev" => (258, 0, 0),
            "global-only" => (0, 258, 0),
            _ => (129, 129, 1),
        };
        assert_eq!((stats.total().queued, stats.global_queue, stats.total().overflows), expected);
    });
}

#[test]
fn shed_gs_keep_their_order_and_get_a_turn_before_the_ring_is_empty() {
    let builder = gmp_runtime::Runtime::builder().queue::<gmp_runtime::queues::FifoRing>();
    let rt = unpreempted(builder).build().unwrap();
    let order = crate::common::watched("fifo-ring", || running_order(&rt, 258));
    let kept = order.iter().copied().filter(|n| (129..=256).contains(n));
    assert!(kept.eq(129..=256), "{order:?}");
    let turn_of = |n| order.iter().position(|&other| other == n).unwrap();
    // Sysmon's tick may queue it right behind the ring, where one turn of the global queue can come between.
    assert!(turn_of(258) <= 1 && turn_of(1) <= turn_of(256) + 2, "{order:?}");
    let mut all = order.clone();
    all.sort_unstable();
    assert!(all.into_iter().eq(1..=258));
}

/// Spawns five Gs, calls `before_yield`, and returns how many of them one yield lets run.
async fn run_by_one_yield(before_yield: fn()) -> usize {
    let ran = Count::default();
    (0..5).for_each(|_| _ = spawn(std::future::ready(ran.on_drop())));
    before_yield();
    yield_now().await;
    ran.get()
}

#[test]
fn a_yield_lets_the_waiting_gs_run() {
    on_every_backend(|builder| {
        let rt = unpreempted(builder).build().unwrap();
        assert_eq!(in_g(&rt, run_by_one_yield(|| {})), 5);
    });
}

#[test]
fn the_only_thread_keeps_its_proc_and_its_order_when_it_blocks() {
    on_every_backend(|builder| {
        let rt = unpreempted(builder).build().unwrap();
        let block_for_many_rounds = || std::thread::sleep(std::time::Duration::from_millis(20));
        let ran = in_g(&rt, run_by_one_yield(block_for_many_rounds));
        assert_eq!((ran, rt.stats().total().handoffs), (5, 0));
    });
}

#[test]
fn gs_that_pass_a_turn_by_spinning_each_get_a_proc() {
    const PROCS: usize = 4;
    async fn pass(turn: Count, player: usize) {
        for round in 0..2 {
            while turn.get() != round * PROCS + player {
                std::thread::yield_now();
            }
            turn.add();
        }
    }
    async fn start_players() {
        let turn = Count::default();
        for player in spawn_many(&Handle::current(), PROCS, |player| pass(turn.clone(), player)) {
            player.await.unwrap();
        }
    }
    on_every_backend(|builder| {
        let rt = builder.procs(PROCS).preemption(Preemption::Off).build().unwrap();
        for _ in 0..10 {
            rt.block_on(start_players());
            in_g(&rt, start_players());
        }
    });
}

#[test]
fn a_lone_g_is_stolen_from_a_parent_that_keeps_running() {
    on_every_backend(|builder| {
        let rt = builder.procs(2).preemption(Preemption::Off).build().unwrap();
        in_g(&rt, async {
            let ran = Count::default();
            for round in 1..=20 {
                drop(spawn(std::future::ready(ran.on_drop())));
                ran.spin_for(round);
            }
        });
        let stolen = if rt.queue_name() == "global-only" { 0 } else { 20 };
        // A parent that has slept on some lock loses its P, and then spawns into the global queue.
        let total = rt.stats().total();
        assert!(total.stolen == stolen || total.handoffs > 0, "{total:?}");
    });
}

/// Checks that Gs from inside and outside get to run while `busy` keeps the only P occupied.
fn assert_fair_beside<F: Future<Output = ()> + Send + 'static>(busy: fn(Count) -> F) {
    on_every_backend(|builder| {
        let (rt, laps) = (unpreempted(builder).build().unwrap(), Count::default());
        let busy = busy(laps.clone());
        let older = in_g(&rt, async { [spawn(yield_now()), spawn(busy)] });
        laps.wait_for(1_000);
        rt.block_on(older.into_iter().next().unwrap()).unwrap();
        in_g(&rt, yield_now());
    });
}

#[test]
fn a_future_that_wakes_itself_for_ever_starves_nobody() {
    assert_fair_beside(|laps| {
        poll_fn(move |cx| {
            laps.add();
            cx.waker().wake_by_ref();
            Poll::Pending
        })
    });
}

#[test]
fn an_endless_chain_of_spawns_and_joins_starves_nobody() {
    assert_fair_beside(|laps| async move {
        loop {
            spawn(async {}).await.unwrap();
            laps.add();
        }
    });
}

#[test]
fn a_loop_over_finished_handles_yields() {
    on_every_backend(|builder| {
        let rt = unpreempted(builder).build().unwrap();
        let finished = spawn_many(&rt, 1_000, |_| async {});
        crate::common::eventually(|| finished.iter().all(|handle| handle.is_finished()));
        in_g(&rt, async {
            let bystander = spawn(async {});
            for handle in finished {
                handle.await.unwrap();
            }
            assert!(bystander.is_finished());
        });
    });
}

#[test]
fn each_plain_threads_gs_are_all_counted_and_run() {
    const THREADS: usize = 20;
    on_every_backend(|builder| {
        let (rt, ran) = (builder.procs(4).build().unwrap(), Count::default());
        let spawn_some = || {
            let handles = spawn_many(&rt, 500, |_| std::future::ready(ran.on_drop()));
            handles.iter().map(|handle| handle.id()).collect::<Vec<_>>()
        };
        let ids: HashSet<_> = std::thread::scope(|scope| {
            let threads = [(); THREADS].map(|()| scope.spawn(spawn_some));
            threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
        });
        ran.wait_for(THREADS * 500);
        assert_eq!((ids.len(), rt.stats().spawned_gs as usize), (THREADS * 500, THREADS * 500));
    });
}

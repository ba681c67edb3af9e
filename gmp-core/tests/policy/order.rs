//! Where Gs are queued, and in which order they are found.

use std::sync::Barrier;
use std::thread;

use gmp_core::tuning::{DEEP_QUEUE, FULL_CHECK_INTERVAL};
use gmp_core::{Cause, Event, Next};
use gmp_queues::on_backends;
use gmp_queues::{FifoRing, Lifo};

use crate::host::{Backend, task};
use crate::rig::{Rig, Worker};

on_backends! {
    all: [the_search_goes_local_global_network]
    queued: [
        a_thief_takes_half_of_any_victim, a_lone_g_is_stolen, runnext_is_stolen_only_when_stale,
        the_network_comes_before_stealing, a_global_batch_is_a_fair_share,
        a_p_with_a_g_never_looks_empty, a_joiner_follows_a_lone_child_at_once,
    ]
}

/// The lengths after the last empty P's first pick, if `seed` leads it to `victim`.
fn steal<Q: Backend>(lengths: [u32; 4], victim: usize, seed: u64) -> Option<[usize; 4]> {
    let rig = Rig::<Q>::configured(4, |config| config.seed = seed);
    let mut workers = lengths.map(|_| rig.holder());
    for (worker, length) in workers.iter().zip(lengths) {
        (1..=length).for_each(|number| rig.queue(worker, number));
    }
    let thief = lengths.iter().position(|&length| length == 0).unwrap();
    let ran = rig.pick(&mut workers[thief]);
    let stole = rig.events(thief) == [Event::Stole { victim, count: ran as usize }];
    stole.then(|| [0, 1, 2, 3].map(|proc| rig.queued(proc)))
}

fn a_thief_takes_half_of_any_victim<Q: Backend>() {
    let from = |lengths, victim| (0..64).find_map(|seed| steal::<Q>(lengths, victim, seed));
    assert_eq!(from([0, 8, 4, 10], 3), Some([4, 8, 4, 5]));
    assert_eq!(from([0, 8, 4, 10], 2), Some([1, 8, 2, 10]));
    assert_eq!(from([10, 5, 0, 8], 0), Some([5, 5, 4, 8]));
    assert_eq!(from([10, 5, 0, 8], 1), Some([10, 2, 2, 8]));
}

fn a_lone_g_is_stolen<Q: Backend>() {
    assert_eq!(steal::<Q>([0, 0, 1, 0], 2, 0), Some([0; 4]));
}

fn runnext_is_stolen_only_when_stale<Q: Backend>() {
    let rig = Rig::<Q>::new(2);
    let (mut owner, mut thief) = (rig.holder(), rig.holder());
    for number in 0..3 {
        rig.spawn(&owner, number);
        assert!(matches!(rig.step(&mut thief), Next::Pause(_)));
        assert!(matches!(rig.step(&mut thief), Next::Pause(_)));
        assert_eq!(rig.pick(&mut owner), number);
        rig.advance(10_000);
    }
    rig.spawn(&owner, 3);
    assert_eq!(rig.pick(&mut thief), 3);
}

fn the_search_goes_local_global_network<Q: Backend>() {
    let rig = Rig::<Q>::new(1);
    let mut worker = rig.holder();
    rig.host().sockets.raise();
    rig.spawn(&worker, 1);
    rig.ready_global(task(2));
    assert_eq!([rig.pick(&mut worker), rig.pick(&mut worker)], [1, 2]);
    rig.advance(10_000);
    assert_eq!(rig.step(&mut worker), Next::PollNetwork);
    assert!(matches!(rig.step(&mut worker), Next::Pause(_)));
    rig.ready_global(task(3));
    assert_eq!(rig.pick(&mut worker), 3);
}

fn the_network_comes_before_stealing<Q: Backend>() {
    let rig = Rig::<Q>::new(2);
    let (mut worker, victim) = (rig.holder(), rig.holder());
    rig.host().sockets.raise();
    rig.queue(&victim, 4);
    rig.queue(&worker, 2);
    rig.ready_global(task(3));
    rig.spawn(&worker, 1);
    assert_eq!([(); 3].map(|()| rig.pick(&mut worker)), [1, 2, 3]);
    rig.advance(10_000);
    assert_eq!(rig.step(&mut worker), Next::PollNetwork);
    assert_eq!(rig.pick(&mut worker), 4);
}

fn a_global_batch_is_a_fair_share<Q: Backend>() {
    for (len, batch) in [(1, 1), (3, 1), (20, 6), (1000, 128)] {
        let rig = Rig::<Q>::new(4);
        let mut worker = rig.holder();
        (0..len).for_each(|number| rig.ready_global(task(number)));
        assert_eq!(rig.pick(&mut worker), 0);
        assert_eq!((rig.queued(0), rig.counts().global_queue), (batch - 1, len as usize - batch));
        assert!((1..batch.min(50) as u32).all(|number| rig.pick(&mut worker) == number));
    }
}

fn a_p_with_a_g_never_looks_empty<Q: Backend>() {
    const ROUNDS: u32 = 25_000;
    for mix in 0..4 {
        let (rig, start) = (Rig::<Q>::new(1), Barrier::new(2));
        let mut worker = rig.holder();
        rig.spawn(&worker, 0);
        thread::scope(|scope| {
            let owner = scope.spawn(|| {
                start.wait();
                for round in 0..ROUNDS {
                    let put = if mix >> (round % 2) & 1 == 0 { Rig::spawn } else { Rig::queue };
                    put(&rig, &worker, round);
                    rig.pick(&mut worker);
                }
            });
            start.wait();
            while !owner.is_finished() {
                assert_ne!(rig.queued(0), 0, "mix {mix}");
            }
        });
    }
}

fn run_order<Q: Backend>(spawns: u32) -> Vec<u32> {
    let rig = Rig::<Q>::new(1);
    let mut worker = rig.holder();
    (1..=spawns).for_each(|number| rig.spawn(&worker, number));
    (0..spawns).map(|_| rig.pick(&mut worker)).collect()
}

#[test]
fn the_last_spawn_runs_first() {
    assert_eq!(run_order::<FifoRing>(5), [5, 1, 2, 3, 4]);
    assert_eq!(run_order::<Lifo>(5), [5, 4, 3, 2, 1]);
}

#[test]
fn sixty_local_gs_run_between_global_ones() {
    let expected = [258..=258, 129..=188, 1..=1, 189..=248, 2..=2, 249..=256, 3..=128, 257..=257];
    assert!(run_order::<FifoRing>(258).into_iter().eq(expected.into_iter().flatten()));
}

#[test]
fn a_full_queue_sheds_half_and_the_new_g() {
    fn check<Q: Backend>() {
        let rig = Rig::<Q>::new(1);
        let worker = rig.holder();
        (1..=258).for_each(|number| rig.spawn(&worker, number));
        assert_eq!((rig.queued(0), rig.events(0)), (129, vec![Event::Overflowed]));
        assert!((1..=128).chain([257]).all(|number| rig.drain_one() == Some(task(number))));
        assert_eq!(std::iter::from_fn(|| rig.drain_one()).count(), 129);
    }
    check::<FifoRing>();
    check::<Lifo>();
}

/// Makes `number` ready, as the joiner of the G that has just run.
fn end_for_joiner<Q: Backend>(rig: &Rig<Q>, number: u32) {
    rig.ready_on(0, task(number), Cause::Join);
}

fn a_joiner_follows_a_lone_child_at_once<Q: Backend>() {
    let rig = Rig::<Q>::new(1);
    let mut worker = rig.holder();
    (1..=3).for_each(|number| rig.spawn(&worker, number));
    assert_eq!(rig.pick(&mut worker), 3);
    end_for_joiner(&rig, 100);
    assert_eq!(rig.pick(&mut worker), 100);
}

#[test]
fn a_joiner_waits_for_the_siblings_only_in_a_fifo_queue() {
    fn order<Q: Backend>() -> Vec<u32> {
        let rig = Rig::<Q>::new(1);
        let mut worker = rig.holder();
        (1..=4).for_each(|number| rig.spawn(&worker, number));
        let first = [rig.pick(&mut worker), rig.pick(&mut worker)];
        end_for_joiner(&rig, 100);
        first.into_iter().chain((0..3).map(|_| rig.pick(&mut worker))).collect()
    }
    assert_eq!(order::<FifoRing>(), [4, 1, 2, 3, 100]);
    assert_eq!(order::<Lifo>(), [4, 3, 100, 2, 1]);
}

#[test]
fn a_batch_that_joins_a_fifo_queue_keeps_its_order() {
    for on_tick in [true, false] {
        let rig = Rig::<FifoRing>::new(1);
        let mut worker = rig.holder();
        if on_tick {
            rig.queue(&worker, 0);
        }
        (1..=3).for_each(|number| rig.ready_global(task(number)));
        match on_tick {
            true => rig.rounds(&mut gmp_core::Sysmon::new(1), 1),
            false => rig.queue(&worker, 4),
        }
        let first = u32::from(!on_tick);
        assert_eq!([(); 4].map(|()| rig.pick(&mut worker)), [0, 1, 2, 3].map(|n| first + n));
    }
}

/// Leaves `older` Gs that are numbered from 1 in the queue, as they are once a spawning loop is over.
fn behind<Q: Backend>(older: u32) -> (Rig<Q>, Worker) {
    let rig = Rig::<Q>::new(1);
    let mut worker = rig.holder();
    (0..=older).chain([999]).for_each(|number| rig.spawn(&worker, number));
    assert_eq!([rig.pick(&mut worker), rig.pick(&mut worker)], [999, 0]);
    (rig, worker)
}

#[test]
fn gs_that_are_spawned_onto_a_deep_queue_run_newest_first() {
    let deep = DEEP_QUEUE as u32;
    for (older, expected) in [(deep - 1, [103, 1, 2, 3]), (deep, [103, 102, 101, 1])] {
        let (rig, mut worker) = behind::<FifoRing>(older);
        (101..=103).for_each(|number| rig.spawn(&worker, number));
        assert_eq!([(); 4].map(|()| rig.pick(&mut worker)), expected);
    }
}

#[test]
fn new_gs_do_not_overtake_a_woken_one() {
    for cause in [Cause::Wake, Cause::Yield] {
        let (rig, mut worker) = behind::<FifoRing>(40);
        rig.ready_on(0, task(41), cause);
        (101..=103).for_each(|number| rig.spawn(&worker, number));
        let expected = [103].into_iter().chain(1..=41).chain([101, 102]);
        assert_eq!(
            Vec::from_iter((0..44).map(|_| rig.pick(&mut worker))),
            Vec::from_iter(expected)
        );
    }
}

#[test]
fn the_oldest_g_has_its_turns_under_a_tree_that_never_ends() {
    let (rig, mut worker) = behind::<FifoRing>(40);
    let picks = (0..2 * (61 + 16)).map(|_| {
        (0..2).for_each(|_| rig.spawn(&worker, 100));
        rig.pick(&mut worker)
    });
    assert_eq!(Vec::from_iter(picks.filter(|&number| number != 100)), [1, 2]);
}

#[test]
fn a_tree_keeps_few_of_its_gs_queued_at_once() {
    let rig = Rig::<FifoRing>::new(1);
    let mut worker = rig.holder();
    // A G's number is its height.
    rig.spawn(&worker, 5);
    let (mut queued, mut most) = (1, 0);
    while queued > 0 {
        queued -= 1;
        if let Some(height) = rig.pick(&mut worker).checked_sub(1) {
            (0..10).for_each(|_| rig.spawn(&worker, height));
            queued += 10;
        }
        most = most.max(queued);
    }
    assert!(most < 10_000, "{most} were queued at once, for 100,000 leaves");
}

#[test]
fn a_full_shard_does_not_hold_up_the_others() {
    let rig = Rig::<FifoRing>::new(3);
    let (_other, mut worker) = (rig.holder(), rig.holder());
    // The test host's plain threads use the first P's shard.
    (0..5).for_each(|_| rig.ready_global(task(0)));
    (1..=5_000).for_each(|number| rig.spawn(&worker, number));
    let from_outside =
        (0..5 * 2 * FULL_CHECK_INTERVAL * 61 + 1).filter(|_| rig.pick(&mut worker) == 0);
    assert_eq!(from_outside.count(), 5);
}

#[test]
fn the_oldest_g_has_fewer_turns_while_the_global_queue_has_gs() {
    let (rig, mut worker) = behind::<FifoRing>(40);
    (0..10_000).for_each(|_| rig.ready_global(task(500)));
    (0..20).for_each(|_| rig.spawn(&worker, 100));
    let checks = 2 * FULL_CHECK_INTERVAL;
    let picks = (0..checks * 61 + 30).map(|_| {
        let number = rig.pick(&mut worker);
        // The tree stays as deep as it is, so the queue does not overflow.
        if number == 100 {
            rig.spawn(&worker, 100);
        }
        number
    });
    let (global, oldest): (Vec<_>, Vec<_>) =
        picks.filter(|&it| it != 100).partition(|&it| it == 500);
    assert_eq!((global.len(), oldest), (checks as usize, vec![1, 2]));
}

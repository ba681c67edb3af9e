//! The order of Gs in a burst of hogs. Tasks from 1000 to 1999 have the hogs' origin.

use gmp_core::tuning::{HOG_MEMORY, LONGEST_BACKLOG_WAIT};
use gmp_core::{Arrival, Next, ProcWait, Sysmon, WithoutProc};
use gmp_queues::on_backends;

use crate::MS;
use crate::host::{Backend, task};
use crate::rig::{Rig, Worker};

on_backends! {
    all: [
        gs_of_other_origins_pass_the_hogs_in_order, the_backlog_alternates_between_its_ends,
        the_backlog_has_half_the_time_of_a_busy_p, an_origin_is_forgotten_once_it_has_no_hogs,
        the_last_thread_is_kept_from_the_hogs, shutdown_finds_the_backlog, a_g_that_runs_long_on_the_last_thread_and_ends_is_not_held_against_its_like, a_turn_that_nobody_waited_for_is_not_made_up_for,
    ]
    queued: [the_end_of_a_burst_that_a_g_spawns_is_not_buried]
}

/// The M's next G computes for 4 ms, and is suspended. Returns which it was.
fn run_hog<Q: Backend>(rig: &Rig<Q>, worker: &mut Worker) -> u32 {
    let number = rig.pick(worker);
    rig.advance(4 * MS);
    rig.replace_hog(worker);
    number
}

/// One P that has lost the first two of 500 hogs from outside.
fn in_burst<Q: Backend>() -> (Rig<Q>, Worker) {
    let rig = Rig::<Q>::new(1);
    let mut worker = rig.holder();
    (1000..1500).for_each(|number| rig.ready_global(task(number)));
    assert_eq!([(); 2].map(|()| run_hog(&rig, &mut worker)), [1000, 1001]);
    (rig, worker)
}

/// The same, once all the others are in the backlog, and it has just had a turn at its back.
fn with_backlog<Q: Backend>() -> (Rig<Q>, Worker) {
    let (rig, mut worker) = in_burst();
    run_hog(&rig, &mut worker);
    assert_eq!((run_hog(&rig, &mut worker), rig.queued(0) + rig.queued_globally()), (1499, 0));
    (rig, worker)
}

fn gs_of_other_origins_pass_the_hogs_in_order<Q: Backend>() {
    let (rig, mut worker) = in_burst::<Q>();
    (1..=3).for_each(|number| rig.ready_global(task(number)));
    run_hog(&rig, &mut worker);
    assert_eq!([(); 3].map(|()| rig.pick(&mut worker)), [1, 2, 3]);
    assert_eq!(rig.counts().global_queue, 497);
}

fn the_backlog_alternates_between_its_ends<Q: Backend>() {
    let (rig, mut worker) = with_backlog::<Q>();
    (1900..1903).for_each(|number| rig.ready_global(task(number)));
    assert!(run_hog(&rig, &mut worker) < 1200);
    // Short Gs do not end the turn.
    assert_eq!([(); 3].map(|()| rig.pick(&mut worker)), [1902, 1901, 1900]);
    assert_eq!(run_hog(&rig, &mut worker), 1498);
    assert!(run_hog(&rig, &mut worker) < 1200);
}

fn the_backlog_has_half_the_time_of_a_busy_p<Q: Backend>() {
    let (rig, mut worker) = with_backlog::<Q>();
    for _ in 0..2 {
        for _ in 0..4 {
            rig.queue(&worker, 1);
            assert_eq!(rig.pick(&mut worker), 1);
            rig.advance(MS);
        }
        rig.queue(&worker, 2);
        assert!(run_hog(&rig, &mut worker) >= 1000);
        assert_eq!(rig.pick(&mut worker), 2);
    }
}

fn the_end_of_a_burst_that_a_g_spawns_is_not_buried<Q: Backend>() {
    for is_known in [false, true] {
        let rig = Rig::<Q>::new(1);
        let mut worker = rig.holder();
        for number in [1000, 1001].into_iter().filter(|_| is_known) {
            rig.queue(&worker, number);
            run_hog(&rig, &mut worker);
        }
        rig.queue(&worker, 1);
        assert_eq!(rig.pick(&mut worker), 1);
        (1100..1600).for_each(|number| rig.spawn(&worker, number));
        assert!((0..5).any(|_| run_hog(&rig, &mut worker) == 1598), "known: {is_known}");
    }
}

fn an_origin_is_forgotten_once_it_has_no_hogs<Q: Backend>() {
    let (rig, mut worker) = with_backlog::<Q>();
    (0..496).for_each(|_| _ = rig.pick(&mut worker));
    rig.advance(HOG_MEMORY);
    [1900, 1, 1901].into_iter().for_each(|number| rig.ready_global(task(number)));
    assert_eq!([(); 3].map(|()| rig.pick(&mut worker)), [1900, 1, 1901]);
}

fn the_last_thread_is_kept_from_the_hogs<Q: Backend>() {
    let (rig, mut worker) = with_backlog::<Q>();
    rig.host().at_thread_limit.raise();
    for _ in 0..2 {
        [1900, 1].into_iter().for_each(|number| rig.ready_global(task(number)));
        assert_eq!(rig.pick(&mut worker), 1);
        rig.advance(HOG_MEMORY);
    }
    while let next = rig.step(&mut worker)
        && next != Next::GiveUp
    {
        assert!(matches!(next, Next::Pause(_)), "{next:?}");
    }
    let _ = rig.work(&mut worker);
    let mut sysmon = Sysmon::new(1);
    rig.host().wants_machines.take();
    rig.rounds(&mut sysmon, 1);
    assert!(rig.host().wants_machines.take() && !rig.thread(&worker).unparked.take());

    // A hog ends, and its thread is free.
    assert_eq!(rig.check_wait(0, true), ProcWait::Released);
    let mut freed = rig.parked();
    rig.rounds(&mut sysmon, 1);
    rig.run_until_idle(&mut [&mut worker, &mut freed]);
    assert_eq!(rig.ran().len(), 498);
}

fn a_turn_that_nobody_waited_for_is_not_made_up_for<Q: Backend>() {
    let (rig, mut worker) = with_backlog::<Q>();
    rig.advance(60_000 * MS);
    rig.queue(&worker, 1);
    assert_eq!(rig.pick(&mut worker), 1);
    rig.queue(&worker, 2);
    rig.advance(LONGEST_BACKLOG_WAIT);
    assert!(rig.pick(&mut worker) >= 1000);
}

fn a_g_that_runs_long_on_the_last_thread_and_ends_is_not_held_against_its_like<Q: Backend>() {
    let (rig, mut worker) = with_backlog::<Q>();
    rig.host().at_thread_limit.raise();
    rig.queue(&worker, 1);
    assert_eq!(rig.pick(&mut worker), 1);
    assert_eq!(rig.suspend(worker.id, worker.proc), ProcWait::Waiting);
    assert_eq!(rig.check_wait(worker.id, true), ProcWait::Released);
    assert_eq!(rig.idle(&mut worker, Arrival::Empty), WithoutProc::Resume(0));
    rig.queue(&worker, 2);
    assert_eq!(rig.pick(&mut worker), 2);
}

fn shutdown_finds_the_backlog<Q: Backend>() {
    let (rig, _worker) = with_backlog::<Q>();
    rig.stop();
    assert_eq!(std::iter::from_fn(|| rig.drain_one()).count(), 496);
}

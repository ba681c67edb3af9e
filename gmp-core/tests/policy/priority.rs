//! The order of High, Normal and Low Gs, and their shares of a busy P.

use gmp_core::{Next, Priority, ProcWait};
use gmp_queues::on_backends;

use crate::MS;
use crate::host::{Backend, HIGH, LOW, task};
use crate::rig::Rig;

on_backends! {
    all: [
        high_goes_first_and_low_last, a_p_steals_before_it_runs_a_low_g,
        each_priority_has_a_share_of_the_time_however_short_its_gs, shutdown_finds_every_priority,
        a_g_that_has_blocked_waits_for_a_p_with_its_priority,
        a_low_g_runs_beside_a_timer_that_is_always_due, low_hogs_get_no_more_than_their_share,
    ]
    queued: []
}

fn high_goes_first_and_low_last<Q: Backend>() {
    let rig = Rig::<Q>::new(1);
    let mut worker = rig.holder();
    [LOW, 1, HIGH, LOW + 1, HIGH + 1].into_iter().for_each(|number| rig.ready_global(task(number)));
    assert_eq!([(); 5].map(|()| rig.pick(&mut worker)), [HIGH, HIGH + 1, 1, LOW, LOW + 1]);
}

fn a_p_steals_before_it_runs_a_low_g<Q: Backend>() {
    let rig = Rig::<Q>::new(2);
    let (busy, mut thief) = (rig.holder(), rig.holder());
    rig.queue(&busy, 1);
    [LOW, HIGH].into_iter().for_each(|number| rig.ready_global(task(number)));
    assert_eq!([(); 3].map(|()| rig.pick(&mut thief)), [HIGH, 1, LOW]);
}

fn each_priority_has_a_share_of_the_time_however_short_its_gs<Q: Backend>() {
    let cases: [(&[u32], [u64; 2]); 4] = [
        (&[HIGH, 1], [80, 130]),
        (&[HIGH, LOW], [80, 130]),
        (&[1, LOW], [30, 70]),
        (&[HIGH, 1, LOW], [3, 10]),
    ];
    for (tasks, [least, most]) in cases {
        let (rig, lowest) = (Rig::<Q>::new(1), *tasks.last().unwrap());
        let (mut worker, began, mut time) = (rig.holder(), rig.now(), 0);
        tasks.iter().for_each(|&number| rig.ready_global(task(number)));
        while rig.now() - began < 1000 * MS {
            let number = rig.pick(&mut worker);
            let run = if number == lowest { MS / 100 } else { MS / 5 };
            rig.advance(run);
            time += if number == lowest { run } else { 0 };
            rig.ready_global(task(number));
        }
        let share = time / MS;
        assert!((least..=most).contains(&share), "{share} of 1,000 ms for the last of {tasks:?}");
    }
}

fn a_low_g_runs_beside_a_timer_that_is_always_due<Q: Backend>() {
    let rig = Rig::<Q>::new(1);
    let mut worker = rig.holder();
    rig.set_timer(0, 0);
    rig.ready_global(task(LOW));
    let steps = (0..30).map(|_| (rig.advance(MS), rig.step(&mut worker)).1);
    assert_eq!(steps.filter(|step| *step == Next::Run(task(LOW))).count(), 1);
}

fn low_hogs_get_no_more_than_their_share<Q: Backend>() {
    let rig = Rig::<Q>::new(1);
    let (mut worker, began, mut hogs) = (rig.holder(), rig.now(), 0);
    (LOW..LOW + 100).chain([1]).for_each(|number| rig.ready_global(task(number)));
    while rig.now() - began < 500 * MS {
        if rig.pick(&mut worker) == 1 {
            rig.advance(MS / 10);
            rig.ready_global(task(1));
        } else {
            hogs += 1;
            rig.advance(4 * MS);
            rig.replace_hog(&mut worker);
        }
    }
    assert!((5..=8).contains(&hogs), "{hogs} hogs of 4 ms");
}

fn a_g_that_has_blocked_waits_for_a_p_with_its_priority<Q: Backend>() {
    for (priority, is_first) in [(Priority::High, true), (Priority::Low, false)] {
        let rig = Rig::<Q>::new(1);
        let (mut holder, returning) = (rig.holder(), rig.worker());
        *rig.thread(&returning).priority.lock().unwrap() = priority;
        // The one that is to run second comes first.
        if is_first {
            rig.ready_global(task(1));
        }
        assert_eq!(rig.reacquire(returning.id, None), ProcWait::Waiting);
        if !is_first {
            rig.ready_global(task(1));
        }
        let expected = if is_first { Next::HandOver(returning.id) } else { Next::Run(task(1)) };
        assert_eq!(rig.step(&mut holder), expected);
    }
}

fn shutdown_finds_every_priority<Q: Backend>() {
    let rig = Rig::<Q>::new(1);
    [HIGH, 1, LOW].into_iter().for_each(|number| rig.ready_global(task(number)));
    rig.stop();
    assert_eq!(std::iter::from_fn(|| rig.drain_one()).count(), 3);
}

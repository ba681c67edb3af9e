//! An M on its way to parking, against everything that should keep it up.

use gmp_core::{NEVER, Next};

use crate::host::{Backend, task};
use crate::rig::{Rig, SLEEPER, on_backends};
use crate::{assert_outcome, model, race, work_beside};

on_backends! {
    all: [
        parking_against_a_wake_from_outside, parking_against_a_spawn, parking_against_yields,
        the_last_spinner_stopping_against_a_producer, the_poller_parking_against_a_new_timer,
    ]
    queued: [the_watcher_resigning_against_a_spawn]
}

fn parking_against_a_wake_from_outside<Q: Backend>() {
    model::<Q>(1, |rig| {
        work_beside(rig, rig.holder(), || rig.ready_global(task(1)));
        assert_outcome(rig, &[1], 1);
    });
}

fn parking_against_a_spawn<Q: Backend>() {
    model::<Q>(2, |rig| {
        let producer = rig.holder();
        work_beside(rig, rig.holder(), || rig.spawn(&producer, 1));
        assert_outcome(rig, &[1], 1);
    });
}

/// A G that yields alone is left to its own M, so only the first of two must be taken.
fn parking_against_yields<Q: Backend>() {
    model::<Q>(2, |rig| {
        let producer = rig.holder();
        work_beside(rig, rig.holder(), || (1..=2).for_each(|number| rig.queue(&producer, number)));
        assert_eq!(rig.ran().first(), Some(&1));
    });
}

fn the_last_spinner_stopping_against_a_producer<Q: Backend>() {
    model::<Q>(2, |rig| {
        let (mut spinner, mut sleeper) = (rig.holder(), rig.parked());
        assert_eq!(rig.step(&mut spinner), Next::GiveUp);
        assert_eq!(rig.census().spinning, 1);
        let stop = |rig: &Rig<Q>, spinner: &mut crate::Worker| rig.end_search(&mut spinner.seeker);
        race(rig, spinner, stop, || rig.ready_global(task(1)));
        rig.settle(&mut [&mut sleeper]);
        assert_outcome(rig, &[1], 1);
    });
}

fn the_watcher_resigning_against_a_spawn<Q: Backend>() {
    model::<Q>(2, |rig| {
        let (mut producer, mut watcher) = (rig.holder(), rig.holder());
        rig.spawn(&producer, 0);
        assert_eq!(rig.step(&mut producer), Next::Run(task(0)));
        let _ = rig.work(&mut watcher);
        assert_ne!(watcher.until, NEVER);
        rig.advance(1_000_000);
        work_beside(rig, watcher, || rig.spawn(&producer, 1));
        assert_outcome(rig, &[1], 1);
    });
}

fn the_poller_parking_against_a_new_timer<Q: Backend>() {
    model::<Q>(2, |rig| {
        let _busy = rig.holder();
        work_beside(rig, rig.worker(), || rig.set_timer(0, rig.now() + 1_000_000));
        assert_outcome(rig, &[SLEEPER], 1);
    });
}

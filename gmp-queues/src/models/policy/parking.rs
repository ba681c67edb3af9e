//! An M on its way to parking, against everything that should keep it up.

use gmp_core::{NEVER, Next};

use super::host::{Backend, HIGH, LOW, SLEEPER, task};
use super::rig::Rig;
use super::{IS_BUILT_IN, assert_outcome, model, on_backends, race, work_beside};

on_backends! {
    all: [
        parking_against_a_wake_from_outside, parking_against_a_spawn, parking_against_yields,
        parking_against_gs_with_priorities,
        the_last_spinner_stopping_against_a_producer, the_poller_parking_against_a_new_timer,
    ]
    queued: [the_watcher_stopping_against_a_spawn, a_p_with_a_g_waiting_never_counts_as_empty]
}

/// A G that is woken from outside while the only M parks still runs.
fn parking_against_a_wake_from_outside<Q: Backend>() {
    model::<Q>(1, |rig| {
        work_beside(rig, rig.holder(), || rig.ready_global(task(1)));
        assert_outcome(rig, &[1], 1);
    });
}

/// A High and a Low G that are woken from outside while the only M parks still run.
fn parking_against_gs_with_priorities<Q: Backend>() {
    model::<Q>(1, |rig| {
        let ready = || [LOW, HIGH].into_iter().for_each(|number| rig.ready_global(task(number)));
        work_beside(rig, rig.holder(), ready);
        assert_outcome(rig, &[HIGH, LOW], 1);
    });
}

/// A G that a busy P spawns while another M parks is run by that M.
fn parking_against_a_spawn<Q: Backend>() {
    model::<Q>(2, |rig| {
        let producer = rig.holder();
        work_beside(rig, rig.holder(), || rig.spawn(&producer, 1));
        assert_outcome(rig, &[1], 1);
    });
}

/// Of two Gs that are queued on a busy P while another M parks, that M runs the first.
///
/// A G that yields alone is left to its own M, so only the first of two must be taken.
fn parking_against_yields<Q: Backend>() {
    model::<Q>(2, |rig| {
        let producer = rig.holder();
        work_beside(rig, rig.holder(), || (1..=2).for_each(|number| rig.queue(&producer, number)));
        let ran = rig.ran();
        // A backend that steals both may be handed the second.
        assert!(ran.first() == Some(&1) || !IS_BUILT_IN && ran.contains(&1), "{ran:?}");
    });
}

/// A G that is queued as the last spinner stops still runs.
fn the_last_spinner_stopping_against_a_producer<Q: Backend>() {
    model::<Q>(2, |rig| {
        let (mut spinner, mut sleeper) = (rig.holder(), rig.parked());
        assert_eq!(rig.step(&mut spinner), Next::GiveUp);
        assert_eq!(rig.counts().spinning, 1);
        let stop = |rig: &Rig<Q>, spinner: &mut super::Worker| rig.end_search(&mut spinner.state);
        race(rig, spinner, stop, || rig.ready_global(task(1)));
        rig.run_until_idle(&mut [&mut sleeper]);
        assert_outcome(rig, &[1], 1);
    });
}

/// A G that is put in `runnext` as the watcher stops still runs.
fn the_watcher_stopping_against_a_spawn<Q: Backend>() {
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

/// A timer that is armed while the poller parks still fires.
fn the_poller_parking_against_a_new_timer<Q: Backend>() {
    model::<Q>(2, |rig| {
        let _busy = rig.holder();
        work_beside(rig, rig.worker(), || rig.set_timer(0, rig.now() + 1_000_000));
        assert_outcome(rig, &[SLEEPER], 1);
    });
}

/// A P's count of waiting Gs is not zero while `runnext` is filled and the queue behind it emptied.
fn a_p_with_a_g_waiting_never_counts_as_empty<Q: Backend>() {
    model::<Q>(2, |rig| {
        let (producer, mut thief) = (rig.holder(), rig.holder());
        let proc = producer.proc.unwrap();
        rig.queue(&producer, 1);
        let count = move |rig: &Rig<Q>, _: &mut super::Worker| assert_ne!(rig.queued(proc), 0);
        race(rig, rig.worker(), count, || {
            rig.spawn(&producer, 2);
            assert_eq!(rig.step(&mut thief), Next::Run(task(1)));
        });
    });
}

//! A change in the number of Ps, against the fences that are skipped while there is one.

use gmp_core::{Cause, Status};

use super::host::{Backend, TestMachine, task};
use super::rig::{Rig, Worker};
use super::{assert_outcome, model, on_backends, race, work_beside};

on_backends! {
    all: [
        adding_a_p_against_a_spawn_on_the_only_one, removing_a_p_against_a_spawn_on_it,
        removing_a_p_against_its_holder, removing_an_idle_p_against_a_spinner_for_it,
    ]
    queued: []
}

/// A G that is spawned on the only P, as a second is added, runs though its spawner never comes back.
fn adding_a_p_against_a_spawn_on_the_only_one<Q: Backend>() {
    model::<Q>(1, |rig| {
        let (producer, mut spare) = (rig.holder(), rig.parked());
        rig.run_user_code(&producer, Status::default());
        let spawn = |rig: &Rig<Q>, producer: &mut Worker| {
            rig.ready(&TestMachine::new(rig, producer.id), task(1), Cause::Spawn);
        };
        race(rig, producer, spawn, || rig.resize(2));
        rig.run_until_idle(&mut [&mut spare]);
        assert_outcome(rig, &[1], 1);
    });
}

/// A G that is spawned on a P as that is removed runs on the other, though its spawner never comes back.
fn removing_a_p_against_a_spawn_on_it<Q: Backend>() {
    model::<Q>(2, |rig| {
        let (mut first, producer) = (rig.holder(), rig.holder());
        let _ = rig.work(&mut first);
        race(rig, producer, |rig, producer| rig.spawn(producer, 1), || rig.resize(1));
        rig.run_until_idle(&mut [&mut first]);
        assert_outcome(rig, &[1], 1);
    });
}

/// The Gs of a P that is removed as its holder works all run, and one P is left.
fn removing_a_p_against_its_holder<Q: Backend>() {
    model::<Q>(2, |rig| {
        let (first, second) = (rig.holder(), rig.holder());
        (1..=2).for_each(|number| rig.spawn(&second, number));
        rig.handoff(first.proc.unwrap());
        work_beside(rig, second, || rig.resize(1));
        assert_outcome(rig, &[1, 2], 1);
        assert_eq!(rig.procs(), 1);
    });
}

/// A G from outside still runs when the idle P that a spinner would be woken on is removed.
fn removing_an_idle_p_against_a_spinner_for_it<Q: Backend>() {
    model::<Q>(2, |rig| {
        let (mut holder, spare) = (rig.holder(), rig.parked());
        let mut spare = race(rig, spare, |rig, _| rig.ready_global(task(1)), || rig.resize(1));
        let _ = rig.work(&mut holder);
        rig.run_until_idle(&mut [&mut holder, &mut spare]);
        assert_outcome(rig, &[1], 1);
    });
}

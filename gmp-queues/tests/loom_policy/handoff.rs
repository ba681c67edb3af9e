//! A P changing hands.

use gmp_core::{Arrival, Claim, Next, Rest, Status, Sysmon};

use crate::host::{Backend, task};
use crate::rig::{Rig, Worker, on_backends};
use crate::{assert_outcome, model, race, work_beside};

on_backends! {
    all: [
        sysmon_taking_a_p_against_its_owner, a_handoff_against_a_producer,
        reacquiring_against_the_last_m_parking, suspending_against_the_hand_over,
        a_pinned_hog_against_the_last_spinner_stopping, a_pinned_m_ending_a_search_against_parking,
    ]
    queued: []
}

/// When sysmon takes a P as its owner returns, the P has one holder at a time and every G runs.
fn sysmon_taking_a_p_against_its_owner<Q: Backend>() {
    model::<Q>(1, |rig| {
        let (mut owner, mut sysmon) = (rig.holder(), Sysmon::new(1));
        rig.run_user_code(&owner, Status::default());
        rig.thread(&owner).asleep.raise();
        rig.ready_global(task(1));
        rig.monitor(&mut sysmon);
        // The taker goes on to use the P, so that loom checks the order of the two holders.
        let take = move |rig: &Rig<Q>, taker: &mut Worker| {
            rig.monitor(&mut sysmon);
            let _ = rig.work(taker);
        };
        let tenure = &rig.thread(&owner).tenure;
        let mut taker = race(rig, rig.worker(), take, || {
            let status = tenure.enter();
            match status.proc() {
                Some(_) => rig.spawn(&owner, 2),
                None => rig.ready_global(task(2)),
            }
            tenure.leave(status);
        });
        owner.proc = tenure.enter().proc();
        let _ = rig.work(&mut owner);
        rig.settle(&mut [&mut owner, &mut taker]);
        assert_outcome(rig, &[1, 2], 1);
    });
}

/// A G that is spawned while another P is handed off still runs.
fn a_handoff_against_a_producer<Q: Backend>() {
    model::<Q>(2, |rig| {
        let (producer, blocked, mut spare) = (rig.holder(), rig.holder(), rig.parked());
        race(rig, blocked, |rig, _| rig.handoff(1), || rig.spawn(&producer, 1));
        rig.settle(&mut [&mut spare]);
        assert_outcome(rig, &[1], 1);
    });
}

/// Checks that the pinned M ends up with the only P, and was told so if it parked.
fn assert_resumed<Q: Backend>(rig: &Rig<Q>, pinned: &Worker, claim: Claim) {
    let woken = claim == Claim::Wait && rig.thread(pinned).unparked.take();
    assert_eq!(if woken { rig.claim(pinned.id) } else { claim }, Claim::Granted(0));
    assert_eq!((rig.unserved(), rig.census().suspended, rig.census().idle_procs), (0, 0, 0));
}

fn use_grant<Q: Backend>(rig: &Rig<Q>, claim: Claim) -> Claim {
    if let Claim::Granted(proc) = claim {
        rig.local(proc, |_| {});
    }
    claim
}

/// An M that returns from blocking gets the P that the last M gives up as it parks.
fn reacquiring_against_the_last_m_parking<Q: Backend>() {
    model::<Q>(1, |rig| {
        let (returning, mut claim) = (rig.worker(), Claim::Released);
        work_beside(rig, rig.holder(), || {
            claim = use_grant(rig, rig.reacquire(returning.id, None))
        });
        assert_resumed(rig, &returning, claim);
        assert_outcome(rig, &[], 0);
    });
}

/// A suspended G gets its P back after the G behind it has run.
fn suspending_against_the_hand_over<Q: Backend>() {
    model::<Q>(1, |rig| {
        let (hog, mut claim) = (rig.holder(), Claim::Released);
        work_beside(rig, rig.worker(), || {
            rig.spawn(&hog, 1);
            claim = use_grant(rig, rig.suspend(hog.id, hog.proc));
        });
        assert_resumed(rig, &hog, claim);
        assert_outcome(rig, &[1], 0);
    });
}

/// Has `worker` give up its P, as if its last search had just found nothing.
fn give_up<Q: Backend>(rig: &Rig<Q>, worker: &mut Worker) {
    let proc = worker.proc.take().unwrap();
    if let Rest::Resume(proc) = rig.rest(&mut worker.seeker, Arrival::GivingUp(proc)) {
        worker.proc = Some(proc);
        let _ = rig.work(worker);
    }
}

/// A hog with no P, which is suspended as the last spinner stops, is given the idle P.
fn a_pinned_hog_against_the_last_spinner_stopping<Q: Backend>() {
    model::<Q>(2, |rig| {
        let mut spinner = rig.holder();
        assert_eq!(rig.step(&mut spinner), Next::GiveUp);
        // Another hog is in line, which keeps this one from taking the P itself.
        let (mut sleeper, ahead, hog) = (rig.holder(), rig.worker().id, rig.worker().id);
        assert_eq!(rig.suspend(ahead, None), Claim::Wait);
        give_up(rig, &mut sleeper);
        let stop = move |rig: &Rig<Q>, spinner: &mut Worker| {
            assert_eq!(rig.withdraw(ahead), Claim::Released);
            rig.end_search(&mut spinner.seeker);
        };
        let mut claim = Claim::Released;
        race(rig, spinner, stop, || claim = rig.suspend(hog, None));
        rig.settle(&mut [&mut sleeper]);
        let claim = if claim == Claim::Wait { rig.claim(hog) } else { claim };
        assert!(matches!(claim, Claim::Granted(_)), "{claim:?}");
    });
}

/// A G still runs when a returning M takes the P of its spinner while the only other M parks.
fn a_pinned_m_ending_a_search_against_parking<Q: Backend>() {
    model::<Q>(2, |rig| {
        let (parking, returning) = (rig.holder(), rig.worker());
        rig.ready_global(task(1));
        assert_eq!((rig.unserved(), rig.census().spinning), (1, 1));
        let mut parking = race(rig, parking, give_up, || {
            assert!(matches!(rig.reacquire(returning.id, None), Claim::Granted(_)));
        });
        rig.settle(&mut [&mut parking]);
        assert_outcome(rig, &[1], 1);
    });
}

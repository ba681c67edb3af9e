//! A P changing hands.

use gmp_core::{Arrival, Cause, Event, Next, ProcWait, Processor, Status, Sysmon, WithoutProc};

use super::host::{Backend, TestMachine, task};
use super::rig::{Rig, Worker};
use super::{assert_outcome, model, on_backends, race, round_and_work, work_beside};

on_backends! {
    all: [
        sysmon_taking_a_p_against_its_owner, a_handoff_against_a_producer,
        reacquiring_against_the_last_m_parking, suspending_against_the_hand_over,
        a_pinned_hog_against_the_last_spinner_stopping, a_pinned_m_ending_a_search_against_parking,
        two_hogs_suspending_against_the_last_spinner_stopping,
    ]
    queued: [a_direct_hand_over_against_the_sleeper, queuing_a_sleeper_against_parking]
}

/// When sysmon takes a P as its owner returns, the P has one holder at a time and every G runs.
fn sysmon_taking_a_p_against_its_owner<Q: Backend>() {
    model::<Q>(1, |rig| {
        let (mut owner, mut sysmon) = (rig.holder(), Sysmon::new(1));
        rig.run_user_code(&owner, Status::default());
        rig.thread(&owner).asleep.raise();
        rig.ready_global(task(1));
        sysmon.round(rig);
        let mut taker = race(rig, rig.worker(), round_and_work(sysmon), || {
            rig.ready(&TestMachine::new(rig, owner.id), task(2), Cause::Spawn);
        });
        owner.proc = rig.thread(&owner).status.enter().proc();
        let _ = rig.work(&mut owner);
        rig.run_until_idle(&mut [&mut owner, &mut taker]);
        assert_outcome(rig, &[1, 2], 1);
    });
}

/// A G that is spawned while another P is handed off still runs.
fn a_handoff_against_a_producer<Q: Backend>() {
    model::<Q>(2, |rig| {
        let (producer, blocked, mut spare) = (rig.holder(), rig.holder(), rig.parked());
        race(rig, blocked, |rig, _| rig.handoff(1), || rig.spawn(&producer, 1));
        rig.run_until_idle(&mut [&mut spare]);
        assert_outcome(rig, &[1], 1);
    });
}

/// Checks that the pinned M ends up with the only P, and was told so if it parked.
fn assert_resumed<Q: Backend>(rig: &Rig<Q>, pinned: &Worker, wait: ProcWait) {
    let woken = wait == ProcWait::Waiting && rig.thread(pinned).unparked.take();
    assert_eq!(if woken { rig.check_wait(pinned.id, false) } else { wait }, ProcWait::Granted(0));
    assert_eq!((rig.unserved(), rig.counts().suspended, rig.counts().idle_procs), (0, 0, 0));
}

/// Uses the P, so that loom checks that its last holder has finished with it.
fn use_grant<Q: Backend>(rig: &Rig<Q>, wait: ProcWait) -> ProcWait {
    if let ProcWait::Granted(proc) = wait {
        rig.processor(proc).record(Event::Choosing);
    }
    wait
}

/// An M that returns from blocking gets the P that the last M gives up as it parks.
fn reacquiring_against_the_last_m_parking<Q: Backend>() {
    model::<Q>(1, |rig| {
        let (returning, mut wait) = (rig.worker(), ProcWait::Released);
        work_beside(rig, rig.holder(), || wait = use_grant(rig, rig.reacquire(returning.id, None)));
        assert_resumed(rig, &returning, wait);
        assert_outcome(rig, &[], 0);
    });
}

/// A suspended G gets its P back after the G behind it has run.
fn suspending_against_the_hand_over<Q: Backend>() {
    model::<Q>(1, |rig| {
        let (hog, mut wait) = (rig.holder(), ProcWait::Released);
        work_beside(rig, rig.worker(), || {
            rig.spawn(&hog, 1);
            wait = use_grant(rig, rig.suspend(hog.id, hog.proc));
        });
        assert_resumed(rig, &hog, wait);
        assert_outcome(rig, &[1], 0);
    });
}

/// Has `worker` give up its P, as if its last search had just found nothing.
fn give_up<Q: Backend>(rig: &Rig<Q>, worker: &mut Worker) {
    let proc = worker.proc.take().unwrap();
    if let WithoutProc::Resume(proc) = rig.idle(worker, Arrival::GivingUp(proc)) {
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
        assert_eq!(rig.suspend(ahead, None), ProcWait::Waiting);
        give_up(rig, &mut sleeper);
        let stop = move |rig: &Rig<Q>, spinner: &mut Worker| {
            assert_eq!(rig.check_wait(ahead, true), ProcWait::Released);
            rig.end_search(&mut spinner.state);
        };
        let mut wait = ProcWait::Released;
        race(rig, spinner, stop, || wait = rig.suspend(hog, None));
        rig.run_until_idle(&mut [&mut sleeper]);
        let wait = if wait == ProcWait::Waiting { rig.check_wait(hog, false) } else { wait };
        assert!(matches!(wait, ProcWait::Granted(_)), "{wait:?}");
    });
}

/// When two hogs are suspended as the last spinner stops, the idle P does not stay idle.
fn two_hogs_suspending_against_the_last_spinner_stopping<Q: Backend>() {
    model::<Q>(3, |rig| {
        let mut spinner = rig.holder();
        assert_eq!(rig.step(&mut spinner), Next::GiveUp);
        let (holder, detached) = (rig.holder(), rig.worker());
        let stop = |rig: &Rig<Q>, spinner: &mut Worker| rig.end_search(&mut spinner.state);
        race(rig, spinner, stop, || {
            assert_eq!(rig.suspend(holder.id, holder.proc), ProcWait::Waiting);
            assert_eq!(rig.suspend(detached.id, None), ProcWait::Waiting);
        });
        assert_eq!(rig.counts().idle_procs, 0);
    });
}

/// A G still runs when a returning M takes the P of its spinner while the only other M parks.
fn a_pinned_m_ending_a_search_against_parking<Q: Backend>() {
    model::<Q>(2, |rig| {
        let (parking, returning) = (rig.holder(), rig.worker());
        rig.ready_global(task(1));
        assert_eq!((rig.unserved(), rig.counts().spinning), (1, 1));
        let mut parking = race(rig, parking, give_up, || {
            assert!(matches!(rig.reacquire(returning.id, None), ProcWait::Granted(_)));
        });
        rig.run_until_idle(&mut [&mut parking]);
        assert_outcome(rig, &[1], 1);
    });
}

/// A P that goes straight to a woken M has one holder at a time, and that M is told if it parked.
fn a_direct_hand_over_against_the_sleeper<Q: Backend>() {
    model::<Q>(1, |rig| {
        let (waker, sleeper, mut wait) = (rig.holder(), rig.worker(), ProcWait::Released);
        rig.run_user_code(&waker, Status::default());
        let g = rig.pin_sleeper(&TestMachine::new(rig, waker.id), sleeper.id).unwrap();
        let wake_and_wait = |rig: &Rig<Q>, waker: &mut Worker| {
            let machine = TestMachine::new(rig, waker.id);
            rig.ready_sleeper(&machine, g);
            rig.release_proc(&machine);
        };
        race(rig, waker, wake_and_wait, || {
            wait = use_grant(rig, rig.check_wait(sleeper.id, false))
        });
        assert_resumed(rig, &sleeper, wait);
    });
}

/// A woken M gets the P that the only other M gives up, though its waker goes on.
fn queuing_a_sleeper_against_parking<Q: Backend>() {
    model::<Q>(2, |rig| {
        let (waker, parking, sleeper) = (rig.holder(), rig.holder(), rig.worker());
        rig.run_user_code(&waker, Status::default());
        let machine = TestMachine::new(rig, waker.id);
        let g = rig.pin_sleeper(&machine, sleeper.id).unwrap();
        let mut parking = race(rig, parking, give_up, || rig.ready_sleeper(&machine, g));
        rig.run_until_idle(&mut [&mut parking]);
        assert_eq!(rig.check_wait(sleeper.id, false), ProcWait::Granted(1));
    });
}

//! The default mode of preemption, in which sysmon detaches hogs and resumes suspended ones.

use std::rc::Rc;

use gmp_core::Preemption::Adaptive;
use gmp_core::tuning::{SIGNAL_LIMIT, TIME_SLICE};
use gmp_core::{Arrival, Cause, Next, ProcWait, Status, Sysmon, WithoutProc};

use super::host::{Backend, TestMachine, task};
use super::rig::{Rig, Worker};
use super::{assert_outcome, model_in, on_backends, race, round_and_work, work_beside};

on_backends! {
    all: [
        detaching_a_hog_against_its_spawn, a_hog_leaving_its_p_against_sysmon_taking_it,
        resuming_a_hog_against_its_going_on_unasked, limiting_hogs_against_their_spawns,
        setting_a_g_aside_against_parking,
    ]
    queued: []
}

/// The holder of the only P, which sysmon has seen in a run that has now lasted a slice.
fn hog<Q: Backend>(rig: &Rig<Q>, holder: Worker, sysmon: &mut Sysmon) -> Worker {
    rig.run_user_code(&holder, Status::default());
    rig.ready_global(task(1));
    sysmon.round(rig);
    rig.advance(TIME_SLICE);
    holder
}

/// As many suspended hogs as one P has places for.
fn two_suspended<Q: Backend>(rig: &Rig<Q>) -> [Worker; 2] {
    [rig.worker(), rig.worker()].map(|hog| {
        assert_eq!(rig.suspend(hog.id, None), ProcWait::Waiting);
        hog
    })
}

/// When a hog is detached as it spawns, its P has one holder at a time and every G runs.
fn detaching_a_hog_against_its_spawn<Q: Backend>() {
    model_in::<Q>(Adaptive, 1, |rig| {
        let mut sysmon = Sysmon::new(1);
        let mut hog = hog(rig, rig.holder(), &mut sysmon);
        let mut taker = race(rig, rig.worker(), round_and_work(sysmon), || {
            rig.ready(&TestMachine::new(rig, hog.id), task(2), Cause::Spawn);
        });
        hog.proc = rig.thread(&hog).status.enter().proc();
        let _ = rig.work(&mut hog);
        rig.run_until_idle(&mut [&mut hog, &mut taker]);
        assert_outcome(rig, &[1, 2], 1);
    });
}

/// When a late signal finds a hog at no safe point as sysmon gives up on it, its P is passed on once.
fn a_hog_leaving_its_p_against_sysmon_taking_it<Q: Backend>() {
    model_in::<Q>(Adaptive, 1, |rig| {
        let (holder, _, mut sysmon) = (rig.holder(), two_suspended(rig), Sysmon::new(1));
        // While this one has yet to stop, the next keeps its P until it is signalled.
        hog(rig, holder, &mut sysmon);
        sysmon.round(rig);
        let mut holder = Worker { proc: Some(0), ..rig.worker() };
        assert_eq!(rig.idle(&mut holder, Arrival::Empty), WithoutProc::Resume(0));
        assert!(rig.drain_one().is_some());
        let hog = hog(rig, holder, &mut sysmon);
        sysmon.round(rig);
        let status = rig.thread(&hog).status.get();
        assert_eq!((status.proc(), status.suspend_wanted()), (Some(0), true));
        rig.advance(SIGNAL_LIMIT);
        let mut taker = race(rig, rig.worker(), round_and_work(sysmon), || {
            rig.leave_proc_if_asked(&TestMachine::new(rig, hog.id));
        });
        rig.run_until_idle(&mut [&mut taker]);
        assert_eq!((rig.thread(&hog).status.get().proc(), rig.unserved()), (None, 0));
        assert_outcome(rig, &[1], 1);
    });
}

/// A hog that goes on to another G as sysmon resumes it does not keep its place among the detached.
fn resuming_a_hog_against_its_going_on_unasked<Q: Backend>() {
    model_in::<Q>(Adaptive, 1, |rig| {
        let (_holder, hog, mut sysmon) = (rig.holder(), rig.worker(), Sysmon::new(1));
        assert_eq!(rig.suspend(hog.id, None), ProcWait::Waiting);
        let go_on = |rig: &Rig<Q>, hog: &mut Worker| {
            assert_eq!(rig.check_wait(hog.id, true), ProcWait::Released);
            rig.run_user_code(hog, Status::default());
        };
        race(rig, hog, go_on, || _ = sysmon.round(rig));
        let waiting = two_suspended(rig);
        sysmon.round(rig);
        assert_eq!(waiting.map(|it| rig.check_wait(it.id, false)), [ProcWait::Released; 2]);
    });
}

/// A hog that is in the scheduler as sysmon tells it to stop is told again, with a P or without.
fn limiting_hogs_against_their_spawns<Q: Backend>() {
    fn spawn_during_round<Q: Backend>(rig: &Rc<Rig<Q>>, hog: Worker, mut sysmon: Sysmon) {
        let spawn = |rig: &Rig<Q>, hog: &mut Worker| {
            rig.ready(&TestMachine::new(rig, hog.id), task(2), Cause::Spawn);
        };
        let hog = race(rig, hog, spawn, || _ = sysmon.round(rig));
        sysmon.round(rig);
        assert!(rig.thread(&hog).status.get().suspend_wanted());
    }
    model_in::<Q>(Adaptive, 1, |rig| {
        let (holder, _, mut sysmon) = (rig.holder(), two_suspended(rig), Sysmon::new(1));
        spawn_during_round(rig, hog(rig, holder, &mut sysmon), sysmon);
    });
    model_in::<Q>(Adaptive, 1, |rig| {
        let mut sysmon = Sysmon::new(1);
        let hog = hog(rig, rig.holder(), &mut sysmon);
        sysmon.round(rig);
        // The first takes the P that was passed on, and the others wait for a turn.
        let _ = [(); 3].map(|()| rig.suspend(rig.worker().id, None));
        spawn_during_round(rig, hog, sysmon);
    });
}

/// A G that one P sets aside as a likely hog is not left waiting while the other P parks.
fn setting_a_g_aside_against_parking<Q: Backend>() {
    model_in::<Q>(Adaptive, 2, |rig| {
        let (mut busy, other) = (rig.holder(), rig.holder());
        for number in [1000, 1001, 1] {
            rig.queue(&busy, number);
            assert_eq!(rig.step(&mut busy), Next::Run(task(number)));
            if number >= 1000 {
                rig.replace_hog(&mut busy);
            }
        }
        [1002, 1003].into_iter().for_each(|number| rig.ready_global(task(number)));
        // Whichever G this M picks keeps it for good, so the other must run the rest.
        let mut kept = None;
        work_beside(rig, other, || {
            kept = if let Next::Run(g) = rig.step(&mut busy) { Some(g) } else { None };
            rig.end_search(&mut busy.state);
        });
        assert_eq!(rig.ran().len() + usize::from(kept.is_some()), 2);
    });
}

//! Sysmon's decisions.

use gmp_core::Preemption::{self, Adaptive, Detach, Off, Suspend};
use gmp_core::tuning::{QUICK_ROUND, SLEEP_FOR_NEW_THREAD};
use gmp_core::{Arrival, Event, NEVER, ProcWait, Status, Sysmon, WithoutProc};
use gmp_queues::{FifoRing, on_backends};

use crate::MS;
use crate::host::{Backend, SLEEPER, TestMachine, task};
use crate::rig::{Rig, Worker};

on_backends! {
    all: [
        nothing_is_taken_while_no_work_waits, a_blocked_m_loses_its_p_in_every_mode,
        each_mode_treats_a_hog_in_its_way, adaptive_suspends_past_its_limit,
        a_due_timer_or_ready_socket_cuts_the_slice, a_hog_that_signals_miss_is_detached,
        a_guest_is_detached_in_every_mode, a_new_run_has_a_new_slice,
        a_hog_stays_suspended_while_its_p_is_on_its_way, suspended_ms_are_released_when_needed,
        a_scheduler_asleep_releases_hogs_whatever_the_demand, suspended_ms_that_get_no_turns_are_released,
        a_hog_on_its_way_to_suspension_releases_nobody,
        an_overload_suspends_hogs_until_a_p_is_idle, many_short_blocks_count_as_one_long_one,
        sysmon_stays_awake_only_after_a_short_sleep, a_hog_that_cannot_park_yet_leaves_its_p,
        a_crowd_cuts_the_slice, a_blocker_that_follows_another_loses_its_p_at_once,
        a_sleeper_gets_the_last_suspended_hog_resumed, a_light_load_neither_spins_nor_wakes_sysmon,
        sysmon_sleeps_until_a_p_leaves_idle, adaptive_hogs_take_turns_and_leave_the_ps_free,
    ]
    queued: []
}

/// One P, whose M is in user code.
fn running<Q: Backend>(mode: Preemption) -> (Rig<Q>, Sysmon, Worker) {
    let rig = Rig::configured(1, |config| config.preemption = mode);
    let worker = rig.holder();
    rig.run_user_code(&worker, Status::default());
    (rig, Sysmon::new(1), worker)
}

/// The same, with a G waiting.
fn hogging<Q: Backend>(mode: Preemption) -> (Rig<Q>, Sysmon, Worker) {
    let setup = running(mode);
    setup.0.ready_global(task(1));
    setup
}

/// Whether the M still has a P, and whether it is to be suspended.
fn fate<Q: Backend>(rig: &Rig<Q>, worker: &Worker) -> (bool, bool) {
    let status = rig.thread(worker).status.get();
    (status.proc().is_some(), status.suspend_wanted())
}

const UNTOUCHED: (bool, bool) = (true, false);
const DETACHED: (bool, bool) = (false, false);
const SIGNALLED: (bool, bool) = (true, true);
const STOPPING: (bool, bool) = (false, true);

fn nothing_is_taken_while_no_work_waits<Q: Backend>() {
    for mode in [Adaptive, Detach, Suspend, Off] {
        let (rig, mut sysmon, worker) = running::<Q>(mode);
        rig.rounds(&mut sysmon, 50);
        rig.thread(&worker).asleep.raise();
        rig.rounds(&mut sysmon, 50);
        assert_eq!(fate(&rig, &worker), UNTOUCHED);
    }
}

fn a_blocked_m_loses_its_p_in_every_mode<Q: Backend>() {
    for (mode, cpu_limit) in
        [(Adaptive, Some(10 * MS)), (Suspend, Some(MS)), (Detach, None), (Off, None)]
    {
        let (rig, mut sysmon, worker) = hogging::<Q>(mode);
        rig.thread(&worker).asleep.raise();
        rig.rounds(&mut sysmon, 1);
        assert_eq!(fate(&rig, &worker), UNTOUCHED);
        assert!(sysmon.round(&rig) < rig.now() + MS / 10, "more tend to follow");
        assert_eq!(fate(&rig, &worker), (false, cpu_limit.is_some()));
        assert_eq!(*rig.thread(&worker).interrupts.lock().unwrap(), cpu_limit.as_slice());
        assert_eq!((rig.events(0), rig.unserved()), (vec![Event::HandedOff], 1));
    }
}

fn each_mode_treats_a_hog_in_its_way<Q: Backend>() {
    for (mode, end) in
        [(Adaptive, DETACHED), (Detach, DETACHED), (Suspend, SIGNALLED), (Off, UNTOUCHED)]
    {
        let (rig, mut sysmon, hog) = hogging::<Q>(mode);
        rig.rounds(&mut sysmon, 10);
        assert_eq!(fate(&rig, &hog), UNTOUCHED);
        rig.rounds(&mut sysmon, 1);
        assert_eq!((fate(&rig, &hog), rig.thread(&hog).hog.take()), (end, mode != Off));
        rig.rounds(&mut sysmon, 5);
        assert_eq!(rig.thread(&hog).interrupts.lock().unwrap().len(), usize::from(mode == Suspend));
    }
}

/// A new M takes the P that has just been passed on, and computes for that many rounds.
fn next_hog<Q: Backend>(rig: &Rig<Q>, sysmon: &mut Sysmon, rounds: u32) -> Worker {
    let mut hog = Worker { proc: Some(0), ..rig.worker() };
    assert_eq!(rig.idle(&mut hog, Arrival::Empty), WithoutProc::Resume(0));
    rig.run_user_code(&hog, Status::default());
    rig.rounds(sysmon, rounds);
    hog
}

fn adaptive_suspends_past_its_limit<Q: Backend>() {
    let (rig, mut sysmon, first) = hogging::<Q>(Adaptive);
    rig.rounds(&mut sysmon, 11);
    let mut next_fate = || fate(&rig, &next_hog(&rig, &mut sysmon, 11));
    assert_eq!(next_fate(), DETACHED);
    rig.thread(&first).asleep.raise();
    assert_eq!(next_fate(), DETACHED, "a sleeper is not counted");
    assert_eq!(fate(&rig, &first), STOPPING);
    assert_eq!(next_fate(), STOPPING);
    assert_eq!(next_fate(), SIGNALLED);
}

fn an_overload_suspends_hogs_until_a_p_is_idle<Q: Backend>() {
    let (rig, mut sysmon, first) = running::<Q>(Adaptive);
    rig.advance(10 * MS);
    rig.set_timer(0, rig.now());
    rig.rounds(&mut sysmon, 3);
    let [second, third] = [(); 2].map(|()| next_hog(&rig, &mut sysmon, 3));
    assert_eq!(fate(&rig, &third), STOPPING);
    let fourth = next_hog(&rig, &mut sysmon, 0);
    for hog in [&first, &second, &third] {
        let held = rig.thread(hog).status.enter().proc();
        assert_eq!(rig.suspend(hog.id, held), ProcWait::Waiting);
    }
    let resumed =
        || [&first, &second, &third].map(|hog| rig.check_wait(hog.id, false) == ProcWait::Released);

    rig.rounds(&mut sysmon, 3);
    assert_eq!((fate(&rig, &fourth), resumed()), (STOPPING, [true, false, false]));

    rig.set_timer(0, NEVER);
    rig.run_user_code(&fourth, rig.thread(&fourth).status.enter());
    rig.parked();
    rig.rounds(&mut sysmon, 1);
    assert_eq!(resumed(), [true, true, false]);
}

fn adaptive_hogs_take_turns_and_leave_the_ps_free<Q: Backend>() {
    let (rig, mut sysmon, mut holder) = running::<Q>(Adaptive);
    let hogs = [(); 3].map(|()| rig.worker());
    for hog in &hogs {
        assert_eq!(rig.suspend(hog.id, None), ProcWait::Waiting);
    }
    let _ = rig.thread(&holder).status.enter();
    assert!(matches!(rig.work(&mut holder), WithoutProc::Park { .. }));
    assert_eq!(rig.counts().idle_procs, 1);
    assert!(hogs.iter().all(|hog| rig.check_wait(hog.id, false) == ProcWait::Waiting));

    rig.rounds(&mut sysmon, 30);
    let waits = hogs.each_ref().map(|hog| rig.check_wait(hog.id, false));
    assert_eq!(waits, [ProcWait::Released, ProcWait::Released, ProcWait::Waiting]);
    assert_eq!(*rig.thread(&hogs[0]).interrupts.lock().unwrap(), [10 * MS]);

    assert_eq!(rig.suspend(hogs[0].id, None), ProcWait::Waiting, "it took the idle P out of turn");
    rig.rounds(&mut sysmon, 1);
    assert_eq!(
        (rig.check_wait(hogs[0].id, false), rig.check_wait(hogs[2].id, false)),
        (ProcWait::Waiting, ProcWait::Released)
    );
}

fn a_due_timer_or_ready_socket_cuts_the_slice<Q: Backend>() {
    for by_timer in [true, false] {
        let (rig, mut sysmon, hog) = running::<Q>(Adaptive);
        if by_timer {
            rig.set_timer(0, rig.now());
        } else {
            rig.host().sockets.raise();
            rig.host().network_ready.raise();
        }
        rig.rounds(&mut sysmon, 2);
        assert_eq!(fate(&rig, &hog), UNTOUCHED);
        rig.rounds(&mut sysmon, 1);
        assert_eq!((fate(&rig, &hog), rig.unserved()), (DETACHED, 1));
    }
}

fn a_hog_that_signals_miss_is_detached<Q: Backend>() {
    for (refused, rounds) in [(true, 11), (false, 31)] {
        let (rig, mut sysmon, hog) = hogging::<Q>(Suspend);
        if refused {
            rig.thread(&hog).blocks_signals.raise();
        }
        rig.rounds(&mut sysmon, rounds - 1);
        assert_eq!(rig.events(0), []);
        rig.rounds(&mut sysmon, 1);
        assert_eq!(rig.events(0), [Event::Preempted]);
    }
}

fn a_guest_is_detached_in_every_mode<Q: Backend>() {
    for mode in [Adaptive, Detach, Suspend, Off] {
        let (rig, mut sysmon, guest) = hogging::<Q>(mode);
        rig.run_user_code(&guest, Status::GUEST);
        rig.rounds(&mut sysmon, 11);
        assert_eq!(fate(&rig, &guest), DETACHED);
    }
}

fn a_new_run_has_a_new_slice<Q: Backend>() {
    let (rig, mut sysmon, worker) = hogging::<Q>(Detach);
    for _ in 0..5 {
        rig.rounds(&mut sysmon, 9);
        rig.run_user_code(&worker, rig.thread(&worker).status.enter());
    }
    assert_eq!(rig.events(0), []);
}

fn a_hog_stays_suspended_while_its_p_is_on_its_way<Q: Backend>() {
    let (rig, mut sysmon, hog) = hogging::<Q>(Suspend);
    let mut spare = rig.parked();
    rig.rounds(&mut sysmon, 11);
    let held = rig.thread(&hog).status.enter().proc();
    assert_eq!(rig.suspend(hog.id, held), ProcWait::Waiting);
    rig.thread(&hog).asleep.raise();
    rig.rounds(&mut sysmon, 2);
    assert_eq!(rig.check_wait(hog.id, false), ProcWait::Waiting);
    rig.run_until_idle(&mut [&mut spare]);
    assert_eq!((rig.ran(), rig.check_wait(hog.id, false)), (vec![1], ProcWait::Granted(0)));
}

fn suspended_ms_are_released_when_needed<Q: Backend>() {
    for closing in [true, false] {
        let (rig, mut sysmon, holder) = running::<Q>(Suspend);
        let hog = rig.worker();
        assert_eq!(rig.suspend(hog.id, None), ProcWait::Waiting);
        if closing {
            sysmon.close();
        } else {
            // The scheduler waits for a lock that the hog may hold.
            let _ = rig.thread(&holder).status.enter();
            rig.thread(&holder).asleep.raise();
        }
        rig.rounds(&mut sysmon, 11);
        assert!(rig.thread(&hog).unparked.take());
        assert_eq!(rig.check_wait(hog.id, false), ProcWait::Released);
    }
}

fn a_scheduler_asleep_releases_hogs_whatever_the_demand<Q: Backend>() {
    let rig = Rig::<Q>::configured(2, |config| config.preemption = Suspend);
    let (sleeper, other, hog) = (rig.holder(), rig.holder(), rig.worker());
    rig.run_user_code(&sleeper, Status::default());
    let _ = rig.thread(&sleeper).status.enter();
    rig.thread(&sleeper).asleep.raise();
    rig.handoff(other.proc.unwrap());
    assert_eq!(rig.suspend(rig.worker().id, None), ProcWait::Granted(1));
    assert_eq!(rig.suspend(hog.id, None), ProcWait::Waiting);
    // A spinner that is on its way, and never comes, hides the demand as an idle P would.
    let _ = rig.idle(&mut rig.worker(), Arrival::GivingUp(1));
    rig.rounds(&mut Sysmon::new(2), 11);
    assert_eq!(rig.check_wait(hog.id, false), ProcWait::Released);
}

fn a_hog_on_its_way_to_suspension_releases_nobody<Q: Backend>() {
    let (rig, mut sysmon, hog) = hogging::<Q>(Suspend);
    let earlier = rig.worker();
    assert_eq!(rig.suspend(earlier.id, None), ProcWait::Waiting);
    rig.rounds(&mut sysmon, 15);
    assert_eq!(fate(&rig, &hog), SIGNALLED);
    // Sysmon sees it in the handler with its P, and by the next question it has parked.
    let _ = rig.thread(&hog).status.enter();
    rig.thread(&hog).asleep.raise();
    rig.rounds(&mut sysmon, 1);
    assert_eq!(rig.check_wait(earlier.id, false), ProcWait::Waiting);
    rig.rounds(&mut sysmon, 10);
    assert_eq!(rig.check_wait(earlier.id, false), ProcWait::Released, "it really is stuck");
}

fn suspended_ms_that_get_no_turns_are_released<Q: Backend>() {
    let (rig, mut sysmon, holder) = running::<Q>(Suspend);
    let _ = rig.thread(&holder).status.enter();
    let hog = rig.worker();
    assert_eq!(rig.suspend(hog.id, None), ProcWait::Waiting);
    rig.rounds(&mut sysmon, 500);
    assert_eq!(rig.check_wait(hog.id, false), ProcWait::Waiting);
    rig.rounds(&mut sysmon, 50);
    assert_eq!(rig.check_wait(hog.id, false), ProcWait::Released);
}

fn sysmon_sleeps_until_a_p_leaves_idle<Q: Backend>() {
    let (rig, mut sysmon) = (Rig::<Q>::new(2), Sysmon::new(2));
    rig.advance(20 * MS);
    assert_ne!(sysmon.round(&rig), NEVER, "nobody would notice a timer");
    rig.parked();
    assert_eq!(sysmon.round(&rig), NEVER);
    assert!(!rig.host().sysmon_woken.take());
    rig.holder();
    assert!(rig.host().sysmon_woken.take());
    assert_eq!(sysmon.round(&rig), rig.now() + MS);
}

fn sysmon_stays_awake_only_after_a_short_sleep<Q: Backend>() {
    let (rig, mut sysmon) = (Rig::<Q>::new(1), Sysmon::new(1));
    rig.advance(20 * MS);
    rig.parked();
    assert_eq!(sysmon.round(&rig), NEVER);
    rig.advance(5 * MS);
    assert_eq!(sysmon.round(&rig), NEVER);
    rig.advance(MS);
    assert_eq!(sysmon.round(&rig), rig.now() + MS);
    rig.advance(10 * MS);
    assert_eq!(sysmon.round(&rig), NEVER);
}

fn many_short_blocks_count_as_one_long_one<Q: Backend>() {
    for (cpu_per_round, asleep, keeps_p) in
        [(MS / 4, true, false), (3 * MS / 4, true, true), (MS / 4, false, true)]
    {
        let (rig, mut sysmon, worker) = hogging::<Q>(Detach);
        let thread = rig.thread(&worker);
        if asleep {
            thread.asleep.raise();
        }
        for round in 0..4 {
            *thread.cpu_time.lock().unwrap() = Some(round * cpu_per_round);
            rig.run_user_code(&worker, thread.status.enter());
            rig.rounds(&mut sysmon, 1);
        }
        assert_eq!(fate(&rig, &worker), (keeps_p, false));
    }
}

fn a_hog_that_cannot_park_yet_leaves_its_p<Q: Backend>() {
    let (rig, mut sysmon, first) = hogging::<Q>(Adaptive);
    rig.leave_proc_if_asked(&TestMachine::new(&rig, first.id));
    assert_eq!(fate(&rig, &first), UNTOUCHED, "nobody has asked");
    rig.rounds(&mut sysmon, 11);
    let [_, _, fourth] = [(); 3].map(|()| next_hog(&rig, &mut sysmon, 11));
    assert_eq!(fate(&rig, &fourth), SIGNALLED);
    rig.leave_proc_if_asked(&TestMachine::new(&rig, fourth.id));
    assert_eq!((fate(&rig, &fourth), rig.unserved()), (STOPPING, 1));

    let (rig, mut sysmon, hog) = hogging::<Q>(Suspend);
    rig.rounds(&mut sysmon, 11);
    rig.leave_proc_if_asked(&TestMachine::new(&rig, hog.id));
    assert_eq!(fate(&rig, &hog), SIGNALLED, "it would use a CPU beside the next holder");
}

fn a_crowd_cuts_the_slice<Q: Backend>() {
    for (waiting, end) in [(3, UNTOUCHED), (4, DETACHED)] {
        let (rig, mut sysmon, hog) = running::<Q>(Adaptive);
        (0..waiting).for_each(|number| rig.ready_global(task(number)));
        rig.rounds(&mut sysmon, 3);
        assert_eq!(fate(&rig, &hog), end);
    }
}

fn a_blocker_that_follows_another_loses_its_p_at_once<Q: Backend>() {
    for (gap, end) in [(MS / 20, DETACHED), (MS, UNTOUCHED)] {
        let (rig, mut sysmon, first) = hogging::<Q>(Detach);
        rig.thread(&first).asleep.raise();
        rig.rounds(&mut sysmon, 2);
        let second = next_hog(&rig, &mut sysmon, 0);
        rig.thread(&second).asleep.raise();
        rig.advance(gap);
        sysmon.round(&rig);
        assert_eq!(fate(&rig, &second), end);
    }
}

#[test]
fn the_round_after_a_hand_off_leaves_time_for_a_new_thread_to_start() {
    for (has_spare, pause) in [(true, QUICK_ROUND), (false, SLEEP_FOR_NEW_THREAD)] {
        let (rig, mut sysmon, blocker) = hogging::<FifoRing>(Detach);
        let _spare = has_spare.then(|| rig.parked());
        rig.thread(&blocker).asleep.raise();
        rig.rounds(&mut sysmon, 1);
        rig.advance(MS);
        assert_eq!(sysmon.round(&rig) - rig.now(), pause);
        assert_eq!(fate(&rig, &blocker), DETACHED);
    }
}

fn a_sleeper_gets_the_last_suspended_hog_resumed<Q: Backend>() {
    let (rig, mut sysmon, _holder) = running::<Q>(Adaptive);
    let hogs = [(); 5].map(|()| rig.worker());
    for hog in &hogs {
        rig.run_user_code(hog, Status::default());
        assert_eq!(rig.suspend(hog.id, None), ProcWait::Waiting);
    }
    rig.rounds(&mut sysmon, 1);
    rig.thread(&hogs[0]).asleep.raise();
    rig.rounds(&mut sysmon, 8);
    let resumed = hogs.map(|hog| rig.check_wait(hog.id, false) == ProcWait::Released);
    assert_eq!(resumed, [true, true, false, false, true]);
}

fn a_light_load_neither_spins_nor_wakes_sysmon<Q: Backend>() {
    for (sleep, is_light) in [(10 * MS, true), (MS, false)] {
        let (rig, mut sysmon) = (Rig::<Q>::new(2), Sysmon::new(2));
        rig.advance(20 * MS);
        let (mut worker, deadline) = (rig.parked(), rig.now() + sleep);
        assert_eq!(sysmon.round(&rig), NEVER);
        rig.set_timer(0, deadline);
        rig.run_until_idle(&mut [&mut worker]);
        assert_eq!(rig.ran(), [SLEEPER]);
        assert_eq!((rig.now() == deadline, rig.host().sysmon_woken.take()), (is_light, !is_light));
    }
}

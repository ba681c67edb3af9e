//! A P leaves a blocked M, and that M gets one back.

use gmp_core::{ProcWait, Status, Sysmon};
use gmp_queues::on_backends;

use crate::host::{Backend, SLEEPER, TestMachine};
use crate::rig::Rig;

on_backends! {
    all: [
        a_p_moves_with_its_work, a_p_without_work_goes_idle, a_p_with_a_timer_gets_a_poller,
        a_returning_g_tries_its_old_p_then_any_then_queues, an_unserved_p_goes_to_the_next_m,
        a_pinned_m_serves_a_p_that_no_thread_comes_for, a_withdrawn_m_is_not_given_a_p,
        a_sleeper_is_pinned_only_if_it_could_get_no_p,
    ]
    queued: [two_waiting_ms_pass_a_p_with_no_third_until_checks_are_due, a_woken_m_goes_behind_other_gs]
}

fn a_p_moves_with_its_work<Q: Backend>() {
    let rig = Rig::<Q>::new(1);
    let (blocked, mut spare) = (rig.holder(), rig.parked());
    rig.spawn(&blocked, 1);
    rig.handoff(0);
    rig.run_until_idle(&mut [&mut spare]);
    assert_eq!(rig.ran(), [1]);
}

fn a_p_without_work_goes_idle<Q: Backend>() {
    let rig = Rig::<Q>::new(1);
    let (_blocked, spare) = (rig.holder(), rig.parked());
    rig.handoff(0);
    assert_eq!((rig.counts().idle_procs, rig.thread(&spare).unparked.take()), (1, false));
}

fn a_p_with_a_timer_gets_a_poller<Q: Backend>() {
    let rig = Rig::<Q>::new(1);
    let (_blocked, mut spare) = (rig.holder(), rig.parked());
    rig.set_timer(0, rig.now() + crate::MS);
    rig.handoff(0);
    rig.run_until_idle(&mut [&mut spare]);
    assert_eq!(rig.ran(), [SLEEPER]);
}

fn a_returning_g_tries_its_old_p_then_any_then_queues<Q: Backend>() {
    let rig = Rig::<Q>::new(2);
    let (mut first, second, third) = (rig.holder(), rig.holder(), rig.worker());
    rig.handoff(0);
    rig.handoff(1);
    assert_eq!(rig.reacquire(first.id, Some(0)), ProcWait::Granted(0));
    assert_eq!(rig.reacquire(second.id, Some(0)), ProcWait::Granted(1));
    assert_eq!(rig.reacquire(third.id, Some(0)), ProcWait::Waiting);
    assert_eq!(
        (rig.counts().global_queue, rig.check_wait(third.id, false)),
        (1, ProcWait::Waiting)
    );
    let _ = rig.work(&mut first);
    assert!(rig.thread(&third).unparked.take());
    assert_eq!(rig.check_wait(third.id, false), ProcWait::Granted(0));
}

fn an_unserved_p_goes_to_the_next_m<Q: Backend>() {
    let rig = Rig::<Q>::new(1);
    rig.spawn(&rig.holder(), 1);
    rig.handoff(0);
    assert!(rig.host().wants_machines.take() && rig.unserved() == 1);
    rig.parked();
    assert_eq!((rig.ran(), rig.unserved()), (vec![1], 0));
}

fn a_pinned_m_serves_a_p_that_no_thread_comes_for<Q: Backend>() {
    let rig = Rig::<Q>::new(1);
    let (_blocked, mut pinned) = (rig.holder(), rig.worker());
    assert_eq!(rig.reacquire(pinned.id, None), ProcWait::Waiting);
    rig.handoff(0);
    rig.rounds(&mut Sysmon::new(1), 4);
    assert!(rig.thread(&pinned).unparked.take());
    assert_eq!(rig.check_wait(pinned.id, false), ProcWait::Granted(0));
    pinned.proc = Some(0);
    let _ = rig.work(&mut pinned);
    assert_eq!((rig.counts().idle_procs, rig.counts().global_queue), (1, 0));
}

fn a_withdrawn_m_is_not_given_a_p<Q: Backend>() {
    let rig = Rig::<Q>::new(1);
    let (_holder, hog) = (rig.holder(), rig.worker());
    assert_eq!(rig.suspend(hog.id, None), ProcWait::Waiting);
    assert_eq!(rig.check_wait(hog.id, true), ProcWait::Released);
    assert!(!rig.hand_over(0, hog.id) && rig.counts().suspended == 0);
}

fn a_sleeper_is_pinned_only_if_it_could_get_no_p<Q: Backend>() {
    for case in ["busy", "idle P", "stopped", "no thread"] {
        let (rig, is_pinned) = (Rig::<Q>::new(1 + usize::from(case == "idle P")), case == "busy");
        let (waker, sleeper) = (rig.holder(), rig.worker());
        rig.run_user_code(&waker, Status::default());
        match case {
            "stopped" => rig.stop(),
            "no thread" => rig.host().at_thread_limit.raise(),
            _ => {}
        }
        let g = rig.pin_sleeper(&TestMachine::new(&rig, waker.id), sleeper.id);
        let waits = rig.check_wait(sleeper.id, false) == ProcWait::Waiting;
        assert_eq!((g.is_some(), waits), (is_pinned, is_pinned), "{case}");
    }
}

fn two_waiting_ms_pass_a_p_with_no_third_until_checks_are_due<Q: Backend>() {
    let rig = Rig::<Q>::new(1);
    let (pair, spare) = ([rig.holder(), rig.worker()], rig.parked());
    pair.iter().for_each(|it| rig.run_user_code(it, Status::default()));
    let machines = pair.each_ref().map(|it| TestMachine::new(&rig, it.id));
    let passes = (0..100).take_while(|turn| {
        let (from, to) = (turn % 2, 1 - turn % 2);
        let g = rig.pin_sleeper(&machines[from], pair[to].id).unwrap();
        rig.ready_sleeper(&machines[from], g);
        assert!(!rig.thread(&pair[to]).unparked.is_raised(), "it was woken before it had a P");
        rig.release_proc(&machines[from]);
        let is_passed = rig.thread(&pair[to]).unparked.take();
        assert_ne!(is_passed, rig.thread(&spare).unparked.take());
        if is_passed {
            rig.await_hand_over(&machines[to]);
        }
        is_passed
    });
    assert_eq!(passes.count(), 61);
}

fn a_woken_m_goes_behind_other_gs<Q: Backend>() {
    let rig = Rig::<Q>::new(1);
    let (waker, sleeper, mut spare) = (rig.holder(), rig.worker(), rig.parked());
    (1..=3).for_each(|number| rig.queue(&waker, number));
    rig.run_user_code(&waker, Status::default());
    let machine = TestMachine::new(&rig, waker.id);
    rig.ready_sleeper(&machine, rig.pin_sleeper(&machine, sleeper.id).unwrap());
    rig.release_proc(&machine);
    rig.run_until_idle(&mut [&mut spare]);
    assert_eq!(
        (rig.ran(), rig.check_wait(sleeper.id, false)),
        (vec![1, 2, 3], ProcWait::Granted(0))
    );
}

//! Changing the number of Ps.

use gmp_core::{Config, Event, NEVER, Next, Preemption, Status, Sysmon, WithoutProc};
use gmp_queues::on_backends;

use crate::MS;
use crate::host::{Backend, SLEEPER, task};
use crate::rig::Rig;

on_backends! {
    all: [
        an_added_p_takes_the_work_that_waits, a_removed_p_leaves_its_gs_to_the_others,
        a_busy_p_fires_the_timers_of_a_removed_one, the_poller_fires_the_timers_of_a_removed_p,
        a_removed_p_is_taken_from_a_hog_though_no_work_waits, a_p_that_is_added_back_in_time_stays,
        a_timer_of_a_removed_p_takes_a_p_from_a_blocker, idle_ms_retire_when_their_ps_are_removed,
        a_busy_p_serves_the_backlog_of_a_removed_one,
    ]
    queued: []
}

fn an_added_p_takes_the_work_that_waits<Q: Backend>() {
    let rig = Rig::<Q>::new(1);
    let (holder, mut spare) = (rig.holder(), rig.parked());
    (1..=3).for_each(|number| rig.spawn(&holder, number));
    rig.run_user_code(&holder, Status::default());
    rig.resize(3);
    rig.run_until_idle(&mut [&mut spare]);
    let mut ran = rig.ran();
    ran.sort_unstable();
    assert_eq!((ran, rig.procs(), rig.counts().idle_procs), (vec![1, 2, 3], 3, 2));
}

fn a_removed_p_leaves_its_gs_to_the_others<Q: Backend>() {
    let rig = Rig::<Q>::new(2);
    let (mut first, mut second) = (rig.holder(), rig.holder());
    (1..=3).for_each(|number| rig.spawn(&second, number));
    rig.resize(1);
    assert_eq!((rig.wanted_procs(), rig.procs()), (1, 2));
    let _ = rig.work(&mut second);
    assert_eq!((rig.ran(), rig.procs(), rig.queued_globally()), (vec![], 1, 3));
    let _ = rig.work(&mut first);
    assert_eq!((rig.ran().len(), rig.counts().idle_procs), (3, 1));
}

fn a_busy_p_fires_the_timers_of_a_removed_one<Q: Backend>() {
    let rig = Rig::<Q>::new(4);
    let mut holder = rig.holder();
    rig.set_timer(3, rig.now());
    rig.set_timer(2, rig.now() + MS);
    rig.resize(1);
    rig.spawn(&holder, 1);
    rig.rounds(&mut Sysmon::new(4), 1);
    assert_eq!(rig.step(&mut holder), Next::RunTimers(3));
    rig.set_timer(3, NEVER);
    assert_eq!(rig.step(&mut holder), Next::RunTimers(2));
}

fn the_poller_fires_the_timers_of_a_removed_p<Q: Backend>() {
    let rig = Rig::<Q>::new(2);
    let mut poller = rig.parked();
    rig.set_timer(1, rig.now() + MS);
    rig.resize(1);
    rig.run_until_idle(&mut [&mut poller]);
    assert_eq!(rig.ran(), [SLEEPER]);
}

fn a_timer_of_a_removed_p_takes_a_p_from_a_blocker<Q: Backend>() {
    let rig = Rig::<Q>::new(2);
    let blocker = rig.holder();
    rig.run_user_code(&blocker, Status::default());
    rig.thread(&blocker).asleep.raise();
    rig.set_timer(1, rig.now());
    rig.resize(1);
    rig.rounds(&mut Sysmon::new(2), 2);
    let _ = rig.work(&mut rig.worker());
    assert_eq!(rig.ran(), [SLEEPER]);
}

fn a_removed_p_is_taken_from_a_hog_though_no_work_waits<Q: Backend>() {
    let rig = Rig::<Q>::configured(2, |config| config.preemption = Preemption::Detach);
    let (mut first, hog, mut sysmon) = (rig.holder(), rig.holder(), Sysmon::new(2));
    let _ = rig.work(&mut first);
    rig.run_user_code(&hog, Status::default());
    rig.rounds(&mut sysmon, 20);
    assert_eq!(rig.events(1), []);
    rig.resize(1);
    rig.rounds(&mut sysmon, 1);
    rig.run_until_idle(&mut [&mut first]);
    assert_eq!((rig.events(1)[0], rig.procs(), rig.counts().idle_procs), (Event::Preempted, 1, 1));
}

fn a_p_that_is_added_back_in_time_stays<Q: Backend>() {
    let rig = Rig::<Q>::new(2);
    let (_first, mut second) = (rig.holder(), rig.holder());
    rig.ready_global(task(1));
    rig.resize(1);
    rig.resize(2);
    assert_eq!((rig.pick(&mut second), rig.procs(), rig.counts().idle_procs), (1, 2, 0));
}

fn idle_ms_retire_when_their_ps_are_removed<Q: Backend>() {
    let rig = Rig::<Q>::new(2);
    let (_poller, mut idle) = (rig.parked(), rig.parked());
    assert_eq!(idle.until, NEVER);
    rig.resize(1);
    assert!(rig.thread(&idle).unparked.take());
    let _ = rig.work(&mut idle);
    rig.advance(Config::default().keep_alive);
    assert_eq!(rig.work(&mut idle), WithoutProc::Exit);
}

fn a_busy_p_serves_the_backlog_of_a_removed_one<Q: Backend>() {
    let rig = Rig::<Q>::new(2);
    let (mut busy, mut second) = (rig.holder(), rig.holder());
    (1000..1010).for_each(|number| rig.ready_global(task(number)));
    for _ in 0..4 {
        rig.pick(&mut second);
        rig.advance(4 * MS);
        rig.replace_hog(&mut second);
    }
    assert_eq!((rig.queued(1) + rig.queued_globally(), rig.counts().global_queue), (0, 6));
    rig.resize(1);
    let _ = rig.work(&mut second);
    let mut yield_once = || {
        rig.queue(&busy, 1);
        rig.pick(&mut busy)
    };
    assert!((0..200).any(|_| yield_once() >= 1000));
}

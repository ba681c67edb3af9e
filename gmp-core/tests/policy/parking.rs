//! Spinning, parking, the watcher and the poller.

use gmp_core::{Arrival, Config, NEVER, Next, WithoutProc};
use gmp_queues::on_backends;

use crate::MS;
use crate::host::{Backend, SLEEPER, task};
use crate::rig::Rig;

on_backends! {
    all: [
        at_most_half_of_the_busy_ps_spin, a_burst_wakes_one_m_and_each_that_finds_plenty_wakes_two,
        one_m_polls_and_wakes_for_timers, the_poller_is_woken_last,
        an_m_that_may_not_spin_still_runs_due_timers, spares_retire_and_the_rest_park_for_good,
        a_spinner_that_loses_its_p_is_uncounted, stopping_ends_parked_ms,
    ]
    queued: [a_ping_pong_wakes_nobody_yet_a_stuck_runnext_is_taken]
}

fn at_most_half_of_the_busy_ps_spin<Q: Backend>() {
    let rig = Rig::<Q>::new(8);
    let mut workers = [(); 5].map(|()| rig.holder());
    let gave_up = workers.each_mut().map(|worker| rig.step(worker) == Next::GiveUp);
    assert_eq!((gave_up, rig.counts().spinning), ([false, false, false, true, true], 3));
}

fn a_burst_wakes_one_m_and_each_that_finds_plenty_wakes_two<Q: Backend>() {
    let rig = Rig::<Q>::new(8);
    let producer = rig.holder();
    let mut workers = [(); 7].map(|()| rig.parked());
    (0..200).for_each(|number| rig.spawn(&producer, number));
    let waves = [(); 3].map(|()| {
        let mut woken: Vec<_> =
            workers.iter_mut().filter(|worker| rig.thread(worker).unparked.take()).collect();
        for worker in &mut woken {
            let WithoutProc::Resume(proc) = rig.idle(worker, Arrival::Empty) else {
                panic!("no P")
            };
            worker.proc = Some(proc);
            rig.pick(worker);
        }
        woken.len()
    });
    assert_eq!(waves, [1, 2, 4]);
}

fn a_ping_pong_wakes_nobody_yet_a_stuck_runnext_is_taken<Q: Backend>() {
    let rig = Rig::<Q>::new(2);
    let (mut player, mut watcher) = (rig.holder(), rig.parked());
    let (mut wakes, mut looks) = (0, 0);
    for message in 0..10_000 {
        rig.spawn(&player, message);
        assert_eq!(rig.pick(&mut player), message);
        rig.advance(1000);
        let woken = rig.thread(&watcher).unparked.take();
        if woken || watcher.until <= rig.now() {
            let _ = rig.work(&mut watcher);
            wakes += u32::from(woken);
            looks += 1;
        }
    }
    assert!(wakes == 1 && looks < 20, "{wakes} wakes and {looks} looks");
    rig.spawn(&player, 7);
    assert!(!rig.thread(&watcher).unparked.is_raised());
    rig.run_until_idle(&mut [&mut watcher]);
    assert_eq!(rig.ran(), [7]);
}

fn one_m_polls_and_wakes_for_timers<Q: Backend>() {
    let rig = Rig::<Q>::new(2);
    let (mut poller, mut other) = (rig.worker(), rig.worker());
    assert_eq!(rig.work(&mut poller), WithoutProc::Park { until: NEVER, poll: true });
    assert_eq!(rig.work(&mut other), WithoutProc::Park { until: NEVER, poll: false });
    let deadline = rig.now() + MS;
    rig.set_timer(1, deadline);
    assert!(rig.thread(&poller).unparked.take());
    let _ = rig.work(&mut poller);
    assert!((deadline - MS / 10..=deadline).contains(&poller.until));
    rig.alert_poller(deadline + 1);
    assert!(!rig.thread(&poller).unparked.take());
    rig.run_until_idle(&mut [&mut poller, &mut other]);
    assert_eq!(rig.ran(), [SLEEPER]);
}

fn the_poller_is_woken_last<Q: Backend>() {
    let rig = Rig::<Q>::new(2);
    let workers = [rig.parked(), rig.parked()];
    rig.ready_global(task(1));
    assert_eq!(workers.map(|worker| rig.thread(&worker).unparked.take()), [false, true]);
}

fn an_m_that_may_not_spin_still_runs_due_timers<Q: Backend>() {
    let rig = Rig::<Q>::new(3);
    let (mut stalled, mut worker) = (rig.holder(), rig.holder());
    assert!(matches!(rig.step(&mut stalled), Next::Pause(_)));
    rig.set_timer(2, rig.now());
    let _ = rig.work(&mut worker);
    assert_eq!(rig.ran(), [SLEEPER]);
}

fn spares_retire_and_the_rest_park_for_good<Q: Backend>() {
    let rig = Rig::<Q>::new(2);
    let mut workers = [(); 4].map(|()| rig.parked());
    let retire_at = rig.now() + Config::default().keep_alive;
    assert_eq!(workers.each_ref().map(|worker| worker.until), [NEVER, NEVER, retire_at, retire_at]);
    rig.thread(&workers[3]).never_retires.raise();
    rig.advance(MS);
    assert_eq!(rig.work(&mut workers[2]), WithoutProc::Park { until: retire_at, poll: false });
    rig.advance(retire_at - rig.now());
    assert_eq!(rig.work(&mut workers[2]), WithoutProc::Exit);
    assert_eq!(rig.work(&mut workers[3]), WithoutProc::Park { until: NEVER, poll: false });
    rig.remove_machine(workers[2].id);
    assert_eq!((rig.counts().idle_machines, rig.add_machine()), (3, workers[2].id));
}

fn a_spinner_that_loses_its_p_is_uncounted<Q: Backend>() {
    let rig = Rig::<Q>::new(2);
    let mut worker = rig.holder();
    assert!(matches!(rig.step(&mut worker), Next::Pause(_)));
    rig.handoff(worker.proc.take().unwrap());
    rig.ready_global(task(1));
    let _ = rig.work(&mut worker);
    assert_eq!((rig.ran(), rig.counts().spinning), (vec![1], 0));
}

fn stopping_ends_parked_ms<Q: Backend>() {
    let rig = Rig::<Q>::new(2);
    let workers = [rig.parked(), rig.parked()];
    rig.stop();
    for mut worker in workers {
        assert!(rig.thread(&worker).unparked.take());
        assert_eq!(rig.work(&mut worker), WithoutProc::Exit);
    }
    assert_eq!(rig.counts().idle_machines, 0);
}

//! Nothing starves behind a P that always has work.

use std::collections::HashSet;

use gmp_core::{Next, ProcWait, Status, Sysmon};
use gmp_queues::on_backends;

use crate::MS;
use crate::host::{Backend, task};
use crate::rig::{Rig, Worker};

on_backends! {
    all: [
        a_yield_goes_behind_waiting_work, a_chain_lets_the_global_queue_run,
        a_chain_lets_timers_run, a_tick_serves_stuck_timers_and_sockets,
        a_suspended_g_resumes_after_ten_ticks, many_slow_gs_all_run,
        a_lone_yielder_goes_behind_the_global_queue,
    ]
    queued: [
        runnext_gives_way_to_the_queue, the_oldest_g_runs_under_a_stream_of_spawns,
        what_a_timer_wakes_runs_before_a_full_queue, a_slow_chain_and_a_quick_one_share_the_time,
    ]
}

const CHAIN: u32 = 0;

/// Counts the picks of a G that keeps waking itself, until something else has a turn.
fn chain_until<Q: Backend>(
    rig: &Rig<Q>,
    worker: &mut Worker,
    mut between: impl FnMut(&Worker),
) -> (u32, Next<crate::host::G>) {
    for picks in 0..1000 {
        rig.spawn(worker, CHAIN);
        between(worker);
        let next = rig.step(worker);
        if next != Next::Run(task(CHAIN)) {
            return (picks, next);
        }
    }
    panic!("the chain starves all else");
}

fn runnext_gives_way_to_the_queue<Q: Backend>() {
    for (rounds, limit) in [(0, 16), (1, 4)] {
        let (rig, mut sysmon) = (Rig::<Q>::new(1), Sysmon::new(1));
        let mut worker = rig.holder();
        rig.queue(&worker, 1);
        let turn = chain_until(&rig, &mut worker, |_| rig.rounds(&mut sysmon, rounds));
        assert_eq!(turn, (limit, Next::Run(task(1))));
    }
}

/// Go: `TestPingPongHog`.
fn a_slow_chain_and_a_quick_one_share_the_time<Q: Backend>() {
    for slow in [2_000, 50_000, MS] {
        let (rig, mut sysmon) = (Rig::<Q>::new(1), Sysmon::new(1));
        let mut worker = rig.holder();
        (0..2).for_each(|chain| rig.queue(&worker, chain));
        let (costs, mut used, mut next_round) = ([slow, 100], [0; 2], 0);
        while rig.now() < 100 * MS {
            let chain = rig.pick(&mut worker);
            rig.advance(costs[chain as usize]);
            used[chain as usize] += costs[chain as usize];
            rig.spawn(&worker, chain);
            if rig.now() >= next_round {
                next_round = sysmon.round(&rig);
            }
        }
        assert!(used[0] < 10 * used[1] && used[1] < 10 * used[0], "{used:?} with runs of {slow}");
    }
}

fn the_oldest_g_runs_under_a_stream_of_spawns<Q: Backend>() {
    for (rounds, limit) in [(0, 61 + 16), (1, 4)] {
        let (rig, mut sysmon) = (Rig::<Q>::new(1), Sysmon::new(1));
        let mut worker = rig.holder();
        rig.spawn(&worker, 1);
        let (picks, next) = chain_until(&rig, &mut worker, |worker| {
            rig.spawn(worker, CHAIN);
            rig.rounds(&mut sysmon, rounds);
        });
        assert!(picks <= limit && next == Next::Run(task(1)), "{next:?} after {picks}");
    }
}

fn a_yield_goes_behind_waiting_work<Q: Backend>() {
    let rig = Rig::<Q>::new(1);
    let mut worker = rig.holder();
    (0..5).for_each(|number| rig.queue(&worker, number));
    for turn in 0..200 {
        assert_eq!(rig.pick(&mut worker), turn % 5);
        rig.queue(&worker, turn % 5);
    }
}

fn a_chain_lets_the_global_queue_run<Q: Backend>() {
    for (rounds, limit) in [(0, 61), (1, 4)] {
        let (rig, mut sysmon) = (Rig::<Q>::new(1), Sysmon::new(1));
        let mut worker = rig.holder();
        rig.ready_global(task(1));
        let (picks, next) = chain_until(&rig, &mut worker, |_| rig.rounds(&mut sysmon, rounds));
        assert!(picks <= limit && next == Next::Run(task(1)), "{next:?} after {picks}");
    }
}

fn a_chain_lets_timers_run<Q: Backend>() {
    let rig = Rig::<Q>::new(1);
    let mut worker = rig.holder();
    rig.set_timer(0, rig.now());
    let (picks, next) = chain_until(&rig, &mut worker, |_| rig.advance(10_000));
    assert!(picks <= 61 && next == Next::RunTimers(0), "{next:?} after {picks}");
}

fn a_tick_serves_stuck_timers_and_sockets<Q: Backend>() {
    let (rig, mut sysmon) = (Rig::<Q>::new(2), Sysmon::new(2));
    let (mut busy, stuck) = (rig.holder(), rig.holder());
    rig.run_user_code(&stuck, Status::default());
    rig.host().sockets.raise();
    rig.set_timer(1, rig.now());
    rig.spawn(&busy, 1);
    rig.rounds(&mut sysmon, 2);
    let steps = [(); 3].map(|()| rig.step(&mut busy));
    assert_eq!(steps, [Next::RunTimers(1), Next::PollNetwork, Next::Run(task(1))]);
}

fn what_a_timer_wakes_runs_before_a_full_queue<Q: Backend>() {
    let (rig, mut sysmon) = (Rig::<Q>::new(1), Sysmon::new(1));
    let mut worker = rig.holder();
    (1..=250).for_each(|id| rig.spawn(&worker, id));
    (251..=260).for_each(|id| rig.ready_global(task(id)));
    for _ in 0..4 {
        rig.set_timer(0, rig.now());
        rig.rounds(&mut sysmon, 1);
        assert_eq!(rig.step(&mut worker), Next::RunTimers(0));
        rig.spawn(&worker, CHAIN);
        assert_eq!(rig.step(&mut worker), Next::Run(task(CHAIN)));
        assert_ne!(rig.step(&mut worker), Next::Run(task(CHAIN)));
    }
}

fn a_lone_yielder_goes_behind_the_global_queue<Q: Backend>() {
    let rig = Rig::<Q>::new(1);
    let mut worker = rig.holder();
    (1..=5).for_each(|number| rig.ready_global(task(number)));
    rig.queue(&worker, CHAIN);
    assert_eq!([(); 6].map(|()| rig.pick(&mut worker))[5], CHAIN);
}

fn a_suspended_g_resumes_after_ten_ticks<Q: Backend>() {
    let rig = Rig::<Q>::configured(1, |config| config.preemption = gmp_core::Preemption::Suspend);
    let mut sysmon = Sysmon::new(1);
    let (mut worker, hog) = (rig.holder(), rig.worker());
    assert_eq!(rig.suspend(hog.id, None), ProcWait::Waiting);
    let turn = chain_until(&rig, &mut worker, |_| rig.rounds(&mut sysmon, 1));
    assert_eq!(turn, (9, Next::HandOver(hog.id)));
}

fn many_slow_gs_all_run<Q: Backend>() {
    for count in [200, 257, 300, 387, 516, 1000] {
        let (rig, mut sysmon) = (Rig::<Q>::new(1), Sysmon::new(1));
        let mut worker = rig.holder();
        (0..count).for_each(|number| rig.ready_global(task(number)));
        let mut waiting: HashSet<_> = (0..count).collect();
        for _ in 0..10 * count {
            rig.rounds(&mut sysmon, 1);
            let number = rig.pick(&mut worker);
            waiting.remove(&number);
            rig.queue(&worker, number);
        }
        assert_eq!(waiting.len(), 0, "Gs that never ran, of {count}");
    }
}

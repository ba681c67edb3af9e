//! How soon a thief comes back.

use gmp_core::{Nanos, Next};
use gmp_queues::on_backends;

use crate::host::{Backend, task};
use crate::rig::{Rig, Worker};

on_backends! {
    all: []
    queued: [
        a_thief_stays_away_ever_longer_from_short_gs_up_to_a_limit,
        a_thief_of_long_gs_comes_back_at_once, a_thief_that_backs_off_still_serves_the_global_queue,
        giving_up_ends_a_thiefs_backoff,
    ]
}

const SHORT: Nanos = 5_000;
const LONG: Nanos = 10_000;

/// How long the thief waits for each of `count` Gs, which the victim queues one at a time.
fn waits<Q: Backend>(
    rig: &Rig<Q>,
    [victim, thief]: &mut [Worker; 2],
    count: u32,
    work: Nanos,
) -> Vec<Nanos> {
    let steal = |number| {
        rig.queue(victim, number);
        let began = rig.now();
        assert_eq!(rig.pick(thief), number);
        let wait = rig.now() - began;
        rig.advance(work);
        wait
    };
    (0..count).map(steal).collect()
}

fn pair<Q: Backend>() -> (Rig<Q>, [Worker; 2]) {
    let rig = Rig::new(2);
    let workers = [rig.holder(), rig.holder()];
    (rig, workers)
}

fn a_thief_stays_away_ever_longer_from_short_gs_up_to_a_limit<Q: Backend>() {
    let (rig, mut workers) = pair::<Q>();
    let waits = waits(&rig, &mut workers, 7, SHORT);
    assert_eq!(waits, [0, 2_500, 5_000, 10_000, 20_000, 40_000, 40_000]);
}

fn a_thief_of_long_gs_comes_back_at_once<Q: Backend>() {
    let (rig, mut workers) = pair::<Q>();
    waits(&rig, &mut workers, 7, SHORT);
    assert_eq!(waits(&rig, &mut workers, 4, LONG), [40_000, 0, 0, 0]);
}

fn a_thief_that_backs_off_still_serves_the_global_queue<Q: Backend>() {
    let (rig, mut workers) = pair::<Q>();
    waits(&rig, &mut workers, 7, SHORT);
    assert!(matches!(rig.step(&mut workers[1]), Next::Pause(..=3_000)));
    rig.ready_global(task(99));
    assert_eq!(rig.step(&mut workers[1]), Next::Run(task(99)));
}

fn giving_up_ends_a_thiefs_backoff<Q: Backend>() {
    let (rig, mut workers) = pair::<Q>();
    waits(&rig, &mut workers, 7, SHORT);
    while let Next::Pause(time) = rig.step(&mut workers[1]) {
        rig.advance(time);
    }
    assert_eq!(waits(&rig, &mut workers, 2, SHORT), [0, 2_500]);
}

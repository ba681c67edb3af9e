//! What becomes of the other Gs while some hold on to their threads.

use std::thread;
use std::time::{Duration, Instant};

use super::sum_joined;
use super::time_limit::{self, Stop};
use crate::contender::AsyncRuntime;
use crate::measure::{Metrics, Outcome, lateness_of};

const TICK: Duration = Duration::from_millis(1);

/// A sleeping neighbour looks at the stop flag this often, and never yields in between.
const SLEEP: Duration = Duration::from_millis(10);

const BURST_SLEEP: Duration = Duration::from_millis(100);

/// A runtime that needs longer than this to get each of a burst's sleeps going has starved them.
const BURST_PATIENCE_EACH: Duration = Duration::from_millis(10);

/// How a G beside the ticker holds its thread.
#[derive(Clone, Copy)]
pub(super) enum Neighbour {
    Spins,
    Sleeps,
    DeclaresItsSleep,
}

impl Neighbour {
    async fn hold<R: AsyncRuntime>(self, stop: Stop) -> u64 {
        let sleep = |stop: Stop| {
            while !stop.is_raised() {
                thread::sleep(SLEEP);
            }
        };
        match self {
            // No `spin_loop` hint, at which a hypervisor may take the CPU away.
            Self::Spins => while !stop.is_raised() {},
            Self::Sleeps => sleep(stop),
            Self::DeclaresItsSleep => R::blocking(move || sleep(stop)).await,
        }
        1
    }
}

/// The ticker is starved if it has not ended after twice the time that its ticks span.
pub(super) fn ticker<R: AsyncRuntime>(
    runtime: &R,
    kind: Neighbour,
    count: u64,
    ticks: u64,
) -> Outcome {
    let (stop, ticks) = (Stop::default(), ticks as u32);
    let shared = stop.clone();
    let ((lateness, neighbours), in_time) =
        time_limit::run(runtime, TICK * ticks * 2, &stop, async move {
            // The clock starts first, so that a stall in the midst of spawning counts too.
            let start = Instant::now();
            let neighbours: Vec<_> =
                (0..count).map(|_| R::spawn(kind.hold::<R>(shared.clone()))).collect();
            (tick::<R>(start, ticks).await, neighbours)
        });
    assert_eq!(runtime.block_on(sum_joined::<R>(neighbours)), count);
    if in_time { Outcome::Measured(Metrics::of_lateness(lateness)) } else { Outcome::Starved }
}

/// Every deadline gets a figure, even one that passed during a stall, so a stall counts in full.
async fn tick<R: AsyncRuntime>(start: Instant, ticks: u32) -> Vec<Duration> {
    let mut lateness = Vec::with_capacity(ticks as usize);
    let mut woke = start;
    for deadline in (1..=ticks).map(|tick| start + TICK * tick) {
        if woke < deadline {
            R::sleep_until(deadline).await;
            woke = Instant::now();
        }
        lateness.push(lateness_of(woke, deadline));
    }
    lateness
}

pub(super) fn burst<R: AsyncRuntime>(runtime: &R, sleeps: u64) -> Outcome {
    let stop = Stop::default();
    let shared = stop.clone();
    let time_limit = BURST_SLEEP * 2 + BURST_PATIENCE_EACH * sleeps as u32;
    let ((slept, elapsed), in_time) = time_limit::run(runtime, time_limit, &stop, async move {
        let start = Instant::now();
        let sleepers: Vec<_> = (0..sleeps).map(|_| R::spawn(sleep_once(shared.clone()))).collect();
        (sum_joined::<R>(sleepers).await, start.elapsed())
    });
    if !in_time {
        return Outcome::Starved;
    }
    assert_eq!(slept, sleeps);
    Outcome::Measured(Metrics::default().with("total_time", elapsed.as_nanos() as f64))
}

async fn sleep_once(stop: Stop) -> u64 {
    if stop.is_raised() {
        return 0;
    }
    thread::sleep(BURST_SLEEP);
    1
}

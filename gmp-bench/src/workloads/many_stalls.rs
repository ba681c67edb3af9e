//! Crowds of Gs that hog or block: how long the others wait, and how much CPU the crowd takes.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use super::sum_joined;
use super::time_limit::{self, Stop};
use crate::contender::{AsyncRuntime, Runtime};
use crate::measure::{Metrics, Outcome, Stopwatch, lateness_of};

/// The timers of a burst of full size. With fewer, there are fewer hogs in proportion.
const FULL_TIMERS: u64 = 100;

/// The time in which the timers are armed, before the burst and the first deadline.
const ARMING: Duration = Duration::from_millis(20);

/// Several timers are due at once, since a runtime may favour one G of each batch.
const TIMERS_TOGETHER: u64 = 5;
const TIMER_GAP: Duration = Duration::from_millis(10);

/// A runtime that needs longer than this for each hog has starved the other Gs.
const PATIENCE_EACH: Duration = Duration::from_millis(50);

const CPU_HOGS: usize = 4;

const SHORT_BLOCK: Duration = Duration::from_micros(300);
const NEW_G_GAP: Duration = Duration::from_millis(2);

pub(super) fn hog_burst<R: AsyncRuntime>(runtime: &R, full_hogs: u64, timers: u64) -> Outcome {
    let (stop, hogs) = (Stop::default(), full_hogs * timers / FULL_TIMERS);
    let (shared, time_limit) = (stop.clone(), ARMING * 2 + PATIENCE_EACH * hogs as u32);
    let ((metrics, burst), in_time) = time_limit::run(runtime, time_limit, &stop, async move {
        let burst_at = Instant::now() + ARMING;
        let sleeper = |number: u64| async move {
            let deadline = burst_at + TIMER_GAP * (1 + number / TIMERS_TOGETHER) as u32;
            R::sleep_until(deadline).await;
            lateness_of(Instant::now(), deadline)
        };
        let sleepers: Vec<_> = (0..timers).map(|number| R::spawn(sleeper(number))).collect();
        R::sleep_until(burst_at).await;

        // Nothing but its behaviour tells the short G from a hog. A hog follows it, since the very
        // last G is the next to run.
        let start = |is_hog: bool| {
            let (stop, spawned) = (shared.clone(), Instant::now());
            R::spawn(async move {
                let wait = spawned.elapsed();
                while is_hog && !stop.is_raised() {}
                wait
            })
        };
        let mut burst: Vec<_> = (1..hogs).map(|_| start(true)).collect();
        let short = start(false);
        burst.push(start(true));

        let (wait, mut lateness) = (R::join(short).await, Vec::new());
        for sleeper in sleepers {
            lateness.push(R::join(sleeper).await);
        }
        (Metrics::of_lateness(lateness).with("new_wait", wait.as_nanos() as f64), burst)
    });
    burst.into_iter().for_each(|hog| _ = runtime.block_on(R::join(hog)));
    if in_time { Outcome::Measured(metrics) } else { Outcome::Starved }
}

pub(super) fn hog_cpu<R: Runtime>(runtime: &R, procs: usize, milliseconds: u64) -> Metrics {
    let (stop, watch) = (Stop::default(), Stopwatch::start());
    let hog = |stop: Stop| async move {
        while !stop.is_raised() {}
        1
    };
    let hogs: Vec<_> =
        runtime.block_on(async { (0..CPU_HOGS).map(|_| R::spawn(hog(stop.clone()))).collect() });
    thread::sleep(Duration::from_millis(milliseconds));
    let cpus = watch.cpu_time().div_duration_f64(watch.elapsed());
    stop.raise();
    assert_eq!(runtime.block_on(sum_joined::<R>(hogs)), CPU_HOGS as u64);
    Metrics::default().with("cpus_per_proc", cpus / procs as f64)
}

/// A new G's wait runs from when it was due to be spawned, as it has to for Go.
pub(super) fn short_blocks<R: Runtime>(runtime: &R, count: u64, milliseconds: u64) -> Metrics {
    let (stop, span) = (Stop::default(), Duration::from_millis(milliseconds));
    let blocker = |stop: Stop| async move {
        let mut calls = 0;
        while !stop.is_raised() {
            thread::sleep(SHORT_BLOCK);
            calls += 1;
            R::yield_now().await;
        }
        calls
    };
    let (start, (ran, runs), mut waits) = (Instant::now(), mpsc::channel(), Vec::new());
    let blockers: Vec<_> =
        runtime.block_on(async { (0..count).map(|_| R::spawn(blocker(stop.clone()))).collect() });
    while waits.is_empty() || start.elapsed() < span {
        let (due, ran) = (Instant::now() + NEW_G_GAP, ran.clone());
        thread::sleep(NEW_G_GAP);
        runtime.detach_from_outside(async move {
            ran.send(due.elapsed()).expect("the caller waits");
        });
        waits.push(runs.recv().expect("the new G runs"));
    }
    stop.raise();
    let calls = runtime.block_on(sum_joined::<R>(blockers));
    let rate = calls as f64 / start.elapsed().as_secs_f64();
    Metrics::of_lateness(waits).with("calls", rate)
}

//! How long an urgent G waits behind a crowd that is always ready.
//!
//! It waits once when it is spawned, and again after a yield. Most runtimes have some shortcut for a G
//! that comes from outside, but none for one that has run before.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use super::sum_joined;
use super::time_limit::Stop;
use crate::contender::AsyncRuntime;
use crate::measure::Metrics;

/// For each probe, at full size 2,000.
const CROWD_PER_PROBE: u64 = 100;
const JOB: Duration = Duration::from_micros(100);
/// So that each probe finds the crowd at work.
const GAP: Duration = Duration::from_millis(2);

pub(super) fn run<R: AsyncRuntime>(runtime: &R, probes: u64) -> Metrics {
    let (stop, count) = (Stop::default(), probes * CROWD_PER_PROBE);
    let worker = |stop: Stop| async move {
        while !stop.is_raised() {
            let began = Instant::now();
            while began.elapsed() < JOB {}
            R::yield_now().await;
        }
        1
    };
    let crowd: Vec<_> =
        runtime.block_on(async { (0..count).map(|_| R::spawn(worker(stop.clone()))).collect() });
    let probe = |_| {
        thread::sleep(GAP);
        let ((ran, has_run), spawned) = (mpsc::channel(), Instant::now());
        runtime.detach_urgent(async move {
            R::yield_now().await;
            ran.send(spawned.elapsed()).expect("the caller waits");
        });
        has_run.recv().expect("the probe runs")
    };
    let waits = (0..probes).map(probe).collect::<Vec<_>>();
    stop.raise();
    assert_eq!(runtime.block_on(sum_joined::<R>(crowd)), count);
    Metrics::of_lateness(waits)
}

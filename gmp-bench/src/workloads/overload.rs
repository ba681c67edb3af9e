//! What preemption costs when every G is a hog.

use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::fanout::compute;
use super::sum_joined;
use crate::contender::Runtime;
use crate::measure::Metrics;
use crate::threads;

/// About 50 ms.
const ROUNDS: u64 = 25_000_000;

const THREAD_COUNT_PERIOD: Duration = Duration::from_millis(10);

static EXPECTED: LazyLock<u64> = LazyLock::new(job);

fn job() -> u64 {
    compute(1, ROUNDS)
}

pub(super) fn run<R: Runtime>(runtime: &R, jobs: u64) -> Result<Metrics> {
    let (sender, receiver) = mpsc::channel();
    runtime.detach_from_outside(async move {
        let start = Instant::now();
        let handles: Vec<_> = (0..jobs).map(|_| R::spawn(async { job() })).collect();
        let sum = sum_joined::<R>(handles).await;
        sender.send((sum, start.elapsed())).expect("the caller waits");
    });
    let mut peak_threads = 0;
    let (sum, elapsed) = loop {
        let ended = receiver.recv_timeout(THREAD_COUNT_PERIOD);
        peak_threads = peak_threads.max(threads::count()?);
        if ended != Err(RecvTimeoutError::Timeout) {
            break ended.expect("the root G finishes");
        }
    };
    assert_eq!(sum, *EXPECTED * jobs);
    Ok(Metrics::default()
        .with("throughput", jobs as f64 / elapsed.as_secs_f64())
        .with("peak_threads", peak_threads as f64))
}

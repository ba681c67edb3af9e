//! Whether a G, or a timer, costs more when there are ten times as many.

use std::time::{Duration, Instant};

use super::parked::WaitState;
use crate::contender::AsyncRuntime;
use crate::measure::Metrics;

const FACTOR: u64 = 10;

const NEVER_REACHED: Duration = Duration::from_secs(600);

/// A prime, which shuffles the deadlines over a minute.
const STRIDE: u64 = 7919;
const SPAN_MILLIS: u64 = 60_000;

pub(super) async fn run<R: AsyncRuntime>(gs: u64, with_timers: bool) -> Metrics {
    // Otherwise only the larger run would pay the kernel for fresh memory.
    time_each::<R>(gs, with_timers).await;
    let few = time_each::<R>(gs.div_ceil(FACTOR), with_timers).await;
    let many = time_each::<R>(gs, with_timers).await;
    Metrics::default().with("growth", many / few).with("time_per_op", many)
}

/// The nanoseconds for each of `gs` Gs to start, wait together with the others, and end.
async fn time_each<R: AsyncRuntime>(gs: u64, with_timers: bool) -> f64 {
    let (waiting, release) = WaitState::<R>::new(gs);
    let start = Instant::now();
    for number in 0..gs {
        if with_timers {
            let limit = NEVER_REACHED + Duration::from_millis(number * STRIDE % SPAN_MILLIS);
            R::detach(
                async move { R::timeout(limit, waiting.stay()).await.expect("it is let out") },
            );
        } else {
            R::detach(waiting.stay());
        }
    }
    waiting.fill().await;
    waiting.empty(release).await;
    start.elapsed().as_nanos() as f64 / gs as f64
}

//! How evenly uneven jobs spread from the one P that spawned them.

use std::hint::black_box;
use std::time::Instant;

use super::sum_joined;
use crate::contender::Runtime;
use crate::measure::{Metrics, Stopwatch};

/// A round takes about 2 ns, so jobs run from about 10 µs to about 2 ms.
const FEWEST_ROUNDS: f64 = 5_000.0;
const MOST_ROUNDS: f64 = 1_000_000.0;

pub(super) async fn run<R: Runtime>(jobs: u64, procs: usize) -> Metrics {
    let start = Instant::now();
    let expected: u64 = (0..jobs).map(job).sum();
    let serial = start.elapsed();

    let watch = Stopwatch::start();
    let handles: Vec<_> = (0..jobs).map(|index| R::spawn(async move { job(index) })).collect();
    assert_eq!(sum_joined::<R>(handles).await, expected);
    let speedup = serial.div_duration_f64(watch.elapsed());
    watch.per_op(jobs).with("speedup", speedup).with("efficiency", speedup / procs as f64)
}

fn job(index: u64) -> u64 {
    // Lengths are spread evenly on a log scale, and the stride shuffles them.
    let position = (index * 61 % 100) as f64 / 99.0;
    let rounds = FEWEST_ROUNDS * (MOST_ROUNDS / FEWEST_ROUNDS).powf(position);
    compute(index + 1, rounds as u64)
}

/// A fixed amount of work, rather than a wait on the clock, which would go on while the thread is
/// off its CPU. Never inlined, so that the plain loop and the Gs run the same instructions.
#[inline(never)]
pub(crate) fn compute(seed: u64, rounds: u64) -> u64 {
    let mut state = black_box(seed);
    for _ in 0..rounds {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
    }
    state >> 32
}

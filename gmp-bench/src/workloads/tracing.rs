//! What gmp's trace and flight recorder cost the P that records.
//!
//! One G yields in bursts that fit the buffer, so each yield is one event and none is dropped.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use gmp_runtime::{Runtime, yield_now};

use crate::measure::Metrics;

const BURSTS: usize = 5;

/// Long enough for the writer to catch up.
const REST: Duration = Duration::from_millis(20);

pub(crate) fn run(runtime: &Runtime, yields: u64) -> Result<Metrics> {
    let untraced = median_yield(runtime, None, yields)?;
    let recorder = runtime.flight_recorder(1 << 20)?;
    let recorded = median_yield(runtime, None, yields)?;
    drop(recorder);
    let trace = runtime.trace("/dev/null")?;
    // The first lap of the buffer pays for its pages.
    median_yield(runtime, None, yields)?;
    let traced = median_yield(runtime, None, yields)?;
    let named = median_yield(runtime, Some("a name"), yields)?;
    let summary = trace.finish()?;
    ensure!(summary.dropped == 0, "the writer fell behind: {summary}");
    Ok(Metrics::default()
        .with("untraced_run", untraced)
        .with("recorded_run", recorded)
        .with("traced_run", traced)
        .with("traced_named_run", named))
}

/// The nanoseconds that a yield took in the middle one of the bursts.
fn median_yield(runtime: &Runtime, name: Option<&str>, yields: u64) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..BURSTS {
        let burst = async move {
            let start = Instant::now();
            for _ in 0..yields {
                yield_now().await;
            }
            start.elapsed()
        };
        let g = match name {
            Some(name) => runtime.named(name).spawn(burst),
            None => runtime.spawn(burst),
        };
        times.push(g.wait()?);
        thread::sleep(REST);
    }
    times.sort_unstable();
    Ok(times[BURSTS / 2].as_nanos() as f64 / yields as f64)
}

//! What one event of a trace costs the P that records it.
//!
//! A G yields in bursts that fit the buffer, so each yield is one event and none is dropped. The
//! clock is its thread's own, which leaves out the writer.

use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use gmp_runtime::prelude::Wait;
use gmp_runtime::{Preemption, Runtime, yield_now};

const YIELDS: u32 = 20_000;
const BURSTS: usize = 15;
const ROUNDS: usize = 5;

/// Long enough for the writer to catch up.
const REST: Duration = Duration::from_millis(20);

fn main() -> Result<()> {
    let rt = Runtime::builder().procs(1).preemption(Preemption::Off).build()?;
    for (kind, name) in [("unnamed", None), ("named", Some("a name"))] {
        let (mut off, mut on) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            bursts(&rt, name, &mut off)?;
            let trace = rt.trace("/dev/null")?;
            bursts(&rt, name, &mut on)?;
            let summary = trace.finish()?;
            ensure!(summary.dropped == 0, "the writer fell behind: {summary}");
        }
        let [off, on] = [off, on].map(|mut samples| {
            samples.sort_by(f64::total_cmp);
            samples[samples.len() / 2]
        });
        println!("{kind} G: {off:.1} ns a yield, {on:.1} ns traced, {:.1} ns an event", on - off);
    }
    Ok(())
}

/// Adds the nanoseconds that a yield took in each burst.
fn bursts(rt: &Runtime, name: Option<&str>, samples: &mut Vec<f64>) -> Result<()> {
    for _ in 0..BURSTS {
        let burst = async {
            let began = thread_nanos();
            for _ in 0..YIELDS {
                yield_now().await;
            }
            (thread_nanos() - began) / f64::from(YIELDS)
        };
        let g = match name {
            Some(name) => rt.named(name).spawn(burst),
            None => rt.spawn(burst),
        };
        samples.push(g.wait()?);
        thread::sleep(REST);
    }
    Ok(())
}

fn thread_nanos() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

//! A heartbeat stays steady while more Gs than there are Ps spin, or block without declaring it.
//!
//! ```sh
//! cargo run --release -p gmp-runtime --example heartbeat
//! ```

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{hint, thread};

use gmp_runtime::{JoinError, Runtime, spawn, time};

const PROCS: usize = 2;
const PERIOD: Duration = Duration::from_millis(5);
const BEATS: u32 = 100;

/// For each phase, how many Gs spin and how many block.
const PHASES: [(usize, usize); 4] = [(0, 0), (4, 0), (0, 16), (4, 16)];

fn main() -> Result<(), Box<dyn Error>> {
    let runtime = Runtime::builder().procs(PROCS).build()?;
    println!("Lateness of a heartbeat every {PERIOD:?}, on {PROCS} Ps:");
    println!("{:>8} {:>8} {:>10} {:>10}", "spinning", "blocked", "median", "worst");
    for (spinning, blocked) in PHASES {
        // Spawned, so that the heartbeat needs a P like any other G.
        let mut lateness = runtime.block_on(runtime.spawn(phase(spinning, blocked)))??;
        lateness.sort_unstable();
        let (median, worst) = (lateness[lateness.len() / 2], lateness[lateness.len() - 1]);
        println!("{spinning:>8} {blocked:>8} {median:>10.1?} {worst:>10.1?}");
    }
    Ok(())
}

async fn phase(spinning: usize, blocked: usize) -> Result<Vec<Duration>, JoinError> {
    let done = Arc::new(AtomicBool::new(false));
    // These Gs never await, so nothing in them gives the thread back.
    let hold_thread = |step: fn()| {
        let done = Arc::clone(&done);
        spawn(async move {
            while !done.load(Relaxed) {
                step();
            }
        })
    };
    let mut neighbours = Vec::new();
    neighbours.extend((0..spinning).map(|_| hold_thread(hint::spin_loop)));
    neighbours.extend((0..blocked).map(|_| hold_thread(|| thread::sleep(PERIOD * 4))));

    let lateness = heartbeat().await;
    done.store(true, Relaxed);
    for neighbour in neighbours {
        neighbour.await?;
    }
    Ok(lateness)
}

/// The deadlines are fixed in advance, so a stall makes every beat that it covers late.
async fn heartbeat() -> Vec<Duration> {
    let start = Instant::now();
    let mut lateness = Vec::new();
    for beat in 1..=BEATS {
        let deadline = start + PERIOD * beat;
        time::sleep_until(deadline).await;
        lateness.push(deadline.elapsed());
    }
    lateness
}

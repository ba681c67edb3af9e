//! A million stackful Gs wait at once, and their memory goes back afterwards.
//!
//! That takes a release build, about 5 GB and Linux 6.13 or newer. A debug build, whose frames are
//! larger, starts 20,000, which older kernels allow too. An argument sets another count.

use gmp_runtime::prelude::*;
use gmp_runtime::sync::WaitGroup;
use gmp_runtime::{JoinHandle, go_stackful, time};
use std::error::Error;
use std::time::Duration;
use std::{env, fs};

const COUNT: usize = if cfg!(debug_assertions) { 20_000 } else { 1_000_000 };

/// Resident memory and page tables, in bytes.
fn footprint() -> Result<u64, Box<dyn Error>> {
    let mut bytes = 0;
    for line in fs::read_to_string("/proc/self/status")?.lines() {
        if let Some(("VmRSS" | "VmPTE", size)) = line.split_once(':') {
            bytes += size.trim_end_matches("kB").trim().parse::<u64>()? << 10;
        }
    }
    Ok(bytes)
}

/// Counts a G as arrived when it drops, so one that could get no stack is counted too.
struct Arrival(WaitGroup);

impl Drop for Arrival {
    fn drop(&mut self) {
        self.0.done();
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let count: usize = env::args().nth(1).map_or(Ok(COUNT), |text| text.parse())?;
    let (arrived, release) = (WaitGroup::new(), WaitGroup::new());
    arrived.add(count);
    release.add(1);
    let before = footprint()?;

    let start = |_| {
        let (arrival, release) = (Arrival(arrived.clone()), release.clone());
        let work = move || {
            drop(arrival);
            release.join().wait();
        };
        // SAFETY: the closure uses no thread-local.
        unsafe { go_stackful(work) }
    };
    let gs: Vec<JoinHandle<()>> = (0..count).map(start).collect();
    arrived.join().wait();
    let used = footprint()?.saturating_sub(before);
    println!("{count} Gs wait in {} MB: {} bytes each", used >> 20, used / count.max(1) as u64);

    release.done();
    gs.into_iter().try_for_each(|g| g.wait())?;
    for second in 1..=4 {
        time::sleep(Duration::from_secs(1)).wait();
        println!("{second} s after they ended: {} MB", footprint()?.saturating_sub(before) >> 20);
    }
    Ok(())
}

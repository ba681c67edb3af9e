//! The runtime rows, written once for every Rust runtime. `go/` has Go's versions.
//!
//! Each workload checks its own result, and panics if it is wrong.

mod background;
mod echo;
mod fanout;
mod latch;
mod overload;
mod patience;
mod skynet;
mod spawn;
mod stall;
mod timers;
mod yielding;

use anyhow::{Result, bail};

use crate::measure::Outcome;
use crate::runtimes::{Drivers, Runtime};
use stall::Neighbour;

/// The row's name before the colon, and its parameter after it.
fn split(row: &str) -> (&str, &str) {
    row.split_once(':').unwrap_or((row, ""))
}

/// What a runtime has to be started with to run `row`.
pub fn drivers(row: &str) -> Drivers {
    match split(row).0 {
        "hog" | "block" | "block_declared" | "sleep_short" | "timers" | "timeout" | "idle" => {
            Drivers::Timers
        }
        "echo" => Drivers::Sockets,
        _ => Drivers::None,
    }
}

/// Runs the catalogue's `row` once, with `size` operations, on a runtime with `procs` threads.
pub fn run<R: Runtime>(runtime: &R, row: &str, procs: usize, size: u64) -> Result<Outcome> {
    let (family, parameter) = split(row);
    let ticker = |neighbour| Ok(stall::ticker(runtime, neighbour, parameter.parse()?, size));
    Ok(Outcome::Measured(match family {
        "spawn" => runtime.run_as_g(spawn::detached::<R>(size)),
        "spawn_join" => runtime.run_as_g(spawn::joined::<R>(size)),
        "spawn_join_block_on" => runtime.block_on(spawn::joined::<R>(size)),
        "spawn_remote" => spawn::remote(runtime, size),
        "chain" => runtime.run_as_g(spawn::chain::<R>(size)),
        "skynet" => runtime.run_as_g(skynet::run::<R>(size))?,
        "yield" => runtime.run_as_g(yielding::run::<R>(size)),
        "fanout" => runtime.run_as_g(fanout::run::<R>(size, procs)),
        "overload" => overload::run(runtime, size)?,
        "hog" => return ticker(Neighbour::Spins),
        "block" => return ticker(Neighbour::Sleeps),
        "block_declared" => return ticker(Neighbour::DeclaresItsSleep),
        "burst" => return Ok(stall::burst(runtime, size)),
        "sleep_short" => runtime.run_as_g(timers::short_sleeps::<R>(size)),
        "timers" => runtime.run_as_g(timers::many_sleeps::<R>(size)),
        "timeout" => runtime.run_as_g(timers::timeouts::<R>(size)),
        "echo" => runtime.run_as_g(echo::run::<R>(size))?,
        "idle" => background::idle(runtime, size)?,
        "sysmon" => return background::sysmon(runtime, procs, size),
        _ => bail!("no workload for the row `{row}`"),
    }))
}

/// Joins the Gs in order and adds up their outputs.
async fn sum_joined<R: Runtime>(handles: impl IntoIterator<Item = R::Handle<u64>>) -> u64 {
    let mut sum = 0;
    for handle in handles {
        sum += R::join(handle).await;
    }
    sum
}

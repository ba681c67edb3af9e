//! The runtime rows, written once for every Rust runtime. `go/` has Go's versions.
//!
//! Each workload checks its own result, and panics if it is wrong.

mod background;
mod channels;
mod echo;
pub(crate) mod fanout;
mod latch;
mod light_load;
mod many_stalls;
mod mutex;
mod overload;
mod parked;
mod priority;
mod scale;
#[cfg(any(feature = "gmp", feature = "shuttle"))]
pub mod schedules;
mod skynet;
mod spawn;
mod stall;
mod time_limit;
mod timers;
#[cfg(feature = "gmp")]
pub(crate) mod tracing;
mod yielding;

use anyhow::{Context, Result};

use crate::contender::{AsyncRuntime, Drivers, Runtime, Style};
use crate::measure::Outcome;
use stall::Neighbour;
pub(crate) use stall::hogs_and_blockers;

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
        "scale" | "hog_alloc" | "hog_print" | "hog_burst" | "block_flood" => Drivers::Timers,
        "light_load" if row.ends_with("ticks") => Drivers::Timers,
        "light_load" => Drivers::Sockets,
        "echo" | "http" | "http_serve" | "http_mixed" | "dropin_http" | "dropin_mixed" => {
            Drivers::Sockets
        }
        _ => Drivers::None,
    }
}

/// Runs the catalogue's `row` once, with `size` operations, on a runtime with `procs` threads.
pub fn run<R: AsyncRuntime>(runtime: &R, row: &str, procs: usize, size: u64) -> Result<Outcome> {
    let (family, parameter) = split(row);
    let ticker = |neighbour| Ok(stall::ticker(runtime, neighbour, parameter.parse()?, size));
    Ok(Outcome::Measured(match family {
        "select" => runtime.run_as_g(channels::select::<R>(size)),
        "spawn_large" => runtime.run_as_g(spawn::large::<R>(size)),
        "spawn_remote" if !parameter.is_empty() => {
            spawn::remote_threads(runtime, parameter.parse()?, size)
        }
        "overload" => overload::run(runtime, size)?,
        "hog" => return ticker(Neighbour::Spins),
        "hog_alloc" => return ticker(Neighbour::Allocates),
        "hog_print" => return stall::without_stdout(|| ticker(Neighbour::Prints))?,
        "hog_burst" => return Ok(many_stalls::hog_burst(runtime, parameter.parse()?, size)),
        "hog_cpu" => many_stalls::hog_cpu(runtime, procs, size),
        "block_short" => many_stalls::short_blocks(runtime, parameter.parse()?, size),
        "priority" => priority::run(runtime, size),
        "block_flood" => stall::flood(runtime, size),
        "light_load" if parameter == "ticks" => runtime.run_as_g(light_load::ticks::<R>(size)),
        "light_load" => light_load::requests(runtime, size)?,
        "block" => return ticker(Neighbour::Sleeps),
        "block_declared" => return ticker(Neighbour::DeclaresItsSleep),
        "burst" => return Ok(stall::burst(runtime, size)),
        "sleep_short" => runtime.run_as_g(timers::short_sleeps::<R>(size)),
        "timers" => runtime.run_as_g(timers::many_sleeps::<R>(size)),
        "timeout" => runtime.run_as_g(timers::timeouts::<R>(size)),
        "scale" => runtime.run_as_g(scale::run::<R>(size, parameter == "timers")),
        "idle" => background::idle(runtime, size)?,
        "sysmon" => return background::sysmon(runtime, procs, size),
        "schedules" => return Ok(R::explore_schedules(size)),
        "trace" => return runtime.cost_of_tracing(size),
        _ => {
            let outcome = match row.rsplit_once('_') {
                Some((row, "stackful")) => runtime.run_in(Style::Stackful, row, procs, size),
                Some((row, "closure")) => runtime.run_in(Style::Closure, row, procs, size),
                _ => run_in_any_style(runtime, row, procs, size),
            };
            return outcome?.with_context(|| format!("no workload for the row `{row}`"));
        }
    }))
}

/// [`run`] for the rows that blocking-style Gs can run too. Gives `None` for any other.
pub(crate) fn run_in_any_style<R: Runtime>(
    runtime: &R,
    row: &str,
    procs: usize,
    size: u64,
) -> Result<Option<Outcome>> {
    Ok(Some(Outcome::Measured(match row {
        "spawn" => runtime.run_as_g(spawn::detached::<R>(size)),
        "spawn_join" | "dropin_spawn" => runtime.run_as_g(spawn::joined::<R>(size)),
        "spawn_join_block_on" => runtime.block_on(spawn::joined::<R>(size)),
        "spawn_remote" => spawn::remote(runtime, size),
        "chain" => runtime.run_as_g(spawn::chain::<R>(size)),
        "skynet" => runtime.run_as_g(skynet::run::<R>(size))?,
        "yield" => runtime.run_as_g(yielding::run::<R>(size)),
        "fanout" => runtime.run_as_g(fanout::run::<R>(size, procs)),
        "echo" => runtime.run_as_g(echo::run::<R>(size))?,
        "pingpong" => runtime.run_as_g(channels::pingpong::<R>(size, 1)),
        "rendezvous" if !R::HAS_RENDEZVOUS => return Ok(Some(Outcome::Unsupported)),
        "rendezvous" => runtime.run_as_g(channels::pingpong::<R>(size, 0)),
        "mpmc" => runtime.run_as_g(channels::mpmc::<R>(size)),
        "mutex" => runtime.run_as_g(mutex::run::<R>(size)),
        "pipeline" => runtime.run_as_g(channels::pipeline::<R>(size)),
        "wake" => channels::wake(runtime, size),
        "parked" => runtime.run_as_g(parked::run::<R>(size))?,
        _ => return Ok(None),
    })))
}

/// Joins the Gs in order and adds up their outputs.
async fn sum_joined<R: Runtime>(handles: impl IntoIterator<Item = R::Handle<u64>>) -> u64 {
    let mut sum = 0;
    for handle in handles {
        sum += R::join(handle).await;
    }
    sum
}

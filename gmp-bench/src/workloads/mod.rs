//! The runtime rows, written once for every Rust runtime. `go/` has Go's versions.
//!
//! Each workload checks its own result, and panics if it is wrong.

mod fanout;
mod latch;
mod skynet;
mod spawn;
mod yielding;

use anyhow::{Result, bail};

use crate::measure::Outcome;
use crate::runtimes::Runtime;

/// Runs the catalogue's `row` once, with `size` operations, on a runtime with `procs` threads.
pub fn run<R: Runtime>(runtime: &R, row: &str, procs: usize, size: u64) -> Result<Outcome> {
    Ok(Outcome::Measured(match row {
        "spawn" => runtime.run_as_g(spawn::detached::<R>(size)),
        "spawn_join" => runtime.run_as_g(spawn::joined::<R>(size)),
        "spawn_join_block_on" => runtime.block_on(spawn::joined::<R>(size)),
        "spawn_remote" => spawn::remote(runtime, size),
        "chain" => runtime.run_as_g(spawn::chain::<R>(size)),
        "skynet" => runtime.run_as_g(skynet::run::<R>(size))?,
        "yield" => runtime.run_as_g(yielding::run::<R>(size)),
        "fanout" => runtime.run_as_g(fanout::run::<R>(size, procs)),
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

//! Deterministic runtimes: seeds, the virtual clock, and what happens when nothing can run.

#[path = "../common/mod.rs"]
mod common;

mod bugs;
mod clock;
mod endings;
mod outside;
mod seeds;
mod sockets;

use gmp_runtime::Runtime;
use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

const MS: Duration = Duration::from_millis(1);
const HOUR: Duration = Duration::from_secs(3600);

fn runtime(seed: u64) -> Runtime {
    Runtime::builder().deterministic(seed).build().unwrap()
}

/// Runs `future` with that seed, under the watchdog.
fn with_seed<F: Future>(seed: u64, future: F) -> F::Output {
    common::watched(&format!("seed {seed}"), || runtime(seed).block_on(future))
}

/// The message with which `future` fails, if it does.
fn failure(seed: u64, future: impl Future) -> Option<String> {
    let payload = panic::catch_unwind(AssertUnwindSafe(|| with_seed(seed, future))).err()?;
    let text = payload.downcast_ref::<&str>().map(|&text| text.to_owned());
    text.or_else(|| Some(*payload.downcast::<String>().unwrap()))
}

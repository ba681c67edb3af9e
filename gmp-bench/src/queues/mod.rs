//! The queue rows: one owner and at most one thief, with no scheduler around them.

#[cfg(feature = "queues")]
pub mod gmp;
#[cfg(feature = "queue-peers")]
pub mod peers;
mod workloads;

use std::process::ExitCode;

use anyhow::Result;

use crate::catalogue::Suite;
use crate::measure::Outcome;
use crate::sample;

pub use workloads::run;

/// A work-stealing queue of word-sized items, as the workloads see it.
pub trait Deque {
    /// The owner's handle.
    type Owner: Send;
    /// A thief's handle.
    type Stealer: Sync;

    /// Makes an empty queue.
    fn queue() -> (Self::Owner, Self::Stealer);

    /// Adds an item, unless the queue is full.
    fn push(owner: &mut Self::Owner, item: usize) -> bool;

    /// Takes an item from the owner's end.
    fn pop(owner: &mut Self::Owner) -> Option<usize>;

    /// Tries once to take half of the items. One is returned, and the rest join `thief`.
    fn steal_half(stealer: &Self::Stealer, thief: &mut Self::Owner) -> Option<usize>;
}

/// A queue's name, and [`run`] for that queue.
pub type Backend = (&'static str, fn(&str, u64) -> Result<Outcome>);

/// The `main` of the sample program for `backends`.
pub fn sample_main(backends: &[Backend]) -> ExitCode {
    sample::main(Suite::Queue, |request| {
        let run = request.choose_backend(backends)?;
        request.warm_up_and_run(|size| run(&request.row, size))
    })
}

//! A machine with up to 256 Ps, on one thread: another host for the scheduler in `gmp-core`.
//!
//! The scheduler, its M loop and the queues are the ones that ship. Threads, caches and the clock are simulated,
//! at the [`Costs`] and [`Prices`] given, so a [`Setup`] and a [`Script`] always give the same [`Outcome`].

// Layers: a module uses only those in the groups below its own.
pub mod cli;

#[cfg(feature = "gmp")]
mod real;

mod report;
mod run;

mod audit;
mod setup;

mod host;
mod trace;

mod queues;
mod recorder;

mod task;
mod workloads;

mod memory;
mod program;

mod engine;

mod costs;
mod prices;

pub use costs::Costs;
pub use prices::Prices;
pub use program::Script;
pub use setup::{Backend, Figures, MAX_PROCS, Outcome, Setup};
pub use trace::Trace;
pub use workloads::Workload;

//! Go's G-M-P scheduler as a Rust runtime.
//!
//! Tasks (Gs) run on threads (Ms) that hold processors (Ps). A G that blocks its thread or hogs the
//! CPU loses its P, and the other Gs go on.
//!
//! ```
//! let sum = gmp_runtime::run(async {
//!     let squares: Vec<_> = (1..=10).map(|n| gmp_runtime::spawn(async move { n * n })).collect();
//!     let mut sum = 0;
//!     for square in squares {
//!         sum += square.await.unwrap();
//!     }
//!     sum
//! });
//! assert_eq!(sum, 385);
//! ```
//!
//! The free functions use the runtime that the calling thread works for, or else a default one that
//! starts on first use. [`Runtime::builder`] makes one with other settings, and [`queues`] says how
//! to choose its run queue.
//!
//! # Features
//! None is on by default. `tokio::sync`, the `futures` combinators and `tracing` need none.
//!
//! | feature | gives |
//! |---|---|
//! | `futures-io`, `tokio-io` | that crate's `AsyncRead` and `AsyncWrite` on [sockets](net), and `Stream` on receivers, tickers and listeners |
//! | `hyper` | the `http` module: a server for axum and other tower services, and hyper's adapters |
//! | `tokio` | `Builder::enable_tokio`, for crates that need tokio's reactor, such as reqwest |
//! | `fifo-ring`, `lifo`, `chase-lev`, `global-only` | another default [run queue](queues) |

// Under loom, each suite of models builds the modules that it runs.
#![cfg(not(gmp_loom))]

cfg_if::cfg_if! { if #[cfg(gmp_drop_in)] {
// This crate depends on tokio, so the drop-in for tokio cannot depend on it. That compiles these same
// sources instead, and here they are only named, so that a program has one runtime.
pub use tokio::gmp::*;
#[cfg(feature = "hyper")]
compile_error!("gmp's tokio runs hyper and axum as they are: remove gmp-runtime's `hyper` feature");
} else {
// Layers: a module uses only those in the groups below its own.
#[cfg(feature = "tokio")]
#[doc(hidden)]
pub mod drop_in;

#[cfg(feature = "hyper")]
pub mod http;
mod runtime;

pub mod net;
pub mod prelude;
mod select;
pub mod sync;

pub mod chan;

mod ctx;
pub mod time;

mod claim;

mod spawn;
mod timer;

mod current;

mod startup;

pub mod diagnostics;

mod sched;

mod driver;
mod events;
pub mod queues;
mod stack;

mod g;
mod waiters;

mod util;

mod context;

mod sys;

pub use ctx::{CancelCause, Cancelled, Ctx, Done, Until, WithCtx};
pub use diagnostics::stats::Stats;
pub use diagnostics::trace::{Trace, TraceSummary};
pub use events::{Latency, ProcStats};
pub use g::{AbortHandle, JoinError, JoinHandle};
pub use gmp_core::Preemption;
pub use runtime::{Builder, Handle, Runtime};
pub use sched::{ShutdownReport, blocking};
pub use spawn::{
    Named, Scope, ScopedJoinHandle, block_on, go, go_stackful, named, run, scope, spawn,
    spawn_blocking, yield_now,
};

/// What [`select!`] expands to. It is not public API.
#[doc(hidden)]
pub mod __select {
    pub use crate::sched::Wait;
    pub use crate::select::{AnyFuture, Choice, NoArms, Probe, Select};
}
}}

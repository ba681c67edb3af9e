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
//! | `macros` | the attributes `#[gmp_runtime::main]` and `#[gmp_runtime::test]` |
//! | `metrics` | `Handle::publish_metrics`, for Prometheus and the like |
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
#[cfg(feature = "macros")]
pub use gmp_macros::{main, test};
#[cfg(feature = "metrics")]
compile_error!("gmp's tokio is built without gmp-runtime's `metrics` feature: publish `Handle::stats` instead");
#[cfg(feature = "hyper")]
compile_error!("gmp's tokio runs hyper and axum as they are: remove gmp-runtime's `hyper` feature");
} else {
// Layers: a module uses only those in the groups below its own.
#[cfg(feature = "tokio")]
#[doc(hidden)]
pub mod drop_in;
mod attributes;

#[cfg(feature = "hyper")]
pub mod http;
mod runtime;
pub mod process;

pub mod signal;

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
pub use diagnostics::trace::{FlightRecorder, Trace, TraceSummary};
pub use events::{Latency, LatencyBuckets, ProcStats};
pub use g::{AbortHandle, Id, JoinError, JoinHandle};
pub use gmp_core::{Preemption, Priority};
pub use runtime::{Builder, Handle, Runtime};
pub use sched::{ShutdownReport, blocking};
pub use spawn::{
    JoinSet, Named, Scope, ScopedJoinHandle, block_on, go, go_stackful, named, priority, run, scope, spawn,
    spawn_blocking, yield_now,
};

/// Runs the marked function on a runtime of its own, and drops that when the function returns.
///
/// ```
/// #[gmp_runtime::main(procs = 2)]
/// async fn main() {
///     assert_eq!(gmp_runtime::spawn(async { 6 * 7 }).await.unwrap(), 42);
///     assert_eq!(gmp_runtime::Handle::current().procs(), 2);
/// }
/// ```
///
/// The function may be a plain `fn`, for blocking style. The settings are those of the [`Builder`]:
/// `procs`, `max_threads`, `preemption`, `time_slice`, `thread_keep_alive`, `thread_name`,
/// `thread_stack_size` and `stack_size` take a value, `queue` takes a type, and `enable_tokio` takes
/// nothing.
///
#[cfg(feature = "macros")]
pub use gmp_macros::main;

/// Makes the marked function a test, with a runtime of its own. It takes the settings of [`main`].
///
/// What its Gs print appears with that test. A panic in a G that nobody joins fails it.
///
/// With `seeds = N`, it runs on a [deterministic](Builder::deterministic) runtime once for each seed
/// below `N`. A failure prints the seed, and the command that replays it. `GMP_SEED=n` in the
/// environment runs that one seed alone.
///
/// ```
/// use gmp_runtime::{chan, prelude::*};
/// use std::time::Duration;
///
/// #[gmp_runtime::test(seeds = 100)]
/// async fn a_silent_peer_times_out() {
///     let (_peer, replies) = chan::bounded::<u32>(1);
///     assert!(replies.recv().timeout(Duration::from_secs(3600)).await.is_err());
/// }
/// ```
///
#[cfg(feature = "macros")]
pub use gmp_macros::test;

/// What the attributes expand to. It is not public API.
#[doc(hidden)]
pub mod __attributes {
    pub use crate::attributes::{Test, main};
}

/// What [`select!`] expands to. It is not public API.
#[doc(hidden)]
pub mod __select {
    pub use crate::sched::Wait;
    pub use crate::select::{AnyFuture, Choice, NoArms, Probe, Select};
}
}}

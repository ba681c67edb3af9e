//! tokio's API, with the tasks of a multi-threaded runtime run by gmp.
//!
//! Whatever does not schedule is the real tokio's, and [its documentation](https://docs.rs/tokio)
//! describes the rest too. Only what differs is said here.
//!
//! A multi-threaded runtime is a gmp runtime, whose Ms also serve the sockets and timers of a real,
//! single-threaded one that has no tasks. Every other kind of runtime is the real one, wrapped so that
//! its handles have the same types.

#![forbid(unsafe_code)]

pub use real::*;

#[cfg(feature = "rt-multi-thread")]
pub mod runtime;
#[cfg(feature = "rt-multi-thread")]
pub mod task;
#[cfg(all(feature = "rt-multi-thread", feature = "test-util"))]
pub mod time;

/// gmp's own API, on the same runtime. The real tokio has no such module, so `use tokio::gmp as _;`
/// fails to compile if the patch is not in use.
#[cfg(feature = "rt-multi-thread")]
pub use gmp;
#[cfg(feature = "rt-multi-thread")]
pub use task::spawn;

//! The run queue backends, and what it takes to write one.
//!
//! [`Builder::queue`](crate::Builder::queue) names the backend of one runtime. Cargo features
//! choose the default for the others: the first that is enabled of `global-only`, `chase-lev`,
//! `lifo` and `fifo-ring`, or [`FifoRing`] if none is.
//!
//! ```
//! use gmp_runtime::{Runtime, queues};
//!
//! let rt = Runtime::builder().queue::<queues::ChaseLev>().build()?;
//! assert_eq!(rt.queue_name(), "chase-lev");
//! # std::io::Result::Ok(())
//! ```

pub use crate::g::Runnable;
pub use gmp_queues::{
    ChaseLev, Discipline, FifoRing, GlobalOnly, Lifo, Owner, RunQueue, Steal, Stealer, ThinPtr,
};

pub(crate) use gmp_queues::DefaultQueue;

//! Work-stealing run queues: the backends of the gmp scheduler, usable on their own.
//!
//! | backend | the owner takes | a thief takes | when full |
//! |---|---|---|---|
//! | [`FifoRing`] | the oldest | the oldest half, in one step | hands the item back |
//! | [`Lifo`] | the newest | the oldest half, in one step | hands the item back |
//! | [`ChaseLev`] | the newest | the oldest half, item by item | grows |
//! | [`GlobalOnly`] | nothing | nothing | is always full |
//!
//! [`Global`] is the queue that all Ps share, and [`Slot`] is a P's `runnext`. A backend's two
//! handles are named through [`RunQueue`], as in `<FifoRing as RunQueue<T>>::Owner`.
//!
//! ```
//! use gmp_queues::{FifoRing, Owner, RunQueue, Steal, Stealer};
//!
//! let (mut busy, victim) = FifoRing::queue();
//! let (mut idle, _) = FifoRing::queue();
//! for job in 1..=4 {
//!     busy.push(Box::new(job)).unwrap();
//! }
//!
//! assert_eq!(victim.steal_half(&mut idle), Steal::Taken { item: Box::new(2), count: 2 });
//! assert_eq!(idle.pop(), Some(Box::new(1)));
//! assert_eq!(busy.pop(), Some(Box::new(3)));
//! ```

// The models' files are also compiled by the test suites, and so name this crate from outside.
#[cfg(all(gmp_loom, feature = "conformance"))]
extern crate self as gmp_queues;

mod backends;
mod chase_lev;
#[cfg(feature = "conformance")]
pub mod conformance;
mod global;
mod global_only;
#[cfg(all(gmp_loom, feature = "conformance"))]
#[doc(hidden)]
pub mod models;
mod ring;
mod slot;
pub mod sync;
mod thin_ptr;

pub use gmp_core::{Discipline, GlobalQueue, NextSlot, Owner, RunQueue, Steal, Stealer};

#[cfg(gmp_loom)]
pub use chase_lev::ChaseLevWithEpoch;
pub use chase_lev::{ChaseLev, flush_deferred};
pub use global::Global;
pub use global_only::GlobalOnly;
pub use ring::{FifoRing, Lifo};
pub use slot::Slot;
pub use thin_ptr::ThinPtr;

#[cfg(feature = "global-only")]
/// The backend that the features choose.
pub type DefaultQueue = GlobalOnly;
#[cfg(all(feature = "chase-lev", not(feature = "global-only")))]
/// The backend that the features choose.
pub type DefaultQueue = ChaseLev;
#[cfg(all(feature = "lifo", not(any(feature = "global-only", feature = "chase-lev"))))]
/// The backend that the features choose.
pub type DefaultQueue = Lifo;
#[cfg(not(any(feature = "global-only", feature = "chase-lev", feature = "lifo")))]
/// The backend that the features choose.
pub type DefaultQueue = FifoRing;

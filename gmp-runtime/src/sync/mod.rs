//! Locks and counters whose waiters hold no thread.
//!
//! Each operation that waits is a plain future. Async Gs, closures, stackful Gs, plain threads and
//! other executors can share one primitive, in any mix.
//!
//! ```
//! use gmp_runtime::sync::{Mutex, WaitGroup};
//! use std::sync::Arc;
//!
//! let (total, group) = (Arc::new(Mutex::new(0)), WaitGroup::new());
//! for n in 1..=10 {
//!     let total = Arc::clone(&total);
//!     group.spawn(async move { *total.lock().await += n });
//! }
//! gmp_runtime::run(async {
//!     group.join().await;
//!     assert_eq!(*total.lock().await, 55);
//! });
//! ```
//!
//! A future that is dropped leaves the queue, and passes its turn on. One that is kept but no longer
//! polled keeps its place, and holds up those behind it for less than 100 ms.
//!
//! Locks are not poisoned: a panic releases them, as in Go with a deferred unlock.

mod acquire;
mod mutex;
mod raw;
mod rwlock;
mod semaphore;
mod wait_group;

pub use mutex::{Mutex, MutexGuard};
pub use rwlock::{RwLock, RwLockReadGuard, RwLockWriteGuard};
pub use semaphore::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};
pub use wait_group::WaitGroup;

/// Makes a guard print as the value that it guards.
macro_rules! format_as_target {
    ($guard:ident) => {
        format_as_target!($guard, Debug);
        format_as_target!($guard, Display);
    };
    ($guard:ident, $format:ident) => {
        impl<T: ?Sized + std::fmt::$format> std::fmt::$format for $guard<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                T::fmt(self, f)
            }
        }
    };
}
use format_as_target;

/// Prints a lock with its value, if that could be had without waiting.
fn format_lock(
    f: &mut std::fmt::Formatter<'_>,
    name: &str,
    guard: Option<impl std::fmt::Debug>,
) -> std::fmt::Result {
    match guard {
        Some(value) => f.debug_tuple(name).field(&value).finish(),
        None => write!(f, "{name}(<locked>)"),
    }
}

//! Channels with many senders and many receivers, as in Go.
//!
//! ```
//! use gmp_runtime::{chan, spawn};
//!
//! let (tx, rx) = chan::bounded(4);
//! spawn(async move {
//!     for n in 1..=10 {
//!         tx.send(n).await.unwrap();
//!     }
//! });
//! // Blocking style. The loop ends because the only sender is dropped.
//! assert_eq!(rx.iter().sum::<u32>(), 55);
//! ```
//!
//! Values arrive in the order in which they were sent, and waiters are served oldest first. The
//! operations are plain futures, so they work on any thread and under any executor.
//! [`select!`](crate::select) waits for the first of several.
//!
//! Only values that are `Send` can cross threads:
//!
//! ```compile_fail,E0277
//! let (tx, _rx) = gmp_runtime::chan::unbounded::<std::rc::Rc<u8>>();
//! std::thread::spawn(move || drop(tx));
//! ```
//!
//! A borrowed value cannot outlive its owner in a channel:
//!
//! ```compile_fail,E0597
//! let (tx, rx) = gmp_runtime::chan::unbounded();
//! {
//!     let short_lived = 1;
//!     tx.try_send(&short_lived).unwrap();
//! }
//! rx.try_recv().unwrap();
//! ```

#![forbid(unsafe_code)]

mod channel;
mod claim;
mod ends;
mod error;
mod futures;
mod iter;
mod limit;
mod state;
mod waiters;
#[cfg(any(feature = "futures-io", feature = "tokio-io"))]
mod watch;

pub(crate) use channel::{NotReady, Selector};
pub(crate) use claim::Claim;
pub use ends::{Receiver, Sender, bounded, unbounded};
pub use error::{SendError, TryRecvError, TrySendError};
pub(crate) use futures::Operation;
pub use futures::{RecvFuture, SendFuture};
pub use iter::{IntoIter, Iter};

// The loom models include this module's files with their own items under these two names.
use crate::g::is_own_waker;
use std::sync::atomic::AtomicU8;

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
//! Values arrive in the order in which their sends end, and waiters are served oldest first. The
//! operations are plain futures, so they work on any thread and under any executor.
//! [`select!`](crate::select) waits for the first of several.
//!
//! # Giving up
//! A value moves only in a poll that returns it or reports it sent. So an operation that is dropped
//! has done nothing, whatever wraps it. One that is kept but no longer polled holds others up for
//! less than 100 ms.
//!
//! The one exception is a send on a channel of capacity 0, whose receiver takes the value while the
//! send sleeps. gmp's `timeout`, `until` and `select!` always report that, however deep in their
//! future the send is. Other code that drops such a send, or a set of futures that holds one, may drop
//! one that has been delivered. [`Sender::send_from`] tells which it was.
//!
//! # Types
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
mod ends;
mod error;
mod futures;
mod iter;
mod limit;
mod state;
#[cfg(any(feature = "futures-io", feature = "tokio-io"))]
mod stream;

pub(crate) use channel::NotReady;
pub use ends::{Receiver, Sender, bounded, unbounded};
pub use error::{SendError, TryRecvError, TrySendError};
pub(crate) use futures::Operation;
pub use futures::{RecvFuture, SendFuture};
pub use iter::{IntoIter, Iter};

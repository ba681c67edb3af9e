//! The shipped channel, on loom's types.

#[path = "../../src/chan/channel.rs"]
mod channel;
#[path = "../../src/chan/ends.rs"]
mod ends;
#[path = "../../src/chan/error.rs"]
mod error;
#[path = "../../src/chan/futures.rs"]
mod futures;
#[path = "../../src/chan/state.rs"]
mod state;

pub use channel::NotReady;
pub use ends::{Receiver, bounded};
pub use error::TryRecvError;
pub use futures::{Operation, RecvFuture, SendFuture};

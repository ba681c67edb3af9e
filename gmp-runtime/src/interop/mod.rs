//! What other crates need of our types. The sockets' traits are in `net`, beside what they use.

#[cfg(feature = "tokio")]
mod own_tokio;
#[cfg(any(feature = "futures-io", feature = "tokio-io"))]
mod streams;
#[cfg(feature = "tokio")]
mod tokio_context;

#[cfg(feature = "tokio")]
pub(crate) use tokio_context::{Tokio, TokioChoice};

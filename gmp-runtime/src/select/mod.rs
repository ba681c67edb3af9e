//! What [`select!`](crate::select) expands to. None of this is public API.

#![forbid(unsafe_code)]

mod arms;
mod choose;
mod local;
mod macros;

pub use arms::{AnyFuture, Choice, NoArms, Probe};
pub use choose::Select;

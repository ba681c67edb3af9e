//! What [`select!`](crate::select) expands to. None of this is public API.

#![forbid(unsafe_code)]

mod arms;
mod choose;
mod macros;

pub use arms::{AnyFuture, Choice, NoArms, Probe};
pub use choose::Select;

// Named here so that the loom models can fix the order of the arms.
use crate::context::random_below;

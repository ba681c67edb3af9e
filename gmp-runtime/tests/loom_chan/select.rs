//! The shipped select, with a fixed order of arms.

#[path = "../../src/select/arms.rs"]
mod arms;
#[allow(dead_code, reason = "the models fix the order of the arms by themselves")]
#[path = "../../src/select/choose.rs"]
mod choose;
#[path = "../../src/select/macros.rs"]
mod macros;

pub use arms::{AnyFuture, Choice, NoArms, Probe};
pub use choose::Select;

/// The same order each time, since loom replays executions.
fn random_below(bound: usize) -> usize {
    bound - 1
}

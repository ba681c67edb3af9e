//! The shipped select, with a fixed order of arms.

#[path = "../../src/select/arms.rs"]
mod arms;
#[path = "../../src/select/choose.rs"]
mod choose;
#[path = "../../src/select/macros.rs"]
mod macros;

pub use arms::{AnyFuture, Choice, NoArms, Probe};
pub use choose::Select;

mod local {
    use crate::chan::Claim;
    use std::sync::Arc;

    /// Visits the arms from last to first, since loom replays executions.
    pub fn random_below(bound: usize) -> usize {
        bound - 1
    }

    pub fn new_claim() -> Arc<Claim> {
        Arc::default()
    }

    pub fn recycle(claim: Arc<Claim>) {
        assert_eq!(Arc::strong_count(&claim), 1, "a channel still refers to a finished select");
    }
}

//! The stacks of stackful Gs, and switching to them. Go: `stackalloc` and `gogo`.

mod fiber;
mod pool;

pub(crate) use fiber::{Fiber, can_switch, switch_until, watch_for_overflow};
pub(crate) use pool::{Stack, StackPool};

//! Small tools that know nothing of Gs or the scheduler.

mod debug_options;
pub(crate) mod env;
pub(crate) mod lock;
mod parker;
pub(crate) mod unwind;
mod waker_id;

pub(crate) use debug_options::DebugOptions;
pub(crate) use parker::{ParkId, Parker};
pub(crate) use waker_id::WakerId;

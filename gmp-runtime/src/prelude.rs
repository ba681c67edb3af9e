//! The traits that add methods to every future: `use gmp_runtime::prelude::*`.

pub use crate::ctx::Until;
pub use crate::sched::Wait;
pub use crate::time::Timeout;

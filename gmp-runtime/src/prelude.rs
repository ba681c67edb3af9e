//! The traits that add methods to every future: `use gmp_runtime::prelude::*`.
//!
//! ```
//! use gmp_runtime::{Ctx, prelude::*};
//! use std::time::Duration;
//!
//! let ctx = Ctx::root();
//! let output = async { 7 }.timeout(Duration::from_secs(1)).until(&ctx).wait();
//! assert_eq!(output, Ok(Ok(7)));
//! ```

pub use crate::ctx::Until;
pub use crate::sched::Wait;
pub use crate::time::Timeout;

//! Sleeps, tickers and timeouts.
//!
//! ```
//! use gmp_runtime::prelude::*;
//! use gmp_runtime::time;
//! use std::time::Duration;
//!
//! gmp_runtime::run(async {
//!     time::sleep(Duration::from_micros(100)).await;
//!     let slow = time::sleep(Duration::from_secs(60));
//!     assert!(slow.timeout(Duration::from_millis(1)).await.is_err());
//! });
//! ```
//!
//! Deadlines are kept to the nanosecond, and a timer never ends early. Every duration is valid: zero
//! has already passed, and one too long to count never does.
//!
//! A timer belongs to the runtime that is current when it first has to wait. On a plain thread or
//! under another executor that is the default runtime, and polling panics if that cannot start. A
//! timer that outlives its runtime moves to the default one.

mod sleep;
#[cfg(any(feature = "futures-io", feature = "tokio-io"))]
mod stream;
mod ticker;
mod timeout;

pub use sleep::{Sleep, sleep, sleep_until};
pub use ticker::{Ticker, ticker};
pub use timeout::{TimedOut, Timeout, WithTimeout};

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

use crate::current;
use crate::driver::Clock;
use std::time::Instant;

pub use sleep::{Sleep, sleep, sleep_until};
pub use ticker::{Ticker, ticker};
pub use timeout::{TimedOut, Timeout, WithTimeout};

/// The time on the current runtime's clock, which all its deadlines go by.
///
/// That is [`Instant::now`], except in a [deterministic](crate::Builder::deterministic) runtime. Code that
/// is to be tested on one should call this, and subtract in place of calling [`Instant::elapsed`].
///
/// ```
/// use gmp_runtime::{Runtime, time};
/// use std::time::Duration;
///
/// Runtime::builder().deterministic(0).build()?.block_on(async {
///     let (began, day) = (time::now(), Duration::from_secs(24 * 3600));
///     time::sleep(day).await;
///     assert_eq!(time::now() - began, day);
/// });
/// # std::io::Result::Ok(())
/// ```
#[inline]
pub fn now() -> Instant {
    current::clock(Clock::instant)
}

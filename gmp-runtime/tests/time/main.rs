//! Sleeps, tickers and timeouts, on every backend.

#[path = "../common/mod.rs"]
mod common;

mod sleeping;

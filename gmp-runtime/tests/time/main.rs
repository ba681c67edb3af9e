//! Sleeps, tickers and timeouts, on every backend.

#[path = "../common/mod.rs"]
mod common;

mod extremes;
mod memory;
mod ownership;
mod progress;
mod sleeping;
mod support;
mod tickers;
mod timeouts;

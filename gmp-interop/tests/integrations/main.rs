//! The features, against real clients. Every server is one that the test starts, on loopback.

#[path = "../../../gmp-runtime/tests/common/mod.rs"]
mod common;

mod allocations;
mod clients;
mod fixture;
mod hard_clients;
mod io_traits;
mod metrics;
mod progress;
mod server;
mod showcase;
mod shutdown;
mod slow_clients;
mod streams;
mod tokio_context;
mod tutorial;

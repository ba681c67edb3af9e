//! Workloads that compare gmp's backends with each other and with other runtimes.
//!
//! `catalogue.toml` lists the rows. Each `sample-*` program measures one row once and prints its
//! metrics; `cargo xtask bench-matrix` runs them in turn, and the criterion suites call the same
//! workloads.

pub mod catalogue;
pub mod measure;
pub mod queues;
pub mod runtimes;
pub mod sample;
mod threads;
pub mod workloads;

//! The scheduler's loom models on the built-in backends, which `cargo xtask loom` runs. They are kept in
//! `gmp-queues`, so that it can run them on a user's backend too.

#![cfg(gmp_loom)]

#[path = "../../../gmp-queues/src/models/harness.rs"]
mod harness;
#[path = "../../../gmp-queues/src/models/policy/mod.rs"]
mod policy;

use gmp_queues::on_backends;

/// The built-in backends promise to take half, which the scheduler does not need.
const IS_BUILT_IN: bool = true;

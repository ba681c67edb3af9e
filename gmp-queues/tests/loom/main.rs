//! Loom models, which `cargo xtask loom` runs.
//!
//! A model that belongs to one backend has a module such as `fifo_ring` in its path, which is how
//! `--backend` finds it. Under loom a ring has 4 slots and a Chase-Lev buffer starts with 2.

#![cfg(gmp_loom)]

mod global;
mod growth;
#[path = "../../src/models/harness.rs"]
mod harness;
mod limits;
#[path = "../../src/models/queue/mod.rs"]
mod queue;
mod reuse;
mod slot;

use gmp_queues::on_backends;
use queue::rig;

/// The built-in backends promise to take half, which the scheduler does not need.
const IS_BUILT_IN: bool = true;

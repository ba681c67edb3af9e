//! Loom models, which `cargo xtask loom` runs.
//!
//! A model that belongs to one backend has a module such as `fifo_ring` in its path, which is how
//! `--backend` finds it. Under loom a ring has 4 slots and a Chase-Lev buffer starts with 2.

#![cfg(gmp_loom)]

mod global;
mod growth;
#[path = "../loom_harness/mod.rs"]
mod harness;
mod limits;
mod overflow;
mod rig;
mod slot;
mod steal;

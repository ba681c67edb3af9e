//! Loom models, which `cargo xtask loom` runs.
//!
//! A model that belongs to one backend has a module such as `fifo_ring` in its path, which is how
//! `--backend` finds it. Under loom a ring has 4 slots and a Chase-Lev buffer starts with 2.

#![cfg(gmp_loom)]

mod global;
mod growth;
mod harness;
mod overflow;
mod slot;
mod steal;

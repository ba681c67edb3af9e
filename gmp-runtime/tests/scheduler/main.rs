//! Spawning, joining, ordering and shutdown, on every backend.

#[path = "../common/mod.rs"]
mod common;

mod spawning;

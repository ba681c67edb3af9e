//! Spawning, joining, ordering and shutdown, on every backend.

#[path = "../common/mod.rs"]
mod common;

mod endings;
mod memory;
mod nesting;
mod order;
mod own_backend;
mod resizing;
mod settings;
mod shutdown;
mod spawning;

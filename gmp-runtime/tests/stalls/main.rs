//! No G can stall the others, whether it blocks or spins, on every backend.

#[path = "../common/mod.rs"]
mod common;

mod blocking;
mod hogs;
mod preemption;
mod signals;
mod stress;
mod threads;

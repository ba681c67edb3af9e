//! Ids, sets of Gs, and waiting for processes and signals.

#[path = "../common/mod.rs"]
mod common;

mod ids;
mod join_set;
mod processes;
mod signals;

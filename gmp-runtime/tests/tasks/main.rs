//! Ids, sets of Gs, priorities, and waiting for processes and signals.

#[path = "../common/mod.rs"]
mod common;

mod ids;
mod join_set;
mod priorities;
mod processes;
mod signals;

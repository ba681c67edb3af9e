//! Go's G-M-P scheduling policy, written once over traits.

#![forbid(unsafe_code)]

mod queue;

pub use queue::{Discipline, GlobalQueue, NextSlot, Owner, RunQueue, Steal, Stealer};

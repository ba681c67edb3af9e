//! What the scheduler needs from whoever runs it: a G, an M, a P, their queues, and a [`Host`] that
//! names them all.

mod goroutine;
mod host;
mod machine;
mod processor;
mod queue;

pub use goroutine::{Cause, Goroutine, Origin, Priority};
pub use host::Host;
pub(crate) use machine::Batch;
pub use machine::{Machine, MachineHandle, MachineLocal};
pub use processor::{Event, ProcActivity, Processor};
pub use queue::{Discipline, GlobalQueue, NextSlot, Owner, RunQueue, Steal, Stealer};

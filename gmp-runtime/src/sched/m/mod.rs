//! The M: a thread that works for a runtime. Its loop is `gmp_core::Scheduler::run`.

mod machine;
mod record;
mod stack_copy;
mod worker;

pub(crate) use record::{MachineRecord, MachineTable};
pub(crate) use stack_copy::{NoSignal, StackCopier, StackCopy};
pub(crate) use worker::Worker;

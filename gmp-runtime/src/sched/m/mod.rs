//! The M: a thread that works for a runtime. Its loop is `gmp_core::Scheduler::run`.

mod machine;
mod record;
mod worker;

pub(crate) use record::{MachineRecord, MachineTable};
pub(crate) use worker::Worker;

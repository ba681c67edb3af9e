//! Go's G-M-P scheduler, written once over traits.
//!
//! A **G** ([`Goroutine`]) is a unit of work. An **M** ([`Machine`]) is a thread. A **P**
//! ([`Processor`]) is the permit that an M needs to run Gs, and owns a local [`RunQueue`].
//!
//! This crate decides who runs what, and when to wake whom. It makes no OS call and has no
//! `unsafe`. A [`Host`] supplies the Gs, Ms and Ps, a clock and shared memory, and then:
//!
//! - calls [`Scheduler::run`] on each of its threads, and [`Sysmon::round`] on one more;
//! - calls [`Scheduler::ready`] when a G is spawned or woken;
//! - makes a thread when [`Scheduler::needs_new_machine`] says so.
//!
//! `gmp-runtime` is one host. The loom models and the simulator are two more, so they check and
//! measure the code that ships.

#![forbid(unsafe_code)]

// Layers: a module uses only those in the groups below its own.
mod sysmon;

mod sched;

mod state;

mod traits;

mod config;
mod proc_table;
mod status;

mod primitives;
#[doc(hidden)]
pub mod tuning;

mod units;

pub use config::{Config, MAX_PROCS, Preemption};
pub use primitives::{AtomicWord, Exclusive};
pub use proc_table::ProcTable;
pub use sched::{
    Arrival, Counts, LoopState, NewMachine, Next, Scheduler, ThreadCounts, WithoutProc,
    most_gs_keeping_machines,
};
pub use state::ProcWait;
pub use status::{Status, StatusWord};
pub use sysmon::Sysmon;
pub use traits::{
    Cause, Discipline, Event, GlobalQueue, Goroutine, Host, Machine, MachineHandle, MachineLocal,
    NextSlot, Origin, Owner, Priority, ProcActivity, Processor, RunQueue, Steal, Stealer,
};
pub use units::{MachineId, NEVER, Nanos, ProcId};

//! Go's G-M-P scheduling policy, written once over traits.
//!
//! A **G** ([`Goroutine`]) is a unit of work. An **M** ([`Machine`]) is a thread. A **P**
//! ([`Processor`]) is the permit that an M needs to run Gs, and owns a local [`RunQueue`].
//!
//! This crate decides who runs what, and when to wake whom. It makes no OS call and has no
//! `unsafe`. Each method of [`Scheduler`] is a step that never blocks and returns what to do next;
//! a *host* implements the traits and carries the steps out. `gmp-runtime` is one host and the loom
//! harness is another, so the models check the code that ships.
//!
//! An M's life is this loop:
//!
//! ```text
//!             Rest::Resume(p)
//!   rest  ─────────────────────▶  find_runnable ──▶ Next::Run(g), RunTimers, PollNetwork, Pause
//!   │  ▲  ◀─────────────────────        ▲                          │
//!   ▼  │   Next::GiveUp, HandOver       └──────────────────────────┘
//!   Rest::Park
//! ```
//!
//! The enums that tell a host what to do, and [`Headcount`], are exhaustive on purpose: a host that
//! ignored a new step or count would be wrong, so it should fail to compile.
//!
//! # Reading order
//!
//! | file | what it decides | in Go |
//! |---|---|---|
//! | `host.rs`, `queue.rs` | the traits | `g`, `m`, `p`, `runq` |
//! | `scheduler.rs`, `roster.rs` | the shared state | `sched`, `pidle`, `midle` |
//! | `ready.rs` | where a runnable G goes | `ready`, `runqput` |
//! | `pick.rs` | which of a P's own Gs is next, and fairness | `schedule`, `runqget` |
//! | `search.rs`, `victims.rs` | where an M looks when its P is empty | `findRunnable`, `stealWork` |
//! | `wake.rs`, `rest.rs` | the two halves of the spinning protocol | `wakep`, `stopm` |
//! | `tenure.rs`, `handoff.rs` | how a P leaves an M, and how the M gets one back | `handoffp`, `exitsyscall` |
//! | `sysmon.rs`, `retake.rs` | when a P is taken | `sysmon`, `retake` |
//! | `allowance.rs`, `rescue.rs` | which hogs run without a P, and what if a suspended one holds a lock | |
//! | `hiring.rs` | when an M is made | `startm` |

#![forbid(unsafe_code)]

mod allowance;
mod config;
mod handoff;
mod hiring;
mod host;
mod pace;
mod pick;
mod queue;
mod ready;
mod rescue;
mod rest;
mod retake;
mod roster;
mod scheduler;
mod search;
mod sysmon;
mod tenure;
mod victims;
mod wake;

pub use config::{Config, MAX_PROCS, Preemption};
pub use handoff::Claim;
pub use hiring::{Headcount, Hiring, most_keeping_machines};
pub use host::{
    AtomicWord, Event, Goroutine, Lock, Machine, MachineId, Monitored, NEVER, Nanos, ProcId,
    Processor,
};
pub use pick::{Local, Next};
pub use queue::{Discipline, GlobalQueue, NextSlot, Owner, RunQueue, Steal, Stealer};
pub use rest::{Arrival, Rest};
pub use scheduler::{Census, Scheduler};
pub use search::Seeker;
pub use sysmon::Sysmon;
pub use tenure::{Status, Tenure};

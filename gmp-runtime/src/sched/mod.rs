//! `gmp-core`'s scheduler on OS threads.
//!
//! | file | what it holds |
//! |---|---|
//! | `shared.rs` | [`Shared`]: one running runtime, as all its threads see it |
//! | `settings.rs`, `flags.rs` | what it was built with, and the states that slow its Gs down |
//! | `host.rs`, `m/` | `gmp-core`'s traits: the host and its Ps, and the Ms and Gs |
//! | `erased.rs` | the scheduler with its backend's type hidden |
//! | `deterministic/` | the scheduler for tests, which takes the place of `gmp-core`'s |
//! | `threads/` | starting and counting threads |
//! | `outside.rs` | threads that spawn without working for the runtime |
//! | `blocking.rs`, `wait.rs`, `wait_spin.rs` | a thread that gives its P up |
//! | `preempt.rs` | a thread that is suspended by a signal |
//! | `resize.rs` | a change in the number of Ps |
//! | `idle_hint.rs` | when to look for a deadlock |
//! | `wait_clock.rs` | how long Gs have waited |
//! | `shutdown.rs`, `after_stop.rs` | the end |

mod after_stop;
mod blocking;
mod deterministic;
mod erased;
mod flags;
mod host;
mod idle_hint;
mod in_place;
mod m;
mod outside;
mod preempt;
mod resize;
mod settings;
mod shared;
mod shutdown;
#[cfg(test)]
mod tests;
mod threads;
mod wait;
mod wait_clock;
mod wait_spin;

pub use blocking::blocking;
pub(crate) use deterministic::{Deterministic, Seed, offer_proc};
pub(crate) use host::new_scheduler;
pub(crate) use idle_hint::runtimes;
pub(crate) use m::{MachineRecord, NoSignal, StackCopier, StackCopy, Worker};
pub(crate) use settings::Settings;
pub(crate) use shared::Shared;
pub use shutdown::ShutdownReport;
pub(crate) use shutdown::{Jobs, shut_down};
#[cfg(feature = "tokio")]
pub(crate) use threads::outlive_children;
pub(crate) use threads::{
    ClosureKind, MonitorThread, Sleeper, SpawnOrder, Ticket, declare_listener, idle_listeners,
    sleepers, start,
};
pub use wait::Wait;
pub(crate) use wait::{LastThread, block_on, park_until};
pub(crate) use wait_clock::WaitTime;

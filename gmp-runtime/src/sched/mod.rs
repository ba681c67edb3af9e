//! Real Ms and Ps: the host that carries out `gmp-core`'s policy on OS threads.
//!
//! Code that depends on the run queue's type is in `Core<Q>`, and is reached through the `Engine`
//! trait, so a spawn or wake costs one indirect call and an M's loop none.

mod blocking;
mod closure;
mod core;
mod current;
mod engine;
mod handle;
mod host;
mod keeper;
mod latency;
mod lull;
mod machine;
mod named;
mod onlookers;
mod parker;
mod pinned;
mod procs;
mod run_loop;
mod scope;
mod settings;
mod shutdown;
mod sleepers;
mod stackful;
mod start;
mod threads;
#[cfg(feature = "tokio")]
mod tokio_tasks;
mod tracing;
mod wait;
mod worker;

pub use blocking::blocking;
pub use closure::go;
pub use handle::Handle;
pub(crate) use keeper::start;
pub use named::{Named, named};
pub(crate) use onlookers::{MachineView, Onlooker};
pub(crate) use parker::Nap;
pub(crate) use procs::resolve_procs;
pub use scope::{Scope, ScopedJoinHandle, scope};
pub(crate) use settings::Settings;
pub(crate) use shutdown::Jobs;
pub use shutdown::ShutdownReport;
pub(crate) use sleepers::sleepers;
pub use stackful::go_stackful;
pub(crate) use start::{Current, Start, start_blocking_job};
pub(crate) use threads::outlive_children;
#[cfg(feature = "tokio")]
pub(crate) use tokio_tasks::Ownership;
pub use wait::Wait;
pub(crate) use worker::Worker;

//! tokio's `runtime`.

mod builder;
pub(crate) mod context;
mod handle;
mod local;
mod metrics;
mod owner;
mod threaded;

pub use builder::Builder;
pub use context::EnterGuard;
pub use handle::Handle;
pub use local::LocalRuntime;
pub use metrics::RuntimeMetrics;
pub use owner::Runtime;
pub use real::runtime::*;

/// The number of the worker that runs the calling task. A task that has lost its P counts as on the
/// first.
pub fn worker_index() -> Option<usize> {
    match context::is_in_g() {
        true => Some(gmp::drop_in::current_proc().unwrap_or(0)),
        false => real::runtime::worker_index(),
    }
}

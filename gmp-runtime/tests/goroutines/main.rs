//! Blocking-style Gs: closures, scopes and stackful Gs, on every backend.

#[path = "../common/mod.rs"]
mod common;

mod closures;
mod fork_join;
mod scopes;
mod stack_faults;
mod stackful;
mod streams;

use gmp_runtime::{Handle, JoinHandle};

/// `go_stackful` for the tests' closures, none of which keeps anything thread-local across a wait.
#[track_caller]
fn stackful<T: Send + 'static>(
    rt: &Handle,
    f: impl FnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    // SAFETY: as above.
    unsafe { rt.go_stackful(f) }
}

#[inline(never)]
fn this_thread() -> std::thread::ThreadId {
    std::thread::current().id()
}

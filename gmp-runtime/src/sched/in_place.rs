//! Running a closure on the thread that waits for it, so that fork-join needs no thread for each
//! parent that waits.

use super::wait::is_inside_runtime;
use super::{Shared, Wait, Worker, block_on};
use crate::context::{NoSwitchGuard, ThreadContext, budget};
use crate::g::{self, JoinError, JoinHandle};
use gmp_core::Preemption;
use gmp_core::tuning::IN_PLACE_STACK;
use std::any::Any;
use std::future::poll_fn;
use std::sync::Arc;
use std::thread;

impl<T> JoinHandle<T> {
    /// Waits for the G's output, as [`Wait::wait`] does for any future.
    ///
    /// If the G is a [`go`](crate::go) closure that has not started, and the caller is a G of the
    /// same runtime, the closure is called on the caller's thread. So fork-join holds few threads.
    /// The closure then shares the caller's thread-locals. If one is borrowed, or the caller is inside
    /// another executor's `block_on`, write `Wait::wait(handle)`, which always uses another thread.
    ///
    /// ```
    /// fn fib(n: u64) -> u64 {
    ///     if n < 2 {
    ///         return n;
    ///     }
    ///     let (a, b) = (gmp_runtime::go(move || fib(n - 1)), gmp_runtime::go(move || fib(n - 2)));
    ///     a.wait().unwrap() + b.wait().unwrap()
    /// }
    /// assert_eq!(fib(20), 6765);
    /// ```
    ///
    /// # Errors
    /// If the G panicked or was cancelled.
    ///
    /// # Panics
    /// As [`Wait::wait`] does.
    #[inline]
    pub fn wait(mut self) -> Result<T, JoinError> {
        let output = {
            let _no_switch = NoSwitchGuard::new();
            Worker::with_current(|worker| self.run_on(worker?))
        };
        output.unwrap_or_else(|| match self.deterministic_runtime() {
            // Its Gs run only while some thread is inside `block_on`.
            Some(runtime) => block_on(&runtime, &mut Some(self)),
            None => Wait::wait(self),
        })
    }

    fn deterministic_runtime(&self) -> Option<Arc<Shared>> {
        let runtime = (self.runtime() as &dyn Any).downcast_ref::<Shared>()?;
        Some(runtime.deterministic()?.runtime())
    }

    /// `None` if the G is to be waited for.
    fn run_on(&mut self, worker: &Worker<'_>) -> Option<Result<T, JoinError>> {
        let shared = worker.shared();
        // A name shows in dumps and traces only if the closure runs as itself, which is worth a thread.
        if self.label().is_named() && shared.threads.waiting() < shared.procs() {
            return None;
        }
        // In place, it would run and spawn with the caller's priority.
        let own = || g::running_here().and_then(|(_, label)| label.priority()).unwrap_or_default();
        if shared.flags.has_priorities() && self.label().priority().unwrap_or_default() != own() {
            return None;
        }
        while self.is_unstarted_closure(&shared.gs) && can_run_closure(worker) {
            if shared.settings.config.preemption == Preemption::Off {
                // Nothing else would make a loop of these give way.
                poll_fn(|cx| budget::spend(cx)).wait();
            }
            if let Some(output) = self.try_run_in_place() {
                return Some(output);
            }
            // Another M is polling it, and may queue it for want of a thread. A joiner that slept now
            // might sleep for ever, so it waits to see which.
            super::blocking(thread::yield_now);
        }
        None
    }
}

/// Whether the thread has the stack for a closure, and is in no state of the runtime's that would
/// affect it, such as inside `blocking` or a timeout.
fn can_run_closure(worker: &Worker<'_>) -> bool {
    worker.stack_used().is_some_and(|used| used < IN_PLACE_STACK)
        && worker.local().wants_proc()
        && !worker.record().is_guest()
        && !worker.shared().flags.is_closing()
        && !thread::panicking()
        && ThreadContext::with(|it| {
            !is_inside_runtime(it) && it.innermost_wrapper.as_ptr().is_null()
        })
}

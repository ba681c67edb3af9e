//! Seeing inside a runtime: dumps, and reports of stalls and deadlocks.
//!
//! [`Handle::dump`] and [`Handle::stats`] answer on demand, and
//! [`Builder::on_stall`](crate::Builder::on_stall) names the Gs that block or hog. `GMP_DEBUG` turns
//! reports on with no change to the program:
//!
//! | setting | effect |
//! |---|---|
//! | `schedtrace=1000` | prints a line of scheduler state every 1,000 ms |
//! | `stalls=100` | prints each G that blocks or hogs for 100 ms |
//! | `deadlock=0` | turns the deadlock report off |
//! | `tracesize=1000` | lets a [trace](Handle::trace) grow to 1,000 MB |
//! | `trustseccomp=1` | makes optional system calls even under a seccomp filter |

mod deadlock;
mod dump;
mod options;
mod schedtrace;
mod stall;
mod stall_watch;
mod text;
pub(crate) mod trace;

pub use crate::g::{GKind, WaitReason};
pub(crate) use deadlock::DeadlockWatch;
pub use dump::{Caller, Dump, GState, Group};
pub(crate) use stall::StallHook;
pub use stall::{Stall, StallKind};

use crate::{Handle, sys};
use options::Options;
use std::io;
use std::sync::Arc;

/// Whether the environment leaves the deadlock report on.
pub(crate) fn deadlock_report_by_default() -> bool {
    Options::of_process().deadlock
}

/// Whether the seccomp filter kills for none of the optional calls, if the environment says.
pub(crate) fn trusts_seccomp() -> Option<bool> {
    Options::of_process().trust_seccomp
}

/// Starts the threads that a new runtime's settings and the environment ask for.
pub(crate) fn start(runtime: &Handle) -> io::Result<()> {
    let options = Options::of_process();
    let print = |stall: &Stall| sys::print_to_stderr(&format!("gmp: {stall}\n"));
    let printing = options.stalls.map(|threshold| StallHook { threshold, call: Arc::new(print) });
    for hook in runtime.engine().shared().settings.on_stall.clone().into_iter().chain(printing) {
        runtime.start_onlooker("gmp-stalls", move |onlooker| stall_watch::run(onlooker, &hook))?;
    }
    options.schedtrace.map_or(Ok(()), |period| {
        runtime.start_onlooker("gmp-schedtrace", move |onlooker| schedtrace::run(onlooker, period))
    })
}

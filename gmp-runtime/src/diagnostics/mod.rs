//! Seeing inside a runtime: dumps, and reports of stalls and deadlocks.
//!
//! [`Handle::dump`](crate::Handle::dump) and [`Handle::stats`](crate::Handle::stats) answer on demand, and
//! [`Builder::on_stall`](crate::Builder::on_stall) names the Gs that block or hog. `GMP_DEBUG` turns
//! reports on with no change to the program:
//!
//! | setting | effect |
//! |---|---|
//! | `schedtrace=1000` | prints a line of scheduler state every 1,000 ms |
//! | `stalls=100` | prints each G that blocks or hogs for 100 ms, with its stack |
//! | `dump=QUIT` | prints the dump, with stacks, on each SIGQUIT |
//! | `deadlock=0` | turns the deadlock report off |
//! | `tracesize=1000` | lets a [trace](crate::Handle::trace) grow to 1,000 MB |
//! | `trustseccomp=1` | makes optional system calls even under a seccomp filter |

mod deadlock;
mod dump;
#[cfg(feature = "metrics")]
pub(crate) mod metrics;
mod schedtrace;
mod signal_dump;
mod stacks;
mod stall;
mod stall_watch;
pub(crate) mod stats;
mod text;
pub(crate) mod trace;

pub use crate::g::{GKind, WaitReason};
pub use deadlock::{Awaited, Stuck, Waiter};
pub(crate) use deadlock::{DeadlockWatch, Hold, Holder};
pub use dump::{Caller, Dump, GState, Group, OnThread};
pub(crate) use dump::{dump, full_dump};
pub use stacks::{Frame, Stack};
pub(crate) use stall::StallHook;
pub use stall::{Stall, StallKind};
pub(crate) use stats::stats;

use crate::sched::{MonitorThread, Shared};
use crate::sys;
use crate::util::DebugOptions;
use std::io;
use std::sync::Arc;

/// Starts the threads that a new runtime's settings and the environment ask for.
pub(crate) fn start(runtime: &Arc<Shared>, on_stall: Option<StallHook>) -> io::Result<()> {
    let options = DebugOptions::of_process();
    let print = |stall: &Stall| sys::print_to_stderr(&format!("gmp: {stall:#}\n"));
    let printing = options.stalls.map(|threshold| StallHook { threshold, call: Arc::new(print) });
    for hook in on_stall.into_iter().chain(printing) {
        MonitorThread::start(runtime, "gmp-stalls", move |it| {
            stall_watch::run(it, &hook, || true)
        })?;
    }
    if let Some(period) = options.schedtrace {
        MonitorThread::start(runtime, "gmp-schedtrace", move |it| schedtrace::run(it, period))?;
    }
    options.dump_signal.into_iter().for_each(signal_dump::start);
    trace::start_from_environment(runtime);
    Ok(())
}

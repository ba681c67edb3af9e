//! Starting a runtime: the scheduler, and the diagnostics that every runtime has.

use crate::diagnostics::{self, DeadlockWatch, StallHook};
use crate::sched::{self, Settings, Shared};
use crate::sys;
use crate::util::{DebugOptions, env};
use gmp_core::MAX_PROCS;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

const VARIABLE: &str = "GMP_MAXPROCS";

pub(crate) fn start(
    procs: usize,
    settings: Settings,
    on_stall: Option<StallHook>,
) -> io::Result<Arc<Shared>> {
    // The clock's first reading takes a lock, which a signal handler must not find held.
    sys::now();
    // So does the first flush. Left to an M, it could be held at a fork, and so for ever in the child.
    gmp_queues::flush_deferred();
    sys::assess_seccomp(DebugOptions::of_process().trust_seccomp);
    let mut deadlock = DeadlockWatch::new();
    let when_idle = move |runtime: &Arc<Shared>| deadlock.look_if_due(runtime);
    sched::start(procs, settings, when_idle, |runtime| diagnostics::start(runtime, on_stall))
}

/// The builder's number if it has one, else the environment's, else the CPUs that we may use. In that
/// last case, it changes `settings` so that the runtime follows them.
pub(crate) fn resolve_procs(chosen: Option<usize>, settings: &mut Settings) -> io::Result<usize> {
    match (chosen, env::setting(VARIABLE)) {
        (Some(count), _) => check_procs(Some(count), format_args!("procs({count})")),
        (None, Some(text)) => {
            let count = text.to_str().and_then(|text| text.parse().ok());
            check_procs(count, format_args!("{VARIABLE}={text:?}"))
        }
        (None, None) => {
            let limits = settings.cpu_limits.insert(sys::CpuLimits::find(Path::new("/")));
            Ok(limits.usable().clamp(1, MAX_PROCS))
        }
    }
}

pub(crate) fn check_procs(count: Option<usize>, source: fmt::Arguments<'_>) -> io::Result<usize> {
    count.filter(|count| (1..=MAX_PROCS).contains(count)).ok_or_else(|| {
        let message = format!("{source} is not a whole number from 1 to {MAX_PROCS}");
        io::Error::new(io::ErrorKind::InvalidInput, message)
    })
}

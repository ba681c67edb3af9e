//! A line of scheduler state at intervals. Go: `schedtrace`.

use crate::sched::Onlooker;
use crate::{ProcStats, Stats, sys};
use std::time::Duration;

pub(super) fn run(onlooker: &Onlooker, period: Duration) {
    let _harmless = onlooker.runtime.engine().shared().threads.declare_harmless();
    let (began, period) = (sys::now(), sys::to_nanos(period));
    loop {
        let elapsed = sys::now() - began;
        sys::print_to_stderr(&line(elapsed / 1_000_000, &onlooker.runtime.stats()));
        // Lines that fall due while standard error blocks are skipped.
        let next = ((sys::now() - began) / period + 1).saturating_mul(period);
        if !onlooker.sleep_until(began.saturating_add(next)) {
            return;
        }
    }
}

fn line(millis: u64, stats: &Stats) -> String {
    let each = |figure: fn(&ProcStats) -> u64| -> String {
        stats.procs.iter().map(|proc| format!("{} ", figure(proc))).collect()
    };
    format!(
        "SCHED {millis}ms: procs={} idleprocs={} threads={} spinningthreads={} idlethreads={} \
         suspendedthreads={} runqueue={} [ {}] schedticks=[ {}]\n",
        stats.procs.len(),
        stats.idle_procs,
        stats.threads,
        stats.spinning_threads,
        stats.idle_threads,
        stats.suspended_threads,
        stats.global_queue,
        each(|proc| proc.queued as u64),
        each(|proc| proc.runs),
    )
}

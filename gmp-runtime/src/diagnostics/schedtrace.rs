//! A line of scheduler state at intervals. Go: `schedtrace`.

use super::stats::{Stats, stats};
use crate::events::ProcStats;
use crate::sched::MonitorThread;
use crate::sys;
use std::time::Duration;

pub(super) fn run(monitor: &MonitorThread, period: Duration) {
    let _passive = monitor.runtime.threads.declare_passive();
    let (began, period) = (sys::now(), sys::to_nanos(period));
    loop {
        let elapsed = sys::now() - began;
        sys::print_to_stderr(&line(elapsed / 1_000_000, &stats(&monitor.runtime)));
        // Lines that fall due while standard error blocks are skipped.
        let next = ((sys::now() - began) / period + 1).saturating_mul(period);
        if !monitor.sleep_until(began.saturating_add(next)) {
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

//! Publishing a runtime's stats through the `metrics` crate. The names follow Prometheus's rules.

use super::stats::{Stats, stats};
use crate::events::{LatencyBuckets, ProcStats};
use crate::sched::{MonitorThread, Shared};
use crate::sys;
use crate::util::unwind;
use gmp_core::tuning::PUBLISHED_LATENCY_POINTS;
use metrics::{
    Label, counter, describe_counter, describe_gauge, describe_histogram, gauge, histogram,
};
use std::io;
use std::sync::Arc;
use std::time::Duration;

/// A name, its help text, and how to read it.
type Series<T> = (&'static str, &'static str, fn(&T) -> u64);

const GAUGES: [Series<Stats>; 9] = [
    ("gmp_live_gs", "Gs that have not ended", |it| it.live_gs as u64),
    ("gmp_queued_gs", "Gs that wait for a P", |it| (it.global_queue + it.total().queued) as u64),
    ("gmp_procs", "Gs that can run at once", |it| it.procs.len() as u64),
    ("gmp_idle_procs", "Ps that no thread holds", |it| it.idle_procs as u64),
    ("gmp_threads", "Threads that run Gs", |it| it.threads as u64),
    ("gmp_idle_threads", "Threads with nothing to do", |it| it.idle_threads as u64),
    ("gmp_blocked_threads", "Threads asleep in a G", |it| it.blocked_threads as u64),
    ("gmp_detached_threads", "Threads that compute without a P", |it| it.detached_threads as u64),
    ("gmp_suspended_threads", "Threads parked in a preempted G", |it| it.suspended_threads as u64),
];

const PROC_COUNTERS: [Series<ProcStats>; 4] = [
    ("gmp_runs_total", "Times that the P picked a G", |it| it.runs),
    ("gmp_steals_total", "Times that it took Gs from another", |it| it.steals),
    ("gmp_handoffs_total", "Times that it left a blocked thread", |it| it.handoffs),
    ("gmp_preemptions_total", "Times that it left a hog", |it| it.preemptions),
];

const SPAWNED: &str = "gmp_spawned_gs_total";
/// It is a gauge because that crate's counters are whole numbers.
const BUSY: &str = "gmp_proc_busy_seconds";
const LATENCY: &str = "gmp_scheduling_latency_seconds";

pub(crate) fn start(runtime: &Arc<Shared>, name: Arc<str>, period: Duration) -> io::Result<()> {
    if period < Duration::from_millis(1) {
        let problem = format!("publish_metrics(.., {period:?}) has a period under a millisecond");
        return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
    }
    let (label, mut earlier) = (Label::new("runtime", name), stats(runtime));
    MonitorThread::start(runtime, "gmp-metrics", move |monitor| {
        let _passive = monitor.runtime.threads.declare_passive();
        loop {
            let mut now = stats(&monitor.runtime);
            // A reading that races with a park is a little high. Prometheus takes any fall for a restart.
            (now.procs.iter_mut().chain(&mut now.removed_procs))
                .zip(earlier.procs.iter().chain(&earlier.removed_procs))
                .for_each(|(it, old)| it.busy = it.busy.max(old.busy));
            unwind::contain(|| publish(&now, &earlier, &label));
            earlier = now;
            if !monitor.sleep_until(sys::now().saturating_add(sys::to_nanos(period))) {
                return;
            }
        }
    })
}

/// It describes each series every time, since the program may install its recorder later.
fn publish(now: &Stats, earlier: &Stats, runtime: &Label) {
    let labels = || vec![runtime.clone()];
    for (name, help, read) in GAUGES {
        describe_gauge!(name, help);
        gauge!(name, labels()).set(read(now) as f64);
    }
    describe_counter!(SPAWNED, "Gs that have been spawned");
    counter!(SPAWNED, labels()).absolute(now.spawned_gs);

    describe_gauge!(BUSY, "The time for which the P has been held, which only grows");
    PROC_COUNTERS.iter().for_each(|&(name, help, _)| describe_counter!(name, help));
    for (number, proc) in now.procs.iter().chain(&now.removed_procs).enumerate() {
        let labels = || vec![runtime.clone(), Label::new("proc", number.to_string())];
        gauge!(BUSY, labels()).set(proc.busy);
        PROC_COUNTERS
            .iter()
            .for_each(|&(name, _, read)| counter!(name, labels()).absolute(read(proc)));
    }

    describe_histogram!(
        LATENCY,
        "Samples of the time from a G's spawn, wake or yield until it runs"
    );
    let (histogram, samples) =
        (histogram!(LATENCY, labels()), now.latency.samples - earlier.latency.samples);
    points(&now.latency_buckets.since(&earlier.latency_buckets), samples)
        .for_each(|wait| histogram.record(wait));
}

/// As many waits as there were `samples`, spread as those of `window` are. A recorder would take too long
/// over a point for each wait.
fn points(window: &LatencyBuckets, samples: u64) -> impl Iterator<Item = Duration> {
    let count = if window.count() == 0 { 0 } else { samples.min(PUBLISHED_LATENCY_POINTS) };
    (0..count).map(move |point| window.quantile((point as f64 + 0.5) / count as f64))
}

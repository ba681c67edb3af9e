//! A snapshot of a runtime's counters.

use super::GState;
use super::dump::state_on;
use crate::events::{Latency, LatencyBuckets, ProcStats};
use crate::sched::Shared;
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;

/// What a runtime is doing and has done. The figures are read one by one as it runs. See
/// [`Handle::stats`](crate::Handle::stats).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stats {
    /// The run queue backend.
    pub queue_name: &'static str,
    /// Gs that have not ended. Counting them takes some milliseconds for each million.
    pub live_gs: usize,
    /// Gs that have been spawned since the runtime started.
    pub spawned_gs: u64,
    /// Ps that no thread holds.
    pub idle_procs: usize,
    /// Threads that run Gs, in any state. Sysmon and the thread spawner are not counted.
    pub threads: usize,
    /// Those that are looking for work.
    pub spinning_threads: usize,
    /// Those that are parked with nothing to do.
    pub idle_threads: usize,
    /// Those that are parked in the middle of a preempted G.
    pub suspended_threads: usize,
    /// Those that sleep in the middle of a G: in a call that blocks, or in a `.wait()`.
    pub blocked_threads: usize,
    /// Those that compute without a P, having lost it.
    pub detached_threads: usize,
    /// Ready Gs that belong to no P: those in the global queue, High and Low ones, and likely hogs.
    pub global_queue: usize,
    /// The counters of each P.
    pub procs: Vec<ProcStats>,
    /// Those of the Ps that have been removed, so that no total falls.
    pub(super) removed_procs: Vec<ProcStats>,
    /// How long Gs have waited for their turn.
    pub latency: Latency,
    /// The same as buckets, from which the figures of any window can be worked out.
    pub latency_buckets: LatencyBuckets,
}

pub(crate) fn stats(runtime: &Shared) -> Stats {
    runtime.flags.begin_sampling();
    let counts = runtime.counts();
    let (latency, latency_buckets) = runtime.events.latencies.read();
    let (mut live_gs, mut blocked_threads, mut detached_threads) = (0, 0, 0);
    runtime.gs.scan(|batch| live_gs += batch.len());
    let mut spawned_gs = runtime.outside.spawned();
    for machine in runtime.threads.machines.iter() {
        spawned_gs += machine.spawned.load(Relaxed);
        match machine.activity.snapshot().g.map(|_| state_on(machine)) {
            Some(GState::Blocked | GState::Blocking | GState::WaitingOnThread) => {
                blocked_threads += 1
            }
            // The Ms of a deterministic runtime note no P.
            Some(GState::Running) if runtime.deterministic().is_none() => {
                detached_threads += usize::from(machine.status.get().proc().is_none());
            }
            _ => {}
        }
    }
    let count = runtime.procs();
    let mut procs: Vec<_> = (0..runtime.made_procs()).map(|it| runtime.proc_stats(it)).collect();
    Stats {
        live_gs,
        spawned_gs,
        blocked_threads,
        detached_threads,
        latency,
        latency_buckets,
        queue_name: runtime.queue_name(),
        idle_procs: counts.idle_procs,
        threads: runtime.threads.alive(),
        spinning_threads: counts.spinning,
        idle_threads: counts.idle_machines,
        suspended_threads: counts.suspended,
        global_queue: counts.global_queue,
        removed_procs: procs.split_off(count.min(procs.len())),
        procs,
    }
}

impl Stats {
    /// The sum of all Ps' counters, with those of the Ps that have been removed.
    pub fn total(&self) -> ProcStats {
        self.procs.iter().chain(&self.removed_procs).fold(ProcStats::default(), |sum, proc| {
            ProcStats {
                busy: sum.busy + proc.busy,
                is_busy: sum.is_busy || proc.is_busy,
                queued: sum.queued + proc.queued,
                runs: sum.runs + proc.runs,
                steals: sum.steals + proc.steals,
                stolen: sum.stolen + proc.stolen,
                overflows: sum.overflows + proc.overflows,
                parks: sum.parks + proc.parks,
                handoffs: sum.handoffs + proc.handoffs,
                preemptions: sum.preemptions + proc.preemptions,
            }
        })
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} procs ({} idle), ", self.queue_name, self.procs.len(), self.idle_procs)?;
        write!(f, "{} threads ({} spinning, ", self.threads, self.spinning_threads)?;
        write!(f, "{} idle, {} suspended), ", self.idle_threads, self.suspended_threads)?;
        write!(f, "{} in the global queue", self.global_queue)?;
        for (id, proc) in self.procs.iter().enumerate() {
            write!(f, "\nP{id}: {} queued, {} runs, ", proc.queued, proc.runs)?;
            write!(f, "{} steals of {} Gs, ", proc.steals, proc.stolen)?;
            write!(f, "{} overflows, {} parks, ", proc.overflows, proc.parks)?;
            write!(f, "{} hand-offs, {} preemptions", proc.handoffs, proc.preemptions)?;
        }
        write!(f, "\n{} live Gs of {} spawned; ", self.live_gs, self.spawned_gs)?;
        write!(f, "{} threads blocked, {} detached", self.blocked_threads, self.detached_threads)?;
        write!(f, "\nscheduling latency: {}", self.latency)
    }
}

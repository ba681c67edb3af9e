//! A snapshot of a runtime's counters.

use crate::events::{Latency, ProcStats};
use crate::sched::Shared;
use std::fmt;

/// What a runtime is doing and has done. The figures are read one by one as it runs. See
/// [`Handle::stats`](crate::Handle::stats).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stats {
    /// The run queue backend.
    pub queue_name: &'static str,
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
    /// Gs in the global queue.
    pub global_queue: usize,
    /// The counters of each P.
    pub procs: Vec<ProcStats>,
    /// How long Gs have waited for their turn.
    pub latency: Latency,
}

pub(crate) fn stats(runtime: &Shared) -> Stats {
    runtime.flags.begin_sampling();
    let counts = runtime.counts();
    Stats {
        queue_name: runtime.queue_name(),
        idle_procs: counts.idle_procs,
        threads: runtime.threads.alive(),
        spinning_threads: counts.spinning,
        idle_threads: counts.idle_machines,
        suspended_threads: counts.suspended,
        global_queue: counts.global_queue,
        procs: (0..runtime.procs()).map(|proc| runtime.proc_stats(proc)).collect(),
        latency: runtime.events.latencies.read(),
    }
}

impl Stats {
    /// The sum of all Ps' counters.
    pub fn total(&self) -> ProcStats {
        self.procs.iter().fold(ProcStats::default(), |sum, proc| ProcStats {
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
        write!(f, "\nscheduling latency: {}", self.latency)
    }
}

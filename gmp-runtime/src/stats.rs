//! A snapshot of a runtime's counters.

use crate::Handle;
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// What a runtime is doing and has done. The figures are read one by one as it runs. See
/// [`Handle::stats`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stats {
    /// The run queue backend.
    pub queue_name: &'static str,
    /// Ps that no thread holds.
    pub idle_procs: usize,
    /// Threads that run Gs, in any state. Sysmon and the keeper thread are not counted.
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

/// The time from a G's spawn, wake or yield until it runs. Sampling starts at the first call of
/// [`Handle::stats`], so a program that never asks pays nothing.
///
/// The figures are estimated from samples, and rounded up by at most an eighth. With no samples they
/// are zero.
///
/// ```
/// let rt = gmp_runtime::Runtime::new()?;
/// rt.stats(); // starts the sampling
/// rt.block_on(rt.spawn(gmp_runtime::yield_now())).unwrap();
/// let latency = rt.stats().latency;
/// assert!(latency.p50 <= latency.p99 && latency.p99 <= latency.max);
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Latency {
    /// How many waits were timed.
    pub samples: u64,
    /// The median.
    pub p50: Duration,
    /// What nine in ten stayed within.
    pub p90: Duration,
    /// What 99 in 100 stayed within.
    pub p99: Duration,
    /// The longest that was timed.
    pub max: Duration,
}

/// One P's counters, since the runtime started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProcStats {
    /// Gs that wait on it now, `runnext` included.
    pub queued: usize,
    /// Times that it picked a G to run.
    pub runs: u64,
    /// Times that it took Gs from another P.
    pub steals: u64,
    /// Gs that it took that way.
    pub stolen: u64,
    /// Times that half of its full queue went to the global queue.
    pub overflows: u64,
    /// Times that it found no work and went idle.
    pub parks: u64,
    /// Times that it left a thread that was blocked, or about to block.
    pub handoffs: u64,
    /// Times that it left a thread whose G had outrun its time slice.
    pub preemptions: u64,
}

impl Handle {
    /// Reads the runtime's counters.
    ///
    /// ```
    /// let rt = gmp_runtime::Runtime::builder().procs(2).build()?;
    /// rt.block_on(rt.spawn(async {})).unwrap();
    /// let stats = rt.stats();
    /// assert_eq!(stats.procs.len(), 2);
    /// assert!(stats.total().runs > 0);
    /// println!("{stats}");
    /// # std::io::Result::Ok(())
    /// ```
    pub fn stats(&self) -> Stats {
        let engine = self.engine();
        let census = engine.census();
        let procs = (0..self.procs()).map(|proc| {
            let (queued, counters) = engine.proc_counters(proc);
            ProcStats {
                queued,
                runs: counters.runs.load(Relaxed),
                steals: counters.steals.load(Relaxed),
                stolen: counters.stolen.load(Relaxed),
                overflows: counters.overflows.load(Relaxed),
                parks: counters.parks.load(Relaxed),
                handoffs: counters.handoffs.load(Relaxed),
                preemptions: counters.preemptions.load(Relaxed),
            }
        });
        engine.shared().begin_sampling();
        let latencies = &engine.shared().latencies;
        let [p50, p90, p99, max] =
            latencies.percentiles([50, 90, 99, 100]).map(Duration::from_nanos);
        Stats {
            latency: Latency { samples: latencies.samples(), p50, p90, p99, max },
            queue_name: self.queue_name(),
            idle_procs: census.idle_procs,
            threads: engine.shared().threads.alive(),
            spinning_threads: census.spinning,
            idle_threads: census.idle_machines,
            suspended_threads: census.suspended,
            global_queue: census.global_queue,
            procs: procs.collect(),
        }
    }
}

impl Stats {
    /// The sum of all Ps' counters.
    pub fn total(&self) -> ProcStats {
        self.procs.iter().fold(ProcStats::default(), |sum, proc| ProcStats {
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

impl fmt::Display for Latency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { samples, p50, p90, p99, max } = self;
        write!(f, "p50 {p50:.1?}, p90 {p90:.1?}, p99 {p99:.1?}, max {max:.1?} ({samples} samples)")
    }
}

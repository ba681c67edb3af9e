//! Clocks, and what a workload reports.

use std::time::{Duration, Instant};
use std::{fmt, fs};

/// The result of one sample. `Display` gives the lines that `bench-matrix` reads.
#[derive(Debug)]
#[non_exhaustive]
pub enum Outcome {
    /// The workload ran, and its result was right.
    Measured(Metrics),
    /// The runtime never ran the G under observation.
    Starved,
    /// The runtime has no way to express the workload.
    Unsupported,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Measured(Metrics(values)) => {
                values.iter().try_for_each(|(name, value)| writeln!(f, "{name} {value:.4}"))
            }
            Self::Starved => writeln!(f, "starved"),
            Self::Unsupported => writeln!(f, "unsupported"),
        }
    }
}

/// Named figures, in the units that the catalogue gives them.
#[derive(Debug, Default)]
pub struct Metrics(Vec<(&'static str, f64)>);

impl Metrics {
    /// Adds a figure.
    #[must_use]
    pub fn with(mut self, name: &'static str, value: f64) -> Self {
        self.0.push((name, value));
        self
    }

    /// Adds the wall-clock time that each of `ops` operations took.
    #[must_use]
    pub fn with_time_per_op(self, elapsed: Duration, ops: u64) -> Self {
        self.with("time_per_op", nanos_each(elapsed, ops))
    }

    /// The figure with this name.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.0.iter().find(|(known, _)| *known == name).map(|&(_, value)| value)
    }
}

/// Measures wall-clock time and the whole process's CPU time.
pub(crate) struct Stopwatch {
    cpu: Duration,
    wall: Instant,
}

impl Stopwatch {
    pub(crate) fn start() -> Self {
        Self { cpu: process_cpu_time(), wall: Instant::now() }
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.wall.elapsed()
    }

    /// Both times, divided among `ops` operations.
    pub(crate) fn per_op(&self, ops: u64) -> Metrics {
        Metrics::default()
            .with_time_per_op(self.elapsed(), ops)
            .with("cpu_per_op", nanos_each(process_cpu_time() - self.cpu, ops))
    }
}

fn nanos_each(total: Duration, ops: u64) -> f64 {
    total.as_nanos() as f64 / ops as f64
}

fn process_cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid `timespec` for the call to write.
    let status = unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    assert_eq!(status, 0, "the process has a CPU clock");
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// The most bytes that this process has had resident. `getrusage` would not do: its figure
/// survives `exec`, so it can be the parent's.
pub(crate) fn peak_memory() -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kibibytes: f64 = line.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes * 1024.0)
}

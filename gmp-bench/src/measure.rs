//! Clocks, and what a workload reports.

use std::time::{Duration, Instant};
use std::{fmt, fs};

use anyhow::{Context, Result};

use crate::threads::status_field;

/// The result of one sample. `Display` gives the lines that `bench-matrix` reads.
#[derive(Debug)]
#[non_exhaustive]
pub enum Outcome {
    /// The workload ran, and its result was right.
    Measured(Metrics),
    /// The runtime kept the G under observation waiting until the workload gave up.
    Starved,
    /// The runtime has no way to express the workload.
    Unsupported,
    /// The workload needs this program, which is not installed.
    Needs(&'static str),
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Measured(Metrics(values)) => {
                values.iter().try_for_each(|(name, value)| writeln!(f, "{name} {value:.4}"))
            }
            Self::Starved => writeln!(f, "starved"),
            Self::Unsupported => writeln!(f, "unsupported"),
            Self::Needs(tool) => writeln!(f, "needs {tool}"),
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

    /// The median, the 99th percentile and the worst of `lateness`, each by nearest rank.
    pub fn of_lateness(mut lateness: Vec<Duration>) -> Self {
        lateness.sort_unstable();
        let percentile = |percent: usize| {
            lateness[(lateness.len() * percent).div_ceil(100) - 1].as_nanos() as f64
        };
        Self::default()
            .with("lateness_p50", percentile(50))
            .with("lateness_p99", percentile(99))
            .with("lateness_max", percentile(100))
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

    pub(crate) fn cpu_time(&self) -> Duration {
        process_cpu_time() - self.cpu
    }

    /// Both times, divided among `ops` operations.
    pub(crate) fn per_op(&self, ops: u64) -> Metrics {
        Metrics::default()
            .with_time_per_op(self.elapsed(), ops)
            .with("cpu_per_op", nanos_each(self.cpu_time(), ops))
    }
}

/// A sleep that ends early is a wrong result.
pub(crate) fn lateness_of(woke: Instant, deadline: Instant) -> Duration {
    woke.checked_duration_since(deadline).expect("no sleep ends early")
}

pub(crate) fn nanos_each(total: Duration, ops: u64) -> f64 {
    total.as_nanos() as f64 / ops as f64
}

fn process_cpu_time() -> Duration {
    read_clock(libc::CLOCK_PROCESS_CPUTIME_ID)
}

pub(crate) fn thread_cpu_time() -> Duration {
    read_clock(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// The time on one of the CPU clocks.
pub fn read_clock(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid `timespec` for the call to write.
    let status = unsafe { libc::clock_gettime(clock, &mut time) };
    assert_eq!(status, 0, "there is a CPU clock");
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// The most bytes that this process has had resident. `getrusage` would not do: its figure
/// survives `exec`, so it can be the parent's.
pub(crate) fn peak_memory() -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    Some(status_field(&status, "VmHWM")? as f64 * 1024.0)
}

/// The bytes that this process has resident now, and those of its page tables.
pub(crate) fn footprint() -> Result<u64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let parts = ["VmRSS", "VmPTE"].map(|name| status_field(&status, name));
    Ok(parts.into_iter().sum::<Option<u64>>().context("the kernel gives no memory figures")? * 1024)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let metrics = Metrics::of_lateness((1..=200).rev().map(Duration::from_nanos).collect());
        let figures =
            ["lateness_p50", "lateness_p99", "lateness_max"].map(|name| metrics.get(name));
        assert_eq!(figures, [100.0, 198.0, 200.0].map(Some));
    }

    #[test]
    #[should_panic = "no sleep ends early"]
    fn a_sleep_that_ends_early_fails_the_sample() {
        let now = Instant::now();
        lateness_of(now, now + Duration::from_nanos(1));
    }
}

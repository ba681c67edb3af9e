//! Sampling how long Gs wait between becoming ready and running.
//!
//! Each thread times about one G a millisecond, and at least one in 1,024. A sample is weighted by
//! how many Gs it stands for, so a busy spell counts in full.

use crate::context::{Sampling, ThreadContext, random_below};
use crate::g::{GAddress, Runnable};
use crate::sys;
use gmp_core::Nanos;
use gmp_core::tuning::{LATENCY_MAX_WEIGHT_LOG, LATENCY_SAMPLE_INTERVAL, LATENCY_STAMPS};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{fmt, iter};

/// A stamp is a time, followed by this many bits for the logarithm of its weight.
const WEIGHT_BITS: u32 = 4;
/// The histogram has this many buckets between one power of two and the next, as a logarithm.
const STEP_BITS: u32 = 3;
const BUCKETS: usize = 64 << STEP_BITS;

/// The time from a G's spawn, wake or yield until it runs. Sampling starts at the first call of
/// [`Handle::stats`](crate::Handle::stats), so a program that never asks pays nothing.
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

impl fmt::Display for Latency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { samples, p50, p90, p99, max } = self;
        write!(f, "p50 {p50:.1?}, p90 {p90:.1?}, p99 {p99:.1?}, max {max:.1?} ({samples} samples)")
    }
}

/// How many Gs have waited for how long, since sampling began, as estimated from the same samples as
/// [`Latency`]. The counts only grow, so two readings give the time between them.
///
/// ```
/// let rt = gmp_runtime::Runtime::new()?;
/// let earlier = rt.stats().latency_buckets;
/// rt.block_on(rt.spawn(gmp_runtime::yield_now())).unwrap();
/// let window = rt.stats().latency_buckets.since(&earlier);
/// println!("p99 of {} waits: {:?}", window.count(), window.quantile(0.99));
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct LatencyBuckets(Vec<u64>);

impl LatencyBuckets {
    /// The buckets that are not empty, in order: the longest wait that each holds, and how many it does.
    pub fn iter(&self) -> impl Iterator<Item = (Duration, u64)> {
        let used = self.0.iter().enumerate().filter(|(_, count)| **count > 0);
        used.map(|(bucket, &count)| (Duration::from_nanos(ceiling(bucket)), count))
    }

    /// How many waits they hold.
    pub fn count(&self) -> u64 {
        self.0.iter().sum()
    }

    /// The waits that have ended since an `earlier` reading of the same runtime.
    #[must_use]
    pub fn since(&self, earlier: &Self) -> Self {
        let before = earlier.0.iter().chain(iter::repeat(&0));
        Self(self.0.iter().zip(before).map(|(now, &before)| now.saturating_sub(before)).collect())
    }

    /// The time that this share of the waits stayed within, such as 0.99 for the p99. It is rounded up by at
    /// most an eighth, and is zero if there were none.
    ///
    /// # Panics
    /// If `share` is not from 0 to 1.
    #[track_caller]
    pub fn quantile(&self, share: f64) -> Duration {
        assert!((0.0..=1.0).contains(&share), "quantile({share}) is not from 0 to 1");
        let (rank, mut seen) = ((self.count() as f64 * share).ceil() as u64, 0);
        let reaches = |&(_, count): &(Duration, u64)| {
            seen += count;
            seen >= rank
        };
        self.iter()
            .find(reaches)
            .or_else(|| self.iter().last())
            .map_or(Duration::ZERO, |(wait, _)| wait)
    }
}

impl fmt::Debug for LatencyBuckets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

pub(crate) struct Latencies {
    /// When each timed G became ready, at a place that its address gives, or zero.
    stamps: Box<[AtomicU64]>,
    weights: Box<[AtomicU64]>,
    samples: AtomicU64,
}

impl Default for Latencies {
    fn default() -> Self {
        let zeroes = |count| (0..count).map(|_| AtomicU64::new(0)).collect();
        Self {
            stamps: zeroes(LATENCY_STAMPS),
            weights: zeroes(BUCKETS),
            samples: AtomicU64::new(0),
        }
    }
}

impl Latencies {
    /// Sometimes starts to time a G that this thread is about to queue.
    #[inline]
    pub fn on_ready(&self, context: &ThreadContext, g: &mut Runnable) {
        // A stand-in for a pinned G is never run, so its stamp would stay for good.
        if g.pinned_to().is_some() {
            return;
        }
        let mut sampling = context.sampling.get();
        sampling.left -= 1;
        context.sampling.set(if sampling.left == 0 { self.sample(sampling, g) } else { sampling });
    }

    /// Returns when to take the next.
    #[cold]
    fn sample(&self, Sampling { weight_log, last, .. }: Sampling, g: &mut Runnable) -> Sampling {
        let now = sys::now().max(1);
        let stamp = now << WEIGHT_BITS | u64::from(weight_log);
        // The sample that is there stays, or long waits would be the likeliest to be lost.
        if self.stamp(g.address()).compare_exchange(0, stamp, Relaxed, Relaxed).is_ok() {
            g.note_timing();
        }
        let per_interval =
            (LATENCY_SAMPLE_INTERVAL << weight_log) / now.saturating_sub(last).max(1);
        let weight_log =
            per_interval.max(1).ilog2().min(weight_log + 1).min(LATENCY_MAX_WEIGHT_LOG);
        // An uneven gap, so that a program that repeats itself is not always met at one point.
        let left = 1 + random_below((2 << weight_log) - 1) as u32;
        Sampling { left, weight_log, last: now }
    }

    /// Ends the sample of a G that is being timed.
    #[cold]
    pub fn on_run(&self, g: GAddress) {
        let stamp = self.stamp(g).swap(0, Relaxed);
        if stamp != 0 {
            let waited = sys::now().saturating_sub(stamp >> WEIGHT_BITS);
            self.weights[bucket(waited)].fetch_add(1 << (stamp % (1 << WEIGHT_BITS)), Relaxed);
            self.samples.fetch_add(1, Relaxed);
        }
    }

    fn stamp(&self, g: GAddress) -> &AtomicU64 {
        &self.stamps[g.spread(LATENCY_STAMPS)]
    }

    pub fn read(&self) -> (Latency, LatencyBuckets) {
        let buckets = LatencyBuckets(self.weights.iter().map(|it| it.load(Relaxed)).collect());
        let [p50, p90, p99, max] = [0.5, 0.9, 0.99, 1.0].map(|share| buckets.quantile(share));
        (Latency { samples: self.samples.load(Relaxed), p50, p90, p99, max }, buckets)
    }
}

fn bucket(waited: Nanos) -> usize {
    let shift = waited.max(1).ilog2().saturating_sub(STEP_BITS);
    ((shift as usize) << STEP_BITS) + (waited >> shift) as usize
}

/// The longest wait that falls in `bucket`.
fn ceiling(bucket: usize) -> Nanos {
    let shift = (bucket >> STEP_BITS).saturating_sub(1);
    ((bucket - (shift << STEP_BITS)) as Nanos) << shift | ((1 << shift) - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_rounds_up_by_at_most_an_eighth() {
        let edges = (0..64).flat_map(|log| [(1 << log) - 1, 1 << log, (1 << log) + 1]);
        for waited in (0..5000).chain(edges).chain([Nanos::MAX]) {
            let rounded = ceiling(bucket(waited));
            assert!(bucket(waited) < BUCKETS && rounded >= waited, "{waited}");
            assert!(rounded - waited <= waited / 8, "{waited} became {rounded}");
        }
    }

    #[test]
    fn a_pinned_gs_stand_in_is_never_timed() {
        let latencies = Latencies::default();
        ThreadContext::with(|context| latencies.on_ready(context, &mut Runnable::pinned(0)));
        assert!(latencies.stamps.iter().all(|stamp| stamp.load(Relaxed) == 0));
    }

    #[test]
    fn quantiles_follow_the_weights_of_their_window() {
        let latencies = Latencies::default();
        let quantiles = |buckets: &LatencyBuckets| {
            [0.0, 0.5, 0.9, 0.91, 0.99, 1.0].map(|share| buckets.quantile(share).as_nanos())
        };
        assert_eq!(quantiles(&latencies.read().1), [0; 6]);
        latencies.weights[bucket(1023)].store(7000, Relaxed);
        let earlier = latencies.read().1;
        for (waited, weight) in [(5, 90), (127, 9), (1023, 1)] {
            latencies.weights[bucket(waited)].fetch_add(weight, Relaxed);
        }
        assert_eq!(quantiles(&latencies.read().1.since(&earlier)), [5, 5, 5, 127, 127, 1023]);
    }
}

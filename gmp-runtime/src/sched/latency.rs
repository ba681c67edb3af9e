//! Sampling how long Gs wait between becoming ready and running.
//!
//! Each thread times about one G a millisecond, and at least one in 1,024. A sample is weighted by
//! how many Gs it stands for, so a busy spell counts in full.

use crate::g::{GId, Runnable};
use crate::sys;
use gmp_core::Nanos;
use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

const SAMPLE_INTERVAL: Nanos = 1_000_000;
/// A sample costs two clock readings, which this spreads to a tenth of a nanosecond a G.
const MAX_WEIGHT_LOG: u32 = 10;
/// A stamp is a time, followed by this many bits for the logarithm of its weight.
const WEIGHT_BITS: u32 = 4;
const STAMPS: usize = 1024;
/// The histogram has this many buckets between one power of two and the next, as a logarithm.
const STEP_BITS: u32 = 3;
const BUCKETS: usize = 64 << STEP_BITS;

/// One thread's choice of which Gs to time.
pub(super) struct Sampler {
    left: Cell<u32>,
    weight_log: Cell<u32>,
    last: Cell<Nanos>,
}

pub(crate) struct Latencies {
    /// When each timed G became ready, at a place that its address gives, or zero.
    stamps: Box<[AtomicU64]>,
    weights: Box<[AtomicU64]>,
    samples: AtomicU64,
}

impl Sampler {
    pub const fn new() -> Self {
        Self { left: Cell::new(1), weight_log: Cell::new(0), last: Cell::new(0) }
    }

    /// Passes on a G that has just become ready, and sometimes starts to time it.
    #[inline]
    pub fn pass(&self, g: Runnable, latencies: &Latencies) -> Runnable {
        self.left.set(self.left.get() - 1);
        if self.left.get() == 0 { self.sample(g, latencies) } else { g }
    }

    #[cold]
    fn sample(&self, mut g: Runnable, latencies: &Latencies) -> Runnable {
        let (now, weight_log) = (sys::now().max(1), self.weight_log.get());
        let stamp = now << WEIGHT_BITS | u64::from(weight_log);
        // The sample that is there stays, or long waits would be the likeliest to be lost.
        if latencies.stamp(g.id()).compare_exchange(0, stamp, Relaxed, Relaxed).is_ok() {
            g.note_timing();
        }
        let elapsed = now.saturating_sub(self.last.replace(now)).max(1);
        let per_interval = (SAMPLE_INTERVAL << weight_log) / elapsed;
        let next = per_interval.max(1).ilog2().min(weight_log + 1).min(MAX_WEIGHT_LOG);
        self.weight_log.set(next);
        // An uneven gap, so that a program that repeats itself is not always met at one point.
        let scrambled = (now.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32;
        self.left.set(1 + scrambled % ((2 << next) - 1));
        g
    }
}

impl Default for Latencies {
    fn default() -> Self {
        let zeroes = |count| (0..count).map(|_| AtomicU64::new(0)).collect();
        Self { stamps: zeroes(STAMPS), weights: zeroes(BUCKETS), samples: AtomicU64::new(0) }
    }
}

impl Latencies {
    /// [`Sampler::pass`], for a thread that does not work for this runtime.
    #[inline(never)]
    pub(super) fn pass_from_outside(&self, g: Runnable) -> Runnable {
        thread_local!(static SAMPLER: Sampler = const { Sampler::new() });
        SAMPLER.with(|sampler| sampler.pass(g, self))
    }

    /// Ends the sample of a G that is about to run, if it has one.
    #[inline]
    pub(super) fn arrive(&self, g: &Runnable) {
        if g.label().is_some_and(|label| label.is_timed()) {
            self.record(g.id());
        }
    }

    #[cold]
    fn record(&self, g: GId) {
        let stamp = self.stamp(g).swap(0, Relaxed);
        if stamp != 0 {
            let waited = sys::now().saturating_sub(stamp >> WEIGHT_BITS);
            self.weights[bucket(waited)].fetch_add(1 << (stamp % (1 << WEIGHT_BITS)), Relaxed);
            self.samples.fetch_add(1, Relaxed);
        }
    }

    fn stamp(&self, g: GId) -> &AtomicU64 {
        &self.stamps[g.spread(STAMPS)]
    }

    pub fn samples(&self) -> u64 {
        self.samples.load(Relaxed)
    }

    /// The waits that these percentages of Gs stayed within, rounded up by at most an eighth.
    pub fn percentiles<const N: usize>(&self, percents: [u64; N]) -> [Nanos; N] {
        let mut total = 0u64;
        let running_total = |weight: &AtomicU64| {
            total += weight.load(Relaxed);
            total
        };
        let totals: Vec<u64> = self.weights.iter().map(running_total).collect();
        let rank = |percent: u64| (total * percent).div_ceil(100);
        percents.map(|percent| ceiling(totals.partition_point(|&below| below < rank(percent))))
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
    fn percentiles_follow_the_weights() {
        let latencies = Latencies::default();
        assert_eq!(latencies.percentiles([50, 100]), [0, 0]);
        for (waited, weight) in [(5, 90), (127, 9), (1023, 1)] {
            latencies.weights[bucket(waited)].store(weight, Relaxed);
        }
        assert_eq!(latencies.percentiles([50, 90, 91, 99, 100]), [5, 5, 127, 127, 1023]);
    }
}

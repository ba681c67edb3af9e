//! What the two criterion suites share.

use std::time::Duration;

use anyhow::Result;
use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode, Throughput};
use gmp_bench::catalogue::Row;
use gmp_bench::measure::Outcome;

/// One iteration is a workload at this fraction of its size in the matrix.
const SIZE_DIVISOR: u64 = 100;

/// The benchmarks of one row.
pub struct Group<'a> {
    group: BenchmarkGroup<'a, WallTime>,
    size: u64,
}

impl<'a> Group<'a> {
    pub fn new(criterion: &'a mut Criterion, row: &Row) -> Self {
        let size = row.size.div_ceil(SIZE_DIVISOR);
        let mut group = criterion.benchmark_group(&row.name);
        group.throughput(Throughput::Elements(size)).sampling_mode(SamplingMode::Flat);
        Self { group, size }
    }

    /// Gives criterion the workload's own timing, which leaves out its set-up.
    pub fn bench(&mut self, name: &str, workload: impl Fn(u64) -> Result<Outcome>) {
        let size = self.size;
        let iteration = |_| {
            let Outcome::Measured(metrics) = workload(size).expect("the row has a workload") else {
                panic!("{name} gave no figures");
            };
            let nanos = metrics.get("time_per_op").expect("the workload is timed") * size as f64;
            Duration::from_nanos(nanos as u64)
        };
        self.group.bench_function(name, |bencher| {
            bencher.iter_custom(|iterations| (0..iterations).map(iteration).sum());
        });
    }
}

/// Runs a suite with shorter defaults than criterion's, which the command line can override.
pub fn main(suite: impl FnOnce(&mut Criterion)) {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .sample_size(20)
        .configure_from_args();
    suite(&mut criterion);
    criterion.final_summary();
}

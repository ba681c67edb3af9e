//! The queue rows on each of gmp's queues.

mod common;

use gmp_bench::catalogue::Suite;
use gmp_bench::measure::Outcome;
use gmp_bench::queues::gmp::backends;

fn main() {
    common::main(|criterion| {
        for row in Suite::Queue.rows() {
            let mut group = common::Group::new(criterion, &row);
            for (backend, run) in backends() {
                if !matches!(run(&row.name, 1), Ok(Outcome::Unsupported)) {
                    group.bench(backend, |size| run(&row.name, size));
                }
            }
        }
    });
}

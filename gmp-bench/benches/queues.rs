//! The queue rows on each of gmp's queues.

mod common;

use gmp_bench::catalogue::Suite;
use gmp_bench::queues::gmp::BACKENDS;

fn main() {
    common::main(|criterion| {
        for row in Suite::Queue.rows() {
            let mut group = common::Group::new(criterion, &row);
            for (backend, run) in BACKENDS {
                group.bench(backend, |size| run(&row.name, size));
            }
        }
    });
}

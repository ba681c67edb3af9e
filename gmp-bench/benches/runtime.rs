//! The runtime rows that measure time per operation, on each backend, at 1 and 2 procs.

mod common;

use std::cell::LazyCell;

use gmp_bench::catalogue::Suite;
use gmp_bench::contender::Runtime;
use gmp_bench::runtimes::gmp::Gmp;
use gmp_bench::workloads;

fn main() {
    common::main(|criterion| {
        let rows = Suite::Runtime.rows();
        for row in rows.iter().filter(|row| row.metrics.iter().any(|name| name == "time_per_op")) {
            let mut group = common::Group::new(criterion, row);
            let drivers = workloads::drivers(&row.name);
            for procs in [1, 2] {
                for backend in gmp_bench::backends::names() {
                    let runtime = LazyCell::new(|| {
                        Gmp::start(procs, Some(backend), drivers).expect("gmp starts")
                    });
                    group.bench(&format!("{backend}/{procs}"), |size| {
                        workloads::run(&*runtime, &row.name, procs, size)
                    });
                }
            }
        }
    });
}

//! Takes one sample of one of gmp's queues.

use gmp_bench::queues::{gmp::backends, sample_main};

fn main() -> std::process::ExitCode {
    sample_main(&backends())
}

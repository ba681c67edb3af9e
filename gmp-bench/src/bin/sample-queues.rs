//! Takes one sample of one of gmp's queues.

use gmp_bench::queues::{gmp::BACKENDS, sample_main};

fn main() -> std::process::ExitCode {
    sample_main(BACKENDS)
}

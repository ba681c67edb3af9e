//! Takes one sample of gmp.

use gmp_bench::runtimes::{gmp::Gmp, sample_main};

fn main() -> std::process::ExitCode {
    sample_main::<Gmp>()
}

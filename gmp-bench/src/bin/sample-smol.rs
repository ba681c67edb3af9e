//! Takes one sample of smol.

use gmp_bench::runtimes::{sample_main, smol::Smol};

fn main() -> std::process::ExitCode {
    sample_main::<Smol>()
}

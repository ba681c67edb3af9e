//! Takes one sample of tokio on the system allocator.

use gmp_bench::runtimes::{sample_main, tokio::Tokio};

fn main() -> std::process::ExitCode {
    sample_main::<Tokio>()
}

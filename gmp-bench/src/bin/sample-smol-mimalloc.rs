//! Takes one sample of smol on mimalloc.

use gmp_bench::runtimes::{sample_main, smol::Smol};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    sample_main::<Smol>()
}

//! Takes one sample of tokio on mimalloc, with one of its unstable options as the backend.

use gmp_bench::runtimes::{sample_main, tokio::Tokio};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    sample_main::<Tokio>()
}

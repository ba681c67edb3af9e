//! Takes one sample of tokio on mimalloc, with smol's channel and mutex in place of its own.

use gmp_bench::runtimes::{portable::AsyncChannel, sample_main, tokio::Tokio};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    sample_main::<Tokio<AsyncChannel, async_lock::Mutex<u64>>>()
}

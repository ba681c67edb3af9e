//! Takes one sample of a queue from crossbeam-deque or st3.

use gmp_bench::queues::{peers::BACKENDS, sample_main};

fn main() -> std::process::ExitCode {
    sample_main(BACKENDS)
}

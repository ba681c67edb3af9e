//! Takes one sample of one thread for each task.

fn main() -> std::process::ExitCode {
    gmp_bench::runtimes::threads::sample_main()
}

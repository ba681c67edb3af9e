//! Takes one sample of may.

fn main() -> std::process::ExitCode {
    gmp_bench::runtimes::may::sample_main()
}

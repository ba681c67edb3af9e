//! The simulator. `cargo xtask sim` builds and runs it.

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    match gmp_bench::sim::cli::Args::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

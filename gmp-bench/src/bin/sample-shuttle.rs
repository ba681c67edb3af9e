//! Takes one sample of shuttle, which runs only the row `schedules`.

use gmp_bench::catalogue::Suite;
use gmp_bench::measure::Outcome;
use gmp_bench::sample;
use gmp_bench::workloads::schedules;

fn main() -> std::process::ExitCode {
    sample::main(Suite::Runtime, |request| {
        request.choose_backend(&[("shuttle", ())])?;
        if request.row != "schedules" {
            return Ok(Outcome::Unsupported);
        }
        request.warm_up_and_run(|count| Ok(Outcome::Measured(schedules::on_shuttle(count))))
    })
}

//! Takes one sample of an `http` row: starts a sample program as the server, and loads it.

mod client;
mod paced;
mod wrk;

use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, SocketAddr};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, bail, ensure};
use gmp_bench::measure::{Metrics, Outcome};

use client::Client;

const USAGE: &str = "usage: sample-http-load SAMPLE-PROGRAM ROW --size SECONDS [ITS OPTIONS]";

const WARM_UP_REQUESTS: usize = 1_000;

fn main() -> ExitCode {
    gmp_bench::sample::finish(run(&std::env::args().skip(1).collect::<Vec<_>>()))
}

fn run(args: &[String]) -> Result<Outcome> {
    let [program, row, flag, seconds, ..] = args else { bail!(USAGE) };
    ensure!(flag == "--size", USAGE);
    let seconds = seconds.parse().ok().filter(|seconds| (1..=600).contains(seconds));
    let seconds = seconds.context("--size takes 1 to 600 seconds")?;
    let load = match row.as_str() {
        "http" | "http_serve" | "dropin_http" => plain,
        "http_mixed" => mixed,
        "dropin_mixed" => paced,
        _ => bail!(
            "unknown row `{row}`; choose from: http, http_serve, http_mixed, dropin_http, dropin_mixed"
        ),
    };
    if !wrk::is_installed() {
        return Ok(Outcome::Needs("wrk"));
    }

    let mut command = Command::new(program);
    command.args(&args[1..]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut server = command.spawn().with_context(|| format!("cannot run {program}"))?;
    let mut output = BufReader::new(server.stdout.take().expect("it is piped"));
    let mut line = String::new();
    output.read_line(&mut line)?;
    let outcome = match line.trim().strip_prefix("port ").map(str::parse) {
        Some(Ok(port)) => {
            let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
            // Beside hogs, each may take a peer a second.
            let requests = if row == "dropin_mixed" { 1 } else { WARM_UP_REQUESTS };
            warm_up(address, requests)
                .and_then(|()| load(address, seconds, server.id()))
                .map(Outcome::Measured)
        }
        _ if line.trim() == "unsupported" => Ok(Outcome::Unsupported),
        _ => Err(anyhow::anyhow!("{program} named no port")),
    };
    if outcome.is_err() {
        // It may be stuck, and not see its input end.
        server.kill()?;
    }
    let status = server.wait()?;
    let outcome = outcome?;
    ensure!(status.success(), "the server ended with {status}");
    Ok(outcome)
}

/// It also checks the replies' bodies, which wrk does not.
fn warm_up(address: SocketAddr, requests: usize) -> Result<()> {
    let mut client = Client::connect(address)?;
    (0..requests).try_for_each(|_| client.get("/"))
}

fn plain(address: SocketAddr, seconds: u32, server: u32) -> Result<Metrics> {
    let before = cpu_time_of(server)?;
    let rate = wrk::requests_a_second(address, seconds, None)?;
    let cpu = (cpu_time_of(server)? - before) / (rate * f64::from(seconds));
    Ok(Metrics::default().with("requests", rate).with("cpu_per_op", cpu))
}

/// In nanoseconds, with that of its threads that have ended.
#[cfg(target_os = "linux")]
fn cpu_time_of(process: u32) -> Result<f64> {
    let mut clock = 0;
    // SAFETY: `clock` is valid for the call to write.
    let status = unsafe { libc::clock_getcpuclockid(process.try_into()?, &mut clock) };
    ensure!(status == 0, "the server has no CPU clock");
    Ok(gmp_bench::measure::read_clock(clock).as_nanos() as f64)
}

#[cfg(not(target_os = "linux"))]
fn cpu_time_of(_process: u32) -> Result<f64> {
    bail!("only Linux gives another process's CPU time")
}

fn paced(address: SocketAddr, seconds: u32, server: u32) -> Result<Metrics> {
    let before = cpu_time_of(server)?;
    let delays = paced::delays_of_the_others(address, seconds)?;
    Ok(Metrics::of_lateness(delays).with("cpu_time", cpu_time_of(server)? - before))
}

/// Delay is measured at a pace that every runtime can keep, and throughput at saturation.
fn mixed(address: SocketAddr, seconds: u32, server: u32) -> Result<Metrics> {
    let delays = paced(address, seconds, server)?;
    let rate = wrk::requests_a_second(address, seconds.div_ceil(2), Some(paced::ONE_IN))?;
    Ok(delays.with("other_requests", rate))
}

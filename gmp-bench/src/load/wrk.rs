//! As many requests as the server will take.

use std::net::SocketAddr;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use gmp_bench::http::BLOCKING_PATH;

use crate::client::TIMEOUT;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/load/wrk.lua");

pub fn is_installed() -> bool {
    Command::new("wrk").arg("--version").output().is_ok()
}

/// Counts only the requests that do not block.
pub fn requests_a_second(address: SocketAddr, seconds: u32, one_in: Option<u32>) -> Result<f64> {
    let mut wrk = Command::new("wrk");
    wrk.args(["--threads", "1", "--connections", "64", "--script", SCRIPT]);
    wrk.args(["--duration", &seconds.to_string(), "--timeout", &TIMEOUT.as_secs().to_string()]);
    wrk.arg(format!("http://{address}/"));
    if let Some(one_in) = one_in {
        wrk.args(["--", BLOCKING_PATH, &one_in.to_string()]);
    }
    let output = wrk.output().context("cannot run wrk")?;
    let [text, complaint] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    let figure = |name: &str| {
        let value = text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok());
        value.with_context(|| format!("wrk gave no figures: {complaint}"))
    };
    let errors: f64 = figure("errors")?;
    ensure!(errors == 0.0, "{errors} of wrk's requests failed");
    figure("rate")
}

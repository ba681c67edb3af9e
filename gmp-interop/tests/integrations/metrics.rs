//! The example that serves metrics.

use crate::common::probes::OnDrop;
use crate::common::{eventually, watched};
use crate::fixture::{body, request};
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

/// Its page, once that shows some waits and the Gs of earlier requests.
fn page() -> String {
    let mut child = Command::new(env!("CARGO_BIN_EXE_metrics"));
    let mut child = child.env("GMP_MAXPROCS", "2").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let _stop = OnDrop::new(move || _ = child.kill().and_then(|()| child.wait()));
    let url = lines.next().unwrap().unwrap();
    let address = url.split('/').nth(2).unwrap().parse().unwrap();
    let mut page = String::new();
    watched("the example", || {
        eventually(|| {
            page = body(&mut request(address, "/metrics"));
            figure(&page, "gmp_scheduling_latency_seconds_count") > Some(0.0)
                && figure(&page, "gmp_spawned_gs_total") > Some(2.0)
        });
    });
    page
}

fn figure(page: &str, name: &str) -> Option<f64> {
    let prefix = format!("{name}{{runtime=\"main\"}} ");
    page.lines().find_map(|line| line.strip_prefix(&prefix)?.parse().ok())
}

#[test]
fn the_page_has_the_runtimes_figures() {
    let page = page();
    assert_eq!(figure(&page, "gmp_procs"), Some(2.0));
    assert!(figure(&page, "gmp_live_gs") >= Some(1.0), "{page}");
    assert!(page.contains("gmp_proc_busy_seconds{runtime=\"main\",proc=\"1\"}"), "{page}");
}

#[test]
#[ignore = "it needs promtool, which `.ci/run clients` installs"]
fn promtool_accepts_the_page() {
    let accepts = |page: &str| {
        let mut check = Command::new("promtool");
        let mut check = check.args(["check", "metrics"]).stdin(Stdio::piped()).spawn().unwrap();
        check.stdin.take().unwrap().write_all(page.as_bytes()).unwrap();
        check.wait().unwrap().success()
    };
    let page = page();
    assert!(accepts(&page), "{page}");
    assert!(!accepts(&page.replace("gmp_runs_total", "gmp_runs")), "it checks nothing");
}

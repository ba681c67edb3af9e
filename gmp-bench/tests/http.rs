//! The `http` rows, for a second each.

mod common;

use std::process::Command;

use common::{figure, output_of};

const GMP: &str = env!("CARGO_BIN_EXE_sample-gmp");
const SMOL: &str = env!("CARGO_BIN_EXE_sample-smol");
const TOKIO: &str = env!("CARGO_BIN_EXE_sample-tokio");

fn load(server: &str, args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sample-http-load"));
    command.arg(server).args(args.split_whitespace());
    command
}

#[track_caller]
fn measure(server: &str, row: &str, metric: &str) -> f64 {
    let output = output_of(&mut load(server, &format!("{row} --size 1"))).unwrap();
    figure(&output, metric).unwrap_or_else(|| panic!("{server} gave no {metric}: {output}"))
}

#[test]
#[ignore = "it needs wrk, which `.ci/run clients` installs"]
fn every_server_answers_wrk() {
    for (server, row) in [(GMP, "http"), (GMP, "http_serve"), (SMOL, "http"), (TOKIO, "http")] {
        assert!(measure(server, row, "requests") > 0.0);
    }
}

/// tokio's one thread is blocked for half of the time, so on any machine the requests that fall
/// due early in a block wait for most of it.
#[test]
#[ignore = "it needs wrk, which `.ci/run clients` installs"]
fn a_stall_shows_in_the_delay_of_the_other_requests() {
    assert!(measure(TOKIO, "http_mixed", "lateness_p99") > 25e6);
}

#[test]
fn a_missing_wrk_is_a_mark_and_no_failure() {
    assert_eq!(output_of(load(GMP, "http --size 1").env("PATH", "")).unwrap(), "needs wrk\n");
}

#[test]
#[ignore = "it needs wrk, which `.ci/run clients` installs"]
fn bad_arguments_and_a_server_that_does_not_start_name_their_cause() {
    for (args, cause) in [
        ("http", "usage:"),
        ("http --size 0", "--size takes 1 to 600 seconds"),
        ("spawn --size 1", "choose from: http"),
        ("http --size 1 --backend nonsense", "unknown backend `nonsense`"),
    ] {
        let error = output_of(&mut load(GMP, args)).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

//! Every sample program that is built runs every row of its suite, at a tiny size.

#![cfg(any(
    feature = "gmp",
    feature = "may",
    feature = "queues",
    feature = "queue-peers",
    feature = "smol",
    feature = "tokio"
))]

use std::process::{Command, Stdio};
use std::time::Duration;

use gmp_bench::catalogue::Suite;
use toml::Table;
use wait_timeout::ChildExt;

const WATCHDOG: Duration = Duration::from_secs(60);

const MAY_BE_ZERO: [&str; 3] = ["memory_per_g", "wakeups", "sysmon_cpu"];

/// What the program printed: its figures if it succeeded, or else its error.
fn sample(executable: &str, args: &str) -> Result<String, String> {
    let mut command = Command::new(executable);
    command.args(args.split_whitespace()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    if child.wait_timeout(WATCHDOG).unwrap().is_none() {
        child.kill().unwrap();
    }
    let output = child.wait_with_output().unwrap();
    if output.status.success() {
        Ok(String::from_utf8(output.stdout).unwrap())
    } else {
        Err(format!("{command:?}: {}: {}", output.status, String::from_utf8_lossy(&output.stderr)))
    }
}

/// The program's suite, and the arguments that choose each of its backends.
fn look_up(name: &str) -> (Suite, Vec<String>) {
    let catalogue: Table = include_str!("../catalogue.toml").parse().unwrap();
    let mut programs = catalogue["programs"].as_array().unwrap().iter();
    let program = programs.find(|program| program["name"].as_str() == Some(name)).unwrap();
    let choices = match program.get("backends").and_then(|backends| backends.as_array()) {
        Some(backends) => {
            backends.iter().map(|it| format!("--backend {}", it.as_str().unwrap())).collect()
        }
        None => vec![String::new()],
    };
    (
        if program["suite"].as_str() == Some("queue") { Suite::Queue } else { Suite::Runtime },
        choices,
    )
}

/// At these sizes a busy machine is enough to starve any runtime, so that is no failure here.
fn may_lack_figures(program: &str, row: &str, mark: &str) -> bool {
    match mark {
        "starved" => ["hog", "block", "burst"].iter().any(|family| row.starts_with(family)),
        "unsupported" => program != "gmp" && (row == "sysmon" || !is_asked_of(program, row)),
        _ => false,
    }
}

/// Whether the matrix expects figures for `row` from the peer `program`.
fn is_asked_of(program: &str, row: &str) -> bool {
    let catalogue: Table = include_str!("../catalogue.toml").parse().unwrap();
    let mut rows = catalogue["rows"].as_array().unwrap().iter();
    let entry = rows.find(|entry| entry["name"].as_str() == Some(row)).unwrap();
    let is_named = |peers: &toml::Value| peers.as_array().unwrap().contains(&program.into());
    entry.get("peers").is_none_or(is_named) && (program, row) != ("may", "select")
}

fn check_every_row(name: &str, executable: &str) {
    let (suite, backends) = look_up(name);
    assert!(!suite.rows().is_empty());
    for row in suite.rows() {
        for backend in &backends {
            for procs in [1, 2] {
                let size = if row.size < 1000 { 1 } else { 10 };
                let args = format!("{} {backend} --procs {procs} --size {size}", row.name);
                let output = sample(executable, &args).unwrap();
                if may_lack_figures(name, &row.name, output.trim()) {
                    continue;
                }
                for metric in &row.metrics {
                    let value =
                        output.lines().find_map(|line| line.strip_prefix(&format!("{metric} ")));
                    let value = value.and_then(|value| value.parse::<f64>().ok());
                    assert!(
                        value.is_some_and(|value| value > 0.0 || MAY_BE_ZERO.contains(&&**metric)),
                        "{args}: no {metric} in {output}"
                    );
                }
            }
        }
    }
}

fn check_bad_arguments(name: &str, executable: &str) {
    let row = look_up(name).0.rows().remove(0).name;
    for (args, expected) in [
        (String::new(), "name a row".to_owned()),
        ("nonsense".to_owned(), format!("unknown row `nonsense`; choose from: {row}")),
        (format!("{row} --procs 0"), "--procs takes a positive number".to_owned()),
        (format!("{row} --size many"), "--size takes a positive number".to_owned()),
        (format!("{row} --sise 1"), "unexpected arguments".to_owned()),
        (format!("{row} --backend nonsense"), "backend".to_owned()),
    ] {
        let error = sample(executable, &args).unwrap_err();
        let (_, message) = error.split_once("error: ").unwrap();
        assert!(message.contains(&expected), "{error}");
    }
}

macro_rules! test_programs {
    ($($module:ident: $name:literal,)*) => {$(
        #[cfg(feature = $name)]
        mod $module {
            const EXECUTABLE: &str = env!(concat!("CARGO_BIN_EXE_sample-", $name));

            #[test]
            fn reports_the_metrics_of_every_row() {
                super::check_every_row($name, EXECUTABLE);
            }

            #[test]
            fn names_the_cause_of_a_bad_argument() {
                super::check_bad_arguments($name, EXECUTABLE);
            }
        }
    )*};
}

test_programs! {
    gmp: "gmp",
    may: "may",
    queues: "queues",
    queue_peers: "queue-peers",
    smol: "smol",
    tokio: "tokio",
    tokio_async_channel: "tokio-async-channel",
    tokio_mimalloc: "tokio-mimalloc",
}

#[cfg(feature = "tokio")]
#[test]
fn a_starved_runtime_says_so_and_ends() {
    for row in ["hog:2", "block:2", "burst"] {
        let output = sample(env!("CARGO_BIN_EXE_sample-tokio"), &format!("{row} --size 50"));
        assert_eq!(output.unwrap(), "starved\n", "{row}");
    }
}

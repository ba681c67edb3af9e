//! Every sample program that is built runs every row of its suite, at a tiny size.

#![cfg(any(
    feature = "gmp",
    feature = "may",
    feature = "queues",
    feature = "queue-peers",
    feature = "shuttle",
    feature = "smol",
    feature = "threads",
    feature = "tokio"
))]

mod common;

use std::process::Command;
use std::sync::LazyLock;

use gmp_bench::catalogue::Suite;
use toml::Table;

const MAY_BE_ZERO: [&str; 6] =
    ["memory_per_g", "wakeups", "sysmon_cpu", "longest_wait", "steals", "overflows"];

const ONLY_GMP: [&str; 3] = ["longest_wait", "steals", "overflows"];

static CATALOGUE: LazyLock<Table> =
    LazyLock::new(|| include_str!("../catalogue.toml").parse().unwrap());

fn sample(executable: &str, args: &str) -> Result<String, String> {
    common::output_of(Command::new(executable).args(args.split_whitespace()))
}

/// The program's suite, and the arguments that choose each of its backends.
fn look_up(name: &str) -> (Suite, Vec<String>) {
    let mut programs = CATALOGUE["programs"].as_array().unwrap().iter();
    let program = programs.find(|program| program["name"].as_str() == Some(name)).unwrap();
    let choices = match program.get("backends").and_then(|backends| backends.as_array()) {
        Some(backends) => {
            backends.iter().map(|it| format!("--backend {}", it.as_str().unwrap())).collect()
        }
        #[cfg(feature = "queues")]
        None if program.get("gmp_backends").is_some() => {
            gmp_bench::backends::names().iter().map(|it| format!("--backend {it}")).collect()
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
    let is_named = |peers: &toml::Value| peers.as_array().unwrap().contains(&program.into());
    entry_of(row).get("peers").map_or(!["shuttle", "threads"].contains(&program), is_named)
}

fn entry_of(row: &str) -> &'static toml::Value {
    let mut rows = CATALOGUE["rows"].as_array().unwrap().iter();
    rows.find(|entry| entry["name"].as_str() == Some(row)).unwrap()
}

fn check_every_row(name: &str, executable: &str) {
    let (suite, backends) = look_up(name);
    assert!(!suite.rows().is_empty());
    for row in suite.rows() {
        let entry = entry_of(&row.name);
        if entry.get("load").is_some() {
            continue;
        }
        let is_gmp = name == "gmp";
        // The other rows take long at any size, and at this one they barely use the queue.
        let uses_queue = row.name == "priority" || row.metrics.iter().any(|it| it == "time_per_op");
        let count = if uses_queue { backends.len() } else { 1 };
        for backend in &backends[..count] {
            for procs in [1, 2] {
                let size = if row.size < 1000 { 1 } else { 10 };
                let args = format!("{} {backend} --procs {procs} --size {size}", row.name);
                let output = sample(executable, &args).unwrap();
                let has_no_queue = name == "queues" && backend.ends_with("global-only");
                if has_no_queue {
                    assert_eq!(output, "unsupported\n");
                }
                if has_no_queue || may_lack_figures(name, &row.name, output.trim()) {
                    continue;
                }
                for metric in
                    row.metrics.iter().filter(|it| is_gmp || !ONLY_GMP.contains(&it.as_str()))
                {
                    let value = common::figure(&output, metric);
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
    shuttle: "shuttle",
    smol: "smol",
    smol_mimalloc: "smol-mimalloc",
    threads: "threads",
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

#[cfg(all(feature = "smol", feature = "tokio"))]
#[test]
fn a_peer_that_declares_its_calls_does_not_starve() {
    let tokio = (env!("CARGO_BIN_EXE_sample-tokio"), "tokio");
    for (program, peer) in [tokio, (env!("CARGO_BIN_EXE_sample-smol"), "smol")] {
        // Undeclared, these take 100 s, and have a limit of 10.
        let output = sample(program, &format!("burst --size 1000 --backend {peer}-declared"));
        assert!(common::figure(&output.unwrap(), "total_time").is_some(), "{peer}");
    }
}

#[cfg(feature = "tokio")]
#[test]
fn tokios_current_thread_runtime_runs_work_from_inside_and_outside() {
    for row in ["spawn", "spawn_remote:8", "wake", "light_load:requests", "priority"] {
        let args = format!("{row} --size 8 --backend tokio-current");
        let output = sample(env!("CARGO_BIN_EXE_sample-tokio"), &args).unwrap();
        assert!(common::figure(&output, "cpu_time").is_some(), "{row}: {output}");
    }
}

#[cfg(feature = "gmp")]
#[test]
fn the_schedulers_counts_cover_one_pass_of_the_workload() {
    let count = |backend: &str, metric| {
        let args = format!("spawn --size 1000 --procs 1 --backend {backend}");
        common::figure(&sample(env!("CARGO_BIN_EXE_sample-gmp"), &args).unwrap(), metric).unwrap()
    };
    assert!(count("fifo-ring", "overflows") > 0.0, "1,000 Gs do not fit 256 slots");
    assert_eq!(count("chase-lev", "overflows"), 0.0, "it has no limit");
    assert_eq!(count("fifo-ring", "steals"), 0.0, "there is no other P");
    assert!(count("lifo", "longest_wait") > 0.0);
}

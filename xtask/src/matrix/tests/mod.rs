//! Tests of the harness, on a catalogue of their own.

mod baselines;
mod choosing;
mod intervals;
mod pages;
mod running;
mod tables;

use super::catalogue::Catalogue;
use super::host::Host;
use super::plan::Filters;
use super::report::{Cell, Report, RowResult, Settings};

const CATALOGUE: &str = r#"
default_backend = "ring"
metrics.time = { label = "time", unit = "nanoseconds", better = "lower", topic = "throughput" }
metrics.share = { label = "share", unit = "fraction", better = "higher", topic = "cost" }
programs = [
    { name = "ours", suite = "runtime", backends = ["ring", "stack"] },
    { name = "theirs", suite = "runtime", peer = true, backends = [
        "crashes", "lacks", "starves", "babbles", "forgets", "snoops",
    ] },
    { name = "alone", suite = "runtime", peer = true },
    { name = "our-queues", suite = "queue", backends = ["ring"] },
]

[[rows]]
name = "hog:2"
suite = "runtime"
work = "two hogs"
size = 100
quick_size = 10
metrics = ["time"]
targets = [{ metric = "time", ratio = 2.0 }]

[[rows]]
name = "hog:4"
suite = "runtime"
work = "four hogs"
size = 100
quick_size = 10
one_backend = false
metrics = ["time", "share"]
targets = [
    { metric = "time", ratio = 1.0, backend = "stack", against = ["alone"] },
    { metric = "share", absolute = 0.95 },
]

[[rows]]
name = "push"
suite = "queue"
work = "pushes"
size = 100
quick_size = 10
metrics = ["time"]
"#;

fn catalogue() -> Catalogue {
    Catalogue::parse(CATALOGUE).unwrap()
}

fn empty_report() -> Report {
    let settings = Settings { quick: true, samples: Some(2), limit: None, runs: None };
    Report::new(Host::default(), settings, &catalogue(), Filters::default())
}

/// A cell whose share is a hundredth of its time.
fn cell(contender: &str, procs: usize, times: &[f64]) -> Cell {
    let sample =
        |&time: &f64| [("time".to_owned(), time), ("share".to_owned(), time / 100.0)].into();
    Cell {
        contender: contender.to_owned(),
        peer: !["ring", "stack"].contains(&contender),
        procs: Some(procs),
        samples: times.iter().map(sample).collect(),
        reference: contender == "scale",
        ..Cell::default()
    }
}

fn report(row: usize, cells: Vec<Cell>) -> Report {
    let mut report = empty_report();
    report.rows.push(RowResult { row: catalogue().rows.remove(row), cells, resumed: None });
    report
}

fn names(list: &str) -> Vec<String> {
    list.split_whitespace().map(str::to_owned).collect()
}

#[track_caller]
fn assert_error<T: std::fmt::Debug>(result: anyhow::Result<T>, expected: &str) {
    let message = format!("{:#}", result.unwrap_err());
    assert!(message.contains(expected), "`{message}` lacks `{expected}`");
}

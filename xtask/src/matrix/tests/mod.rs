//! Tests of the harness, on a catalogue of their own.

mod choosing;
mod running;
mod tables;

use super::catalogue::Catalogue;
use super::host::Host;
use super::report::{Report, Settings};

const CATALOGUE: &str = r#"
default_backend = "ring"
metrics.time = { label = "time", unit = "nanoseconds", better = "lower" }
metrics.share = { label = "share", unit = "fraction", better = "higher" }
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
quick_samples = 1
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
    let settings = Settings { quick: true, samples: 2, samples_chosen: false };
    Report::new(Host::default(), settings, &catalogue(), Vec::new())
}

fn names(list: &str) -> Vec<String> {
    list.split_whitespace().map(str::to_owned).collect()
}

#[track_caller]
fn assert_error<T: std::fmt::Debug>(result: anyhow::Result<T>, expected: &str) {
    let message = format!("{:#}", result.unwrap_err());
    assert!(message.contains(expected), "`{message}` lacks `{expected}`");
}

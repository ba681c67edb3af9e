//! A parsed trace, and the rules that every one must keep.

use gmp_runtime::{Handle, TraceSummary};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

pub struct Document {
    pub events: Vec<Event>,
    pub other: Value,
}

/// Times are in nanoseconds.
#[derive(Clone, Debug)]
pub struct Event {
    pub phase: String,
    pub name: String,
    pub track: String,
    pub start: u64,
    pub end: u64,
    pub json: Value,
}

/// Traces `work`.
pub fn traced(rt: &Handle, work: impl FnOnce()) -> Document {
    let file = tempfile::NamedTempFile::new().unwrap();
    let trace = rt.trace(file.path()).unwrap();
    work();
    let summary = trace.finish().unwrap();
    let document = Document::read(file.path());
    document.assert_agrees_with(summary);
    document
}

impl Document {
    pub fn read(path: &Path) -> Self {
        Self::parse(&fs::read(path).unwrap())
    }

    pub fn parse(bytes: &[u8]) -> Self {
        Self::try_parse(bytes).expect("the trace is JSON")
    }

    /// `None` if the file is not there yet, or is caught in the middle of a write.
    pub fn try_read(path: &Path) -> Option<Self> {
        Self::try_parse(&fs::read(path).ok()?).ok()
    }

    fn try_parse(bytes: &[u8]) -> serde_json::Result<Self> {
        let mut root: Value = serde_json::from_slice(bytes)?;
        let Value::Array(events) = root["traceEvents"].take() else { panic!("no events") };
        let titles =
            events.iter().filter(|json| json["name"] == "thread_name" && json["ph"] == "M");
        let tracks: BTreeMap<_, _> =
            titles.map(|json| (json["tid"].as_u64(), text(&json["args"]["name"]))).collect();
        let nanos = |micros: &Value| (micros.as_f64().unwrap_or(0.0) * 1000.0).round() as u64;
        let event = |json: Value| Event {
            phase: text(&json["ph"]),
            name: text(&json["name"]),
            track: tracks[&json["tid"].as_u64()].clone(),
            start: nanos(&json["ts"]),
            end: nanos(&json["ts"]) + nanos(&json["dur"]),
            json,
        };
        let mut events: Vec<_> =
            events.into_iter().filter(|json| json["ph"] != "M").map(event).collect();
        events.sort_by_key(|event| event.start);
        let document = Self { events, other: root["otherData"].take() };
        document.assert_no_slices_overlap();
        Ok(document)
    }

    fn assert_no_slices_overlap(&self) {
        let mut last = BTreeMap::new();
        for slice in self.of("X") {
            if let Some(before) = last.insert(&slice.track, slice) {
                assert!(before.end <= slice.start, "{before:?} overlaps {slice:?}");
            }
        }
    }

    pub fn assert_agrees_with(&self, summary: TraceSummary) {
        assert_eq!(self.other["written"], summary.written);
        assert_eq!(self.other["dropped"], summary.dropped);
        let gaps = self.slices("events dropped");
        let counts = gaps.iter().map(|gap| gap.json["args"]["count"].as_u64().unwrap());
        assert_eq!(counts.sum::<u64>(), summary.dropped);
    }

    pub fn of(&self, phase: &str) -> impl Iterator<Item = &Event> {
        self.events.iter().filter(move |event| event.phase == phase)
    }

    pub fn slices(&self, name: &str) -> Vec<&Event> {
        self.of("X").filter(|slice| slice.name == name).collect()
    }

    pub fn marks(&self, name: &str) -> Vec<&Event> {
        self.of("i").filter(|mark| mark.name == name).collect()
    }

    /// The slice that `event` is in.
    pub fn around(&self, event: &Event) -> &Event {
        let holds = |slice: &&Event| (slice.start..slice.end).contains(&event.start);
        let found = self.of("X").filter(|slice| slice.track == event.track).find(holds);
        found.unwrap_or_else(|| panic!("{event:?} is in no slice"))
    }

    /// The slices from which arrows lead to those called `name`, in order.
    pub fn wakers_of(&self, name: &str) -> Vec<&Event> {
        let waker = |head: &Event| {
            let tail = self.of("s").find(|tail| tail.json["id"] == head.json["id"]).unwrap();
            assert!(tail.start <= head.start && head.json["bp"] == "e");
            self.around(tail)
        };
        self.of("f").filter(|head| self.around(head).name == name).map(waker).collect()
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

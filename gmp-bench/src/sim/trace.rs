//! A run as Chrome trace JSON, with one track for each P.

use std::io::{self, Write};

use gmp_core::{Event, Nanos};
use serde_json::{Value, json};

use super::recorder::{Entry, What};

/// All that the Ps did in one run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trace {
    pub(super) procs: usize,
    pub(super) entries: Vec<Entry>,
}

impl Trace {
    /// Writes it in the format that Perfetto and `chrome://tracing` open.
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        let label = |kind, tid, name| json!({"ph": "M", "pid": 1, "tid": tid, "name": kind, "args": {"name": name}});
        write!(out, "{{\"traceEvents\":[{}", label("process_name", 0, "gmp (simulated)".into()))?;
        let tracks = (0..self.procs).map(|proc| label("thread_name", proc, format!("P{proc}")));
        for event in tracks.chain(self.entries.iter().map(describe)) {
            write!(out, ",\n{event}")?;
        }
        writeln!(out, "]}}")?;
        out.flush()
    }
}

fn describe(entry: &Entry) -> Value {
    let micros = |time: Nanos| time as f64 / 1e3;
    let mut event = match entry.what {
        What::Ran { task, time } => {
            json!({"ph": "X", "name": format!("G{task}"), "dur": micros(time)})
        }
        What::Event(Event::Stole { victim, count }) => {
            json!({"ph": "i", "s": "t", "name": "Stole", "args": {"victim": victim, "count": count}})
        }
        What::Event(event) => json!({"ph": "i", "s": "t", "name": format!("{event:?}")}),
    };
    event["pid"] = 1.into();
    event["tid"] = entry.proc.into();
    event["ts"] = micros(entry.at).into();
    event
}

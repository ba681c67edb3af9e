//! All that the scheduler counts or traces. This module only records; `diagnostics` reads.

mod counters;
mod latency;
mod track;

pub(crate) use counters::Counters;
pub use counters::ProcStats;
pub(crate) use latency::Latencies;
pub use latency::Latency;
pub(crate) use track::{Record, RecordKind, Track};

use std::sync::Arc;

/// The records of one runtime. Each P has its [`Counters`] beside its queue.
pub(crate) struct Events {
    pub latencies: Latencies,
    /// A trace's buffer for each P.
    pub proc_tracks: Box<[Arc<Track>]>,
    /// And one for threads that hold no P.
    pub outside_track: Track,
}

impl Events {
    pub fn new(procs: usize) -> Self {
        Self {
            latencies: Latencies::default(),
            proc_tracks: (0..procs).map(|_| Arc::default()).collect(),
            outside_track: Track::default(),
        }
    }

    /// Each P's track, in order, and then the one for threads with no P.
    pub fn tracks(&self) -> impl Iterator<Item = &Track> {
        self.proc_tracks.iter().map(|track| &**track).chain([&self.outside_track])
    }
}

//! All that the scheduler counts or traces. This module only records; `diagnostics` reads.

mod counters;
mod flight;
mod latency;
mod ring;
mod track;

pub(crate) use counters::Counters;
pub use counters::ProcStats;
pub(crate) use flight::{EVENT_SIZE, Flight, FlightEvent, shortened};
pub(crate) use latency::Latencies;
pub use latency::{Latency, LatencyBuckets};
pub(crate) use track::{Record, RecordKind, Track};

use crate::util::lock::Lock;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

/// Where one track's events go: to a trace, to the flight recorder, to both or to neither.
#[derive(Default)]
pub(crate) struct Recorders {
    pub trace: Track,
    pub flight: Flight,
}

impl Recorders {
    /// Records for the one thread that holds this track's P. It neither allocates nor waits.
    #[inline]
    pub fn record(&self, what: impl Fn() -> RecordKind) {
        self.trace.record(&what);
        if self.flight.is_on() {
            self.flight.record(&what());
        }
    }
}

/// The records of one runtime. Each P has its [`Counters`] beside its queue.
pub(crate) struct Events {
    pub latencies: Latencies,
    /// A track for each P.
    pub proc_tracks: Box<[Arc<Recorders>]>,
    /// And one for threads that hold no P.
    outside_track: Recorders,
    /// Those threads take turns at its flight recorder.
    outside_turn: Lock<()>,
    pub has_flight_recorder: Lock<bool>,
    /// How many Gs were spawned by threads that do not work for the runtime.
    pub spawned_outside: AtomicU64,
}

impl Events {
    pub fn new(procs: usize) -> Self {
        Self {
            latencies: Latencies::default(),
            proc_tracks: (0..procs).map(|_| Arc::default()).collect(),
            outside_track: Recorders::default(),
            outside_turn: Lock::new(()),
            has_flight_recorder: Lock::new(false),
            spawned_outside: AtomicU64::new(0),
        }
    }

    /// Records for a thread that holds no P.
    pub fn record_outside(&self, what: RecordKind) {
        if self.outside_track.flight.is_on() {
            let _turn = self.outside_turn.lock();
            self.outside_track.flight.record(&what);
        }
        self.outside_track.trace.record_shared(what);
    }

    /// Each P's track, in order, and then the one for threads with no P.
    pub fn tracks(&self) -> impl Iterator<Item = &Recorders> {
        self.proc_tracks.iter().map(|track| &**track).chain([&self.outside_track])
    }
}

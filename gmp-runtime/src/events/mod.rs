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
use gmp_core::ProcTable;
use gmp_core::tuning::{ALL_TRACKS_CAPACITY, FEWEST_RECORDED_EVENTS, TRACK_CAPACITY};
use std::sync::Arc;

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
    pub proc_tracks: ProcTable<Arc<Recorders>>,
    /// And one for threads that hold no P.
    outside_track: Recorders,
    /// Its place among the tracks, which is after the Ps that the runtime started with.
    outside_number: usize,
    /// Those threads take turns at its flight recorder.
    outside_turn: Lock<()>,
    /// Held while a track is added, and while all are started or stopped.
    pub recording: Lock<Recording>,
}

/// What is being recorded, and so what a track that is added has to begin with.
#[derive(Default)]
pub(crate) struct Recording {
    pub is_tracing: bool,
    /// How many events a flight recorder may yet give room to.
    pub spare_flight_events: Option<usize>,
}

/// How many records each of `tracks` holds for a trace.
pub(crate) fn trace_capacity(tracks: usize) -> usize {
    TRACK_CAPACITY.min(ALL_TRACKS_CAPACITY / tracks)
}

impl Events {
    pub fn new(procs: usize, most_procs: usize) -> Self {
        let events = Self {
            latencies: Latencies::default(),
            proc_tracks: ProcTable::with_capacity(most_procs),
            outside_track: Recorders::default(),
            outside_number: procs,
            outside_turn: Lock::new(()),
            recording: Lock::default(),
        };
        events.grow_to(procs);
        events
    }

    /// Sees that there are tracks for `procs` Ps.
    pub fn grow_to(&self, procs: usize) {
        let mut recording = self.recording.lock();
        self.proc_tracks.grow_to(procs, |proc| {
            let track = Recorders::default();
            if recording.is_tracing {
                track.trace.open(trace_capacity(procs + 1));
            }
            if let Some(spare) = &mut recording.spare_flight_events {
                let capacity_log = FEWEST_RECORDED_EVENTS.max(*spare / (procs - proc)).ilog2();
                *spare = spare.saturating_sub(1 << capacity_log);
                // Without the memory, this P is only left out of the recording.
                _ = track.flight.start(capacity_log);
            }
            Arc::new(track)
        });
    }

    /// Records for a thread that holds no P.
    pub fn record_outside(&self, what: RecordKind) {
        if self.outside_track.flight.is_on() {
            let _turn = self.outside_turn.lock();
            self.outside_track.flight.record(&what);
        }
        self.outside_track.trace.record_shared(what);
    }

    /// Every track. One that is added later comes at the end, so none changes its number.
    pub fn tracks(&self) -> impl Iterator<Item = &Recorders> {
        let of_procs = || self.proc_tracks.iter().map(|track| &**track);
        let first = of_procs().take(self.outside_number);
        first.chain([&self.outside_track]).chain(of_procs().skip(self.outside_number))
    }

    /// The number of the track for threads with no P.
    pub fn outside_number(&self) -> usize {
        self.outside_number
    }
}

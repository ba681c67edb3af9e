//! Keeping the latest events in memory, and saving them as a trace.

use super::TraceSummary;
use super::moment::Moment;
use super::output::Output;
use super::timeline::Timeline;
use crate::diagnostics::{Stall, StallHook, stall_watch};
use crate::events::{EVENT_SIZE, FlightEvent, RecordKind, shortened};
use crate::g::Id;
use crate::sched::{MonitorThread, Shared, blocking};
use crate::sys;
use crate::util::lock::Lock;
use gmp_core::Nanos;
use gmp_core::tuning::{
    FEWEST_RECORDED_EVENTS, MOST_RECORDED_BYTES, SAVED_EVENT_BYTES, STALL_SAVE_INTERVAL,
    TRACE_FLUSH_BYTES,
};
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io, iter};

/// The latest events of a runtime. See [`Handle::flight_recorder`](crate::Handle::flight_recorder).
///
/// Recording stops when the last clone is dropped.
#[derive(Clone)]
#[must_use = "dropping this stops the recording"]
pub struct FlightRecorder(Arc<Recording>);

struct Recording {
    runtime: Arc<Shared>,
    began: Moment,
    /// The number of each track's first event. For a track that is added later, it is zero.
    firsts: Vec<u64>,
}

/// One step in drawing a track.
enum Step {
    Event(FlightEvent),
    /// The track's oldest events are gone, from here to `Recovered`.
    Overwritten(u64),
    Recovered,
}

impl FlightRecorder {
    pub(crate) fn start(runtime: &Arc<Shared>, bytes: usize) -> io::Result<Self> {
        let (events, tracks) = (&runtime.events, runtime.events.tracks().count());
        let least = tracks * FEWEST_RECORDED_EVENTS * EVENT_SIZE;
        if !(least..=MOST_RECORDED_BYTES).contains(&bytes) {
            let problem = format!(
                "flight_recorder({bytes}) is not from {least} to {MOST_RECORDED_BYTES} bytes"
            );
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        sys::choose_ticks();
        // It is declared first, since dropping it takes the lock.
        let mut recording;
        let mut state = events.recording.lock();
        if state.spare_flight_events.is_some() {
            return Err(io::Error::new(
                io::ErrorKind::ResourceBusy,
                "this runtime has a flight recorder already",
            ));
        }
        recording =
            Recording { runtime: Arc::clone(runtime), began: Moment::now(), firsts: Vec::new() };
        let (room, tracks) = (bytes / EVENT_SIZE, events.tracks().count());
        let capacity_log = FEWEST_RECORDED_EVENTS.max(room / tracks).ilog2();
        state.spare_flight_events = Some(room.saturating_sub(tracks << capacity_log));
        for track in events.tracks() {
            recording.firsts.push(track.flight.start(capacity_log)?);
        }
        runtime.flags.set_recording(true);
        Ok(Self(Arc::new(recording)))
    }

    /// Writes what has been kept to `path`, as a trace that Perfetto opens. It replaces what the file
    /// held, and recording goes on. In the summary, `dropped` counts the events that were overwritten, or
    /// that were left out to keep the file within its limit.
    ///
    /// # Errors
    /// As for [`Handle::trace`](crate::Handle::trace) and [`Trace::finish`](crate::Trace::finish).
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<TraceSummary> {
        self.0.save(path.as_ref())
    }

    /// Saves to `path` when a G has blocked or hogged for `threshold`, as
    /// [`Builder::on_stall`](crate::Builder::on_stall) defines that, and prints the stall. A later stall
    /// replaces the file, if ten seconds have passed. This lasts for as long as the recorder.
    ///
    /// # Errors
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) if `threshold` is under a millisecond, or the OS's
    /// error if it refuses a thread.
    pub fn save_on_stall(&self, threshold: Duration, path: impl Into<PathBuf>) -> io::Result<()> {
        if threshold < Duration::from_millis(1) {
            let problem =
                format!("save_on_stall({threshold:?}, ..) has a threshold under a millisecond");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        let (recording, path) = (Arc::downgrade(&self.0), path.into());
        let (watched, last_save) = (recording.clone(), Lock::new(None::<(Stall, Nanos)>));
        let save = move |stall: &Stall| {
            // A stall is reported again as it goes on, by when its beginning may have been overwritten.
            let is_covered = last_save.lock().as_ref().is_some_and(|(last, at)| {
                sys::now() - at < STALL_SAVE_INTERVAL
                    || (last.id == stall.id && sys::now() - at < sys::to_nanos(stall.duration))
            });
            let Some(recording) = recording.upgrade().filter(|_| !is_covered) else { return };
            match recording.save(&path) {
                Ok(_) => sys::warn(format_args!("{stall}. The latest events are in {path:?}")),
                Err(error) => sys::warn(format_args!("{stall}, but {error}")),
            }
            *last_save.lock() = Some((stall.clone(), sys::now()));
        };
        let hook = StallHook { threshold, call: Arc::new(save) };
        let watch = move |it: &_| stall_watch::run(it, &hook, || watched.strong_count() > 0);
        MonitorThread::start(&self.0.runtime, "gmp-stalls", watch)
    }
}

impl Recording {
    fn save(&self, path: &Path) -> io::Result<TraceSummary> {
        // The events are read first, since opening the file may take long enough to lose them.
        blocking(|| self.write(self.steps(), Moment::now(), path)).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot write a trace to {path:?}: {error}"))
        })
    }

    /// Those of all tracks, in the order of their ticks.
    fn steps(&self) -> Vec<(sys::Ticks, usize, Step)> {
        // A file stops at its limit, which must not cost it the newest events.
        let most =
            Output::limit() / SAVED_EVENT_BYTES / self.runtime.events.tracks().count() as u64;
        let tracks = self.runtime.events.tracks().zip(self.firsts.iter().chain(iter::repeat(&0)));
        let tracks: Vec<_> = tracks.map(|(track, &first)| track.flight.read(first, most)).collect();
        let oldest = |events: &[(sys::Ticks, _)]| events.first().map(|(at, _)| *at);
        let start = tracks.iter().filter_map(|(events, _)| oldest(events)).min().unwrap_or(0);
        let mut steps = Vec::new();
        for (track, (events, overwritten)) in tracks.into_iter().enumerate() {
            if let Some(at) = oldest(&events).filter(|_| overwritten > 0) {
                steps.extend([
                    (start, track, Step::Overwritten(overwritten)),
                    (at, track, Step::Recovered),
                ]);
            }
            steps.extend(events.into_iter().map(|(at, event)| (at, track, Step::Event(event))));
        }
        steps.sort_by_key(|(at, ..)| *at);
        steps
    }

    fn write(
        &self,
        steps: Vec<(sys::Ticks, usize, Step)>,
        end: Moment,
        path: &Path,
    ) -> io::Result<TraceSummary> {
        let (mut output, names) = (Output::create(path)?, self.names());
        let mut timeline = Timeline::new(&self.runtime).without_counters();
        let start = steps.first().map_or(end.nanos, |(at, ..)| self.began.time_between(end, *at));
        for (at, track, step) in steps {
            let time = self.began.time_between(end, at) - start;
            match step {
                Step::Event(FlightEvent::Run(g, label)) => {
                    timeline.draw_run(track, time, g, label, names.get(&g).cloned())
                }
                Step::Event(FlightEvent::Wake(g)) => {
                    timeline.draw(track, time, RecordKind::Wake(g))
                }
                Step::Event(FlightEvent::Proc(event)) => {
                    timeline.draw(track, time, RecordKind::Proc(event))
                }
                Step::Overwritten(count) => timeline.draw(track, time, RecordKind::Dropped(count)),
                Step::Recovered => timeline.draw(track, time, RecordKind::Recovered),
            }
            if timeline.text.len() >= TRACE_FLUSH_BYTES {
                output.append(&mut timeline, time)?;
            }
        }
        output.finish(&mut timeline, end.nanos - start)?;
        Ok(timeline.summary())
    }

    /// Those of the Gs that are still live.
    fn names(&self) -> FxHashMap<Id, Arc<str>> {
        let (gs, mut names) = (&self.runtime.gs, FxHashMap::default());
        gs.scan(|batch| {
            let named = batch.iter().filter(|g| g.label.is_named());
            names.extend(named.filter_map(|g| Some((shortened(g.id), gs.name_of(g.address)?))));
        });
        names
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.runtime.flags.set_recording(false);
        let mut state = self.runtime.events.recording.lock();
        self.runtime.events.tracks().for_each(|track| track.flight.stop());
        state.spare_flight_events = None;
    }
}

impl fmt::Debug for FlightRecorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FlightRecorder").finish_non_exhaustive()
    }
}

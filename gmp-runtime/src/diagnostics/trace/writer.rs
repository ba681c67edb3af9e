//! Empties the tracks, and feeds their records to the timeline in the order of their times.

use super::TraceSummary;
use super::moment::Moment;
use super::output::Output;
use super::timeline::Timeline;
use crate::events::{Record, Track, trace_capacity};
use crate::sched::Shared;
use crate::sys;
use gmp_core::Nanos;
use gmp_core::tuning::{TRACE_FLUSH_BYTES, TRACE_FLUSH_INTERVAL};
use std::io;
use std::sync::Arc;

pub(super) struct Writer {
    /// Declared first, so that recording stops before the file is let go.
    recording: Recording,
    output: Output,
    timeline: Timeline,
    spare: Vec<Record>,
    /// Records that have been collected and not yet drawn, each with the number of its track.
    pending: Vec<(usize, Record)>,
    began: Nanos,
    /// Everything before this has been drawn.
    drawn: Moment,
    next_flush: Nanos,
}

/// The runtime records for as long as this lasts.
struct Recording(Arc<Shared>);

impl Writer {
    pub fn start(runtime: Arc<Shared>, output: Output) -> Self {
        sys::choose_ticks();
        let drawn = Moment::now();
        let capacity = trace_capacity(runtime.events.tracks().count());
        Self {
            timeline: Timeline::new(&runtime),
            recording: Recording::start(runtime, capacity),
            output,
            spare: Vec::with_capacity(capacity),
            pending: Vec::new(),
            began: drawn.nanos,
            drawn,
            next_flush: 0,
        }
    }

    /// Draws what has been recorded. Returns whether that was so much that the next round is urgent.
    pub fn round(&mut self) -> io::Result<bool> {
        // The time comes first: every earlier record, on every track, is then collected.
        let now = Moment::now();
        for (number, track) in self.recording.tracks().enumerate() {
            track.collect(&mut self.spare, |record| self.pending.push((number, record)));
        }
        let is_busy = self.pending.len() > self.spare.capacity() / 4;
        self.draw_until(now)?;
        if now.nanos >= self.next_flush && self.timeline.has_news() {
            self.next_flush = now.nanos + TRACE_FLUSH_INTERVAL;
            self.output.append(&mut self.timeline, now.nanos - self.began)?;
        }
        Ok(is_busy)
    }

    pub fn finish(mut self) -> io::Result<TraceSummary> {
        for (number, track) in self.recording.tracks().enumerate() {
            track.close(|record| self.pending.push((number, record)));
        }
        let now = Moment::now();
        self.draw_until(now)?;
        self.output.finish(&mut self.timeline, now.nanos - self.began)?;
        Ok(self.timeline.summary())
    }

    fn draw_until(&mut self, now: Moment) -> io::Result<()> {
        // Stable, and quick on what is a few sorted runs.
        self.pending.sort_by_key(|(_, record)| record.at);
        let due = self.pending.partition_point(|(_, record)| record.at <= now.ticks);
        let from = std::mem::replace(&mut self.drawn, now);
        for (track, Record { at, what }) in self.pending.drain(..due) {
            let time = from.time_between(now, at) - self.began;
            self.timeline.draw(track, time, what);
            if self.timeline.text.len() >= TRACE_FLUSH_BYTES {
                self.output.append(&mut self.timeline, time)?;
            }
        }
        Ok(())
    }
}

impl Recording {
    fn start(runtime: Arc<Shared>, capacity: usize) -> Self {
        let recording = Self(runtime);
        let mut state = recording.0.events.recording.lock();
        state.is_tracing = true;
        recording.tracks().for_each(|track| track.open(capacity));
        drop(state);
        recording.0.flags.set_tracing(true);
        recording
    }

    fn tracks(&self) -> impl Iterator<Item = &Track> {
        self.0.events.tracks().map(|it| &it.trace)
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.0.flags.set_tracing(false);
        self.0.events.recording.lock().is_tracing = false;
        self.tracks().for_each(|track| track.close(drop));
    }
}

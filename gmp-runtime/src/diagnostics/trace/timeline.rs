//! Makes slices, marks, counters and arrows of records that arrive in the order of their times.

use super::TraceSummary;
use super::json::Json;
use crate::events::RecordKind;
use crate::g::{Id, Label};
use crate::sched::Shared;
use gmp_core::tuning::TRACE_COUNTER_STEP;
use gmp_core::{Event, MachineId, Nanos, ProcActivity};
use rustc_hash::FxHashMap;
use std::ptr;
use std::sync::Arc;

pub(super) struct Timeline {
    /// What has been drawn and not yet written.
    pub text: String,
    tracks: Vec<TrackState>,
    /// The number of the track for threads with no P, whose counter is the global queue's.
    outside: usize,
    has_counters: bool,
    /// The track and time of each wake whose G has yet to run.
    wakes: FxHashMap<Id, (usize, Nanos)>,
    /// The G that each M last ran, if it has a name.
    names: FxHashMap<MachineId, (Id, Arc<str>)>,
    sites: Sites,
    /// How many tracks are dropping events. No arrow can be trusted meanwhile.
    dropping: usize,
    arrows: u64,
    summary: TraceSummary,
    /// The summary at the last end of the document, if no slice was open then.
    at_rest: Option<TraceSummary>,
}

struct TrackState {
    open: Option<(Nanos, Slice)>,
    queue: QueueCounter,
}

enum Slice {
    G {
        g: Id,
        label: Label,
        name: Option<Arc<str>>,
        /// The flight recorder has no room for it.
        machine: Option<MachineId>,
    },
    /// The rest of a foreign waker that lost its P.
    Waker,
    Activity(ProcActivity),
    Dropped(u64),
}

struct QueueCounter {
    name: String,
    /// When the value last changed, and to what.
    latest: (Nanos, u32),
    shown: Option<(Nanos, u32)>,
}

/// Spawn sites as JSON strings, by their addresses.
#[derive(Default)]
struct Sites(FxHashMap<usize, String>);

impl Timeline {
    pub fn new(runtime: &Shared) -> Self {
        let mut timeline = Self {
            text: String::new(),
            tracks: Vec::new(),
            outside: runtime.events.outside_number(),
            has_counters: true,
            wakes: FxHashMap::default(),
            names: FxHashMap::default(),
            sites: Sites::default(),
            dropping: 0,
            arrows: 0,
            summary: TraceSummary::default(),
            at_rest: None,
        };
        Json(&mut timeline.text).begin_document(&format!("gmp ({})", runtime.queue_name()));
        timeline.add_tracks(runtime.events.tracks().count());
        timeline
    }

    /// Sees that there are `count` tracks.
    fn add_tracks(&mut self, count: usize) {
        for track in self.tracks.len()..count {
            let proc = track - usize::from(track > self.outside);
            let (title, name) = match track == self.outside {
                false => (format!("P{proc}"), format!("P{proc} queue")),
                true => ("no P".to_owned(), "global queue".to_owned()),
            };
            (Json(&mut self.text).event("M", track, 0))
                .raw(r#","name":"thread_name","args":{"name":"#)
                .text(&title)
                .raw("}}")
                .event("M", track, 0)
                .raw(r#","name":"thread_sort_index","args":{"sort_index":"#)
                .number(track as u64)
                .raw("}}");
            let queue = QueueCounter { name, latest: (0, 0), shown: None };
            self.tracks.push(TrackState { open: None, queue });
        }
    }

    pub fn summary(&self) -> TraceSummary {
        self.summary
    }

    /// Whether the document would differ from when it was last ended.
    pub fn has_news(&self) -> bool {
        self.at_rest != Some(self.summary)
    }

    pub fn draw(&mut self, track: usize, time: Nanos, what: RecordKind) {
        self.add_tracks(track + 1);
        self.summary.written +=
            u64::from(!matches!(what, RecordKind::Dropped(_) | RecordKind::Recovered));
        match what {
            RecordKind::Run { g, label, name, machine, queued: [local, global] } => {
                let machine = machine as MachineId;
                match &name {
                    Some(name) => drop(self.names.insert(machine, (g, Arc::clone(name)))),
                    None => drop(self.names.remove(&machine)),
                }
                self.switch(track, time, Some(Slice::G { g, label, name, machine: Some(machine) }));
                self.arrow_to(g, track, time);
                self.count(track, time, local);
                self.count(self.outside, time, global);
            }
            RecordKind::Resume { g, machine } => {
                let slice = g.map_or(Slice::Waker, |(g, label)| {
                    let known = self.names.get(&machine).filter(|(last, _)| *last == g);
                    Slice::G {
                        g,
                        label,
                        name: known.map(|(_, name)| Arc::clone(name)),
                        machine: Some(machine),
                    }
                });
                self.switch(track, time, Some(slice));
            }
            RecordKind::Wake(g) => self.wake(track, time, g),
            RecordKind::Proc(event) => self.proc_event(track, time, event),
            RecordKind::Dropped(count) => {
                self.summary.dropped += count;
                self.dropping += 1;
                self.wakes.clear();
                self.names.clear();
                self.switch(track, time, Some(Slice::Dropped(count)));
            }
            RecordKind::Recovered => {
                self.dropping -= 1;
                self.switch(track, time, None);
            }
        }
    }

    /// Draws no counters, for records that do not have the queues' lengths.
    pub fn without_counters(mut self) -> Self {
        self.has_counters = false;
        self
    }

    /// Draws a run of which the flight recorder has kept only this.
    pub fn draw_run(
        &mut self,
        track: usize,
        time: Nanos,
        g: Id,
        label: Label,
        name: Option<Arc<str>>,
    ) {
        self.add_tracks(track + 1);
        self.summary.written += 1;
        self.switch(track, time, Some(Slice::G { g, label, name, machine: None }));
        self.arrow_to(g, track, time);
    }

    /// Draws the end that the document would have at `time`. Drawing can go on in its place.
    pub fn draw_end(&mut self, time: Nanos) {
        self.at_rest = Some(self.summary);
        for (track, state) in self.tracks.iter().enumerate() {
            if let Some((from, slice)) = &state.open {
                slice.draw(Json(&mut self.text).slice(track, *from, time), &mut self.sites);
                self.at_rest = None;
            }
            if self.has_counters && state.queue.is_behind() {
                state.queue.draw(&mut self.text, track);
            }
        }
        Json(&mut self.text).end_document(self.summary);
    }

    /// Ends the track's slice, and begins the `next`.
    fn switch(&mut self, track: usize, time: Nanos, next: Option<Slice>) {
        let open = &mut self.tracks[track].open;
        if let Some((from, slice)) = std::mem::replace(open, next.map(|slice| (time, slice))) {
            slice.draw(Json(&mut self.text).slice(track, from, time), &mut self.sites);
        }
    }

    fn begin_activity(&mut self, track: usize, time: Nanos, activity: ProcActivity) {
        if !matches!(self.tracks[track].open, Some((_, Slice::Activity(open))) if open == activity)
        {
            self.switch(track, time, Some(Slice::Activity(activity)));
        }
    }

    fn proc_event(&mut self, track: usize, time: Nanos, event: Event) {
        match event {
            Event::Began(activity) => self.begin_activity(track, time, activity),
            Event::Stole { victim, count } => {
                self.begin_activity(track, time, ProcActivity::Spinning);
                let mark = self.mark(track, time, "steal").raw(r#","args":{"from_p":"#);
                mark.number(victim as u64).field("count", count as u64).raw("}}");
            }
            Event::Overflowed => _ = self.mark(track, time, "overflow").raw("}"),
            Event::Parked => {
                self.switch(track, time, None);
                self.count(track, time, 0);
            }
            Event::HandedOff | Event::Preempted => {
                self.switch(track, time, None);
                let name = if event == Event::Preempted { "preempt" } else { "hand-off" };
                self.mark(track, time, name).raw("}");
            }
            _ => {}
        }
    }

    fn mark(&mut self, track: usize, time: Nanos, name: &str) -> Json<'_> {
        Json(&mut self.text).event("i", track, time).titled("sched", name).raw(r#","s":"t""#)
    }

    fn wake(&mut self, track: usize, time: Nanos, g: Id) {
        if self.tracks[track].open.is_none() {
            // A viewer draws an arrow only from a slice.
            Json(&mut self.text).slice(track, time, time + 2).titled("sched", "wake").raw("}");
        }
        if self.dropping == 0 {
            self.wakes.insert(g, (track, time));
        }
    }

    /// The head is just inside the slice that has begun, since viewers differ about its very edge.
    fn arrow_to(&mut self, g: Id, track: usize, time: Nanos) {
        let Some(tail) = self.wakes.remove(&g) else { return };
        self.arrows += 1;
        for (phase, (track, time), close) in
            [("s", tail, "}"), ("f", (track, time + 1), r#","bp":"e"}"#)]
        {
            let end = Json(&mut self.text).event(phase, track, time).titled("wake", "wake");
            end.field("id", self.arrows).raw(close);
        }
    }

    fn count(&mut self, track: usize, time: Nanos, value: u32) {
        let counter = &mut self.tracks[track].queue;
        if value == counter.latest.1 {
            return;
        }
        if counter.is_behind()
            && counter.shown.is_none_or(|(at, _)| time - at >= TRACE_COUNTER_STEP)
        {
            counter.draw(&mut self.text, track);
            counter.shown = Some(counter.latest);
        }
        counter.latest = (time, value);
    }
}

impl Slice {
    /// Completes the event that `json` has opened.
    fn draw(&self, json: Json<'_>, sites: &mut Sites) {
        match self {
            Self::G { g, label, name, machine } => {
                let site = sites.of(*label);
                let json = json.raw(r#","cat":"g","name":"#);
                let json = match name {
                    Some(name) => json.text(name),
                    None => json.raw(site),
                };
                let json = json.raw(r#","args":{"site":"#).raw(site);
                let json = json.field("g", g.number());
                match machine {
                    Some(machine) => json.field("m", *machine as u64),
                    None => json,
                }
                .raw("}}")
            }
            Self::Waker => json.titled("sched", "waker").raw("}"),
            Self::Activity(activity) => {
                let name = match activity {
                    ProcActivity::Spinning => "spinning",
                    ProcActivity::Timers => "timers",
                    ProcActivity::Netpoll => "netpoll",
                    ProcActivity::HandOver => "hand-over",
                    ProcActivity::Guest => "block_on",
                };
                json.titled("sched", name).raw("}")
            }
            Self::Dropped(count) => {
                let json = json.titled("sched", "events dropped");
                json.raw(r#","args":{"count":"#).number(*count).raw("}}")
            }
        };
    }
}

impl QueueCounter {
    fn is_behind(&self) -> bool {
        self.shown.is_none_or(|(_, value)| value != self.latest.1)
    }

    fn draw(&self, text: &mut String, track: usize) {
        let (time, value) = self.latest;
        let json = Json(text).event("C", track, time).titled("queue", &self.name);
        json.raw(r#","args":{"Gs":"#).number(value.into()).raw("}}");
    }
}

impl Sites {
    fn of(&mut self, label: Label) -> &str {
        let site = label.site();
        self.0.entry(ptr::from_ref(site).addr()).or_insert_with(|| {
            let mut json = String::new();
            Json(&mut json).text(&site.to_string());
            json
        })
    }
}

//! What each P did, and what went wrong. Recording costs no virtual time.

use std::cell::{Cell, RefCell};

use gmp_core::{Event, Nanos, ProcActivity, ProcId};

use super::engine;
use super::task::TaskId;

/// One thing on a P's track.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub proc: ProcId,
    pub at: Nanos,
    pub what: What,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum What {
    Ran { task: TaskId, time: Nanos },
    Event(Event),
}

#[derive(Default)]
pub(super) struct Totals {
    /// The time for which Ps ran Gs.
    pub busy: Nanos,
    /// The time that Ms spent choosing and looking for Gs.
    pub searching: Nanos,
    pub steals: u64,
    pub overflows: u64,
    pub handoffs: u64,
    pub preemptions: u64,
    pub longest_wait: Nanos,
}

/// The G on a P, and since when.
type Running = Cell<Option<(TaskId, Nanos)>>;

pub(super) struct Recorder {
    running: Box<[Running]>,
    /// Since when each P has been choosing a G or looking for one.
    searching: Box<[Cell<Option<Nanos>>]>,
    /// The first promise that the scheduler has broken.
    pub violation: RefCell<Option<String>>,
    pub totals: RefCell<Totals>,
    pub log: Option<RefCell<Vec<Entry>>>,
}

impl Recorder {
    pub fn new(procs: usize, keeps_log: bool) -> Self {
        let running = vec![Cell::new(None); procs].into();
        let (searching, log) =
            (vec![Cell::new(None); procs].into(), keeps_log.then(RefCell::default));
        Self { running, searching, violation: RefCell::default(), totals: RefCell::default(), log }
    }

    /// Ends the run, because the scheduler has broken a promise.
    pub fn fail(&self, why: String) {
        let at = engine::now() as f64 / 1e6;
        self.violation.borrow_mut().get_or_insert(format!("{why}, at {at:.3} ms"));
    }

    pub fn begin_run(&self, proc: ProcId, task: TaskId) {
        self.running[proc].set(Some((task, engine::now())));
    }

    fn end_run(&self, proc: ProcId) {
        if let Some((task, at)) = self.running[proc].take() {
            let time = engine::now().saturating_sub(at);
            self.totals.borrow_mut().busy += time;
            self.note(Entry { proc, at, what: What::Ran { task, time } });
        }
    }

    /// Notes that a G which was runnable `since` then has got a P.
    pub fn waited(&self, since: Nanos) {
        let longest = &mut self.totals.borrow_mut().longest_wait;
        *longest = engine::now().saturating_sub(since).max(*longest);
    }

    pub fn record(&self, proc: ProcId, event: Event) {
        if matches!(event, Event::Choosing | Event::HandedOff | Event::Preempted) {
            self.end_run(proc);
        }
        let (mut totals, now) = (self.totals.borrow_mut(), engine::now());
        let searching = self.searching[proc].take();
        totals.searching += searching.map_or(0, |since| now.saturating_sub(since));
        let goes_on =
            matches!(event, Event::Stole { .. } | Event::Overflowed) && searching.is_some();
        if goes_on || matches!(event, Event::Choosing | Event::Began(ProcActivity::Spinning)) {
            self.searching[proc].set(Some(now));
        }
        match event {
            Event::Stole { .. } => totals.steals += 1,
            Event::Overflowed => totals.overflows += 1,
            Event::HandedOff => totals.handoffs += 1,
            Event::Preempted => totals.preemptions += 1,
            Event::Parked => {}
            _ => return,
        }
        self.note(Entry { proc, at: now, what: What::Event(event) });
    }

    fn note(&self, entry: Entry) {
        if let Some(log) = &self.log {
            log.borrow_mut().push(entry);
        }
    }
}

//! Finding Gs that can never run again. There are two proofs, since neither covers the other.
//!
//! | file | proves that | needs |
//! |---|---|---|
//! | `graph.rs` | some Gs wait only for each other's locks and ends, or have no waker | nothing of the rest of the process |
//! | `whole.rs` | nothing in the process can run, whatever it waits on | every thread to be asleep in the runtime |

mod graph;
mod guards;
mod holder;
mod stuck;
mod suspects;
mod whole;

pub(super) use graph::find_stuck;
pub(crate) use holder::{Hold, Holder};
pub(super) use stuck::write_stuck;
pub use stuck::{Awaited, Stuck, Waiter};
pub(super) use suspects::{Suspects, is_leaked};

use crate::sched::Shared;
use crate::sys;
use gmp_core::tuning::{STUCK_LOOK_IN_PLACE, STUCK_LOOK_INTERVAL, STUCK_LOOK_SPACING, WAIT_TICK};
use gmp_core::{NEVER, Nanos};
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::thread;
use whole::WholeWatch;

/// Reports deadlocks unasked. The spawner keeps it.
pub(crate) struct DeadlockWatch {
    whole: WholeWatch,
    next_look: Nanos,
    last_look: Option<Nanos>,
    /// That of the last look that has ended.
    cost: Nanos,
    /// Locked throughout a look.
    history: Arc<Mutex<History>>,
}

#[derive(Default)]
struct History {
    reported: BTreeSet<stuck::Likeness>,
    /// The CPU time that the last look took.
    cost: Nanos,
}

impl DeadlockWatch {
    pub fn new() -> Self {
        Self {
            whole: WholeWatch::new(),
            next_look: NEVER,
            last_look: None,
            cost: 0,
            history: Arc::default(),
        }
    }

    /// Looks if that is due, and returns when to call again.
    pub fn look_if_due(&mut self, runtime: &Arc<Shared>) -> Nanos {
        let at_whole = self.whole.look_if_due(runtime);
        if self.whole.has_reported() || !runtime.settings.deadlock_report {
            return at_whole;
        }
        self.cost = self.history.try_lock().map_or(self.cost, |history| history.cost);
        if self.next_look != NEVER && sys::now() >= self.next_look {
            (self.next_look, self.last_look) = (NEVER, Some(sys::now()));
            runtime.wait_clock.clear_moved();
            self.start_look(runtime);
        }
        // The first look comes early. Most runtimes that go idle then need no other, and stay asleep.
        if self.next_look == NEVER && runtime.wait_clock.has_moved() {
            let pause = STUCK_LOOK_INTERVAL.max(self.cost * STUCK_LOOK_SPACING);
            self.next_look = self.last_look.map_or(0, |it| it + pause).max(sys::now() + WAIT_TICK);
        }
        at_whole.min(self.next_look)
    }

    /// A P may be waiting for the spawner. So a long look gets a thread, and so does a report, since
    /// standard error may block.
    fn start_look(&self, runtime: &Arc<Shared>) {
        let is_long = runtime.gs.lent() + runtime.threads.alive() > STUCK_LOOK_IN_PLACE;
        let (history, runtime) = (Arc::clone(&self.history), Arc::clone(runtime));
        let look = move || history.try_lock().ok()?.look(&runtime);
        let thread = || thread::Builder::new().name("gmp-deadlock".to_owned());
        if is_long {
            // If it is refused, the next look will do.
            _ = thread().spawn(move || look().inspect(|report| sys::print_to_stderr(report)));
        } else if let Some(report) = look() {
            let copy = report.clone();
            if thread().spawn(move || sys::print_to_stderr(&copy)).is_err() {
                sys::print_to_stderr(&report);
            }
        }
    }
}

impl History {
    /// Returns a report, if there is something new to report.
    fn look(&mut self, runtime: &Shared) -> Option<String> {
        // By the wall clock, a look that had to wait for a core would put the next off for minutes.
        let cpu_time = || sys::OsThread::current().cpu_time().unwrap_or_else(sys::now);
        let (began, mut suspects) = (cpu_time(), Suspects::new(runtime));
        runtime.gs.scan(|batch| suspects.add(batch));
        if suspects.has_recent_waits {
            // That asks for another look, by when they will be old enough.
            runtime.advance_wait_clock();
        }
        suspects.excuse_those_awaiting_abort();
        let is_news = |it: &Stuck| it.is_fault() && !self.reported.contains(&it.likeness());
        let mut stuck = find_stuck(runtime, &suspects, |all| all.iter().any(is_news));
        self.cost = cpu_time().saturating_sub(began);
        if !stuck.iter().any(is_news) || runtime.flags.is_closing() {
            return None;
        }
        stuck.retain(Stuck::is_fault);
        self.reported.extend(stuck.iter().map(Stuck::likeness));
        let mut report = "gmp: deadlock: ".to_owned();
        write_stuck(&mut report, &stuck).ok()?;
        Some(report + "\n")
    }
}

//! The scheduler's invariants, checked from outside between the steps of an erratic run.

use gmp_core::{Counts, Nanos, Preemption, RunQueue};

use super::host::SimScheduler;
use super::task::{G, State, TaskId};
use super::{engine, memory};

/// How long queued work may go with an idle P and no spinner: the time for the responsible M to
/// get from queueing it to raising the count, through stalls and a few sleeps on the lock of the idle lists.
const UNATTENDED_LIMIT: Nanos = 400_000;

/// How long one G or due timer may wait while a P is idle: two of the watcher's longest intervals,
/// a round of sysmon, and the time to start the threads.
const IDLE_LIMIT: Nanos = 4_000_000;

/// How long any G may wait. A random script holds less work than this, apart from its rivals.
const STARVATION_LIMIT: Nanos = 1_000_000_000;

/// A run that goes on for longer has lost a G, or never goes idle.
const RUN_LIMIT: Nanos = 10 * STARVATION_LIMIT;

/// The time between looks at every G.
const SWEEP_INTERVAL: Nanos = 250_000;

#[derive(Default)]
pub(super) struct Audit {
    /// Under `Adaptive`, a suspended hog waits for its turn to run without a P.
    hogs_need_procs: bool,
    /// The last times at which no work was unattended, and at which no P was idle.
    attended_at: Nanos,
    all_busy_at: Nanos,
    was_unattended: bool,
    had_idle_proc: bool,
    next_sweep: Nanos,
    /// The Gs that have not been seen to end, out of the first `known`.
    live: Vec<TaskId>,
    known: usize,
}

impl Audit {
    pub fn new(preemption: Preemption) -> Self {
        Self { hogs_need_procs: preemption != Preemption::Adaptive, ..Self::default() }
    }

    pub fn inspect<Q: RunQueue<G>>(&mut self, scheduler: &SimScheduler<Q>) {
        // The counts agree with each other only while nobody is changing them under the lock.
        if memory::idle_lists_are_locked() {
            return;
        }
        let now = engine::now();
        let Counts { idle_procs, spinning, global_queue, suspended, .. } = scheduler.counts();
        let procs = scheduler.procs();
        // Not the scheduler's own count, which includes Ms that are about to be turned away.
        if scheduler.host().spinners.get() > procs.div_ceil(2) {
            scheduler
                .host()
                .recorder
                .fail(format!("{} Ms spin on {procs} Ps", scheduler.host().spinners.get()));
        }

        // The state that the last look saw has lasted until now.
        if !self.was_unattended {
            self.attended_at = now;
        }
        if !self.had_idle_proc {
            self.all_busy_at = now;
        }
        self.had_idle_proc = idle_procs > 0;
        // One G on a P may be about to run there. The sweep deals with it if it is not.
        self.was_unattended = self.had_idle_proc
            && spinning == 0
            && (global_queue > 0
                || suspended > 0 && self.hogs_need_procs
                || (0..procs).any(|proc| scheduler.queued(proc) > 1));
        if now - self.attended_at > UNATTENDED_LIMIT {
            scheduler
                .host()
                .recorder
                .fail("a P stays idle while work is queued, and no M looks for it".into());
        }
        if now >= self.next_sweep {
            self.next_sweep = now + SWEEP_INTERVAL;
            self.sweep(scheduler, now);
        }
    }

    fn sweep<Q: RunQueue<G>>(&mut self, scheduler: &SimScheduler<Q>, now: Nanos) {
        let tasks = scheduler.host().tasks.all.borrow();
        self.live.extend(self.known..tasks.len());
        self.known = tasks.len();
        self.live.retain(|&id| tasks[id].state.get() != State::Done);
        for &id in &self.live {
            let state = tasks[id].state.get();
            let (State::Runnable(since)
            | State::Pinned(since)
            | State::Suspended(since)
            | State::Sleeping(since)) = state
            else {
                continue;
            };
            let needs_proc = self.hogs_need_procs || state != State::Suspended(since);
            if needs_proc && now.saturating_sub(since.max(self.all_busy_at)) > IDLE_LIMIT {
                scheduler.host().recorder.fail(format!("G{id} stays {state:?} while a P is idle"));
            } else if now.saturating_sub(since) > STARVATION_LIMIT {
                scheduler.host().recorder.fail(format!("G{id} starves: it is still {state:?}"));
            }
        }
        if now > RUN_LIMIT {
            scheduler.host().recorder.fail("the run does not end".into());
        }
    }

    /// Checks a run in which every thread has gone to sleep for good.
    pub fn conclude<Q: RunQueue<G>>(scheduler: &SimScheduler<Q>) {
        for (id, task) in scheduler.host().tasks.all.borrow().iter().enumerate().rev() {
            match task.state.get() {
                State::Done => {}
                // Its partner may have ended first.
                State::Waiting if task.in_background => {}
                state => {
                    return scheduler
                        .host()
                        .recorder
                        .fail(format!("G{id} never ended: it is {state:?}"));
                }
            }
        }
        // After a violation, the run has been cut short with the idle lists in any state.
        if !memory::idle_lists_are_locked() {
            let counts = scheduler.counts();
            if counts.idle_procs != scheduler.procs() || counts.spinning != 0 {
                scheduler
                    .host()
                    .recorder
                    .fail(format!("every M sleeps, yet the counts are {counts:?}"));
            }
        }
    }
}

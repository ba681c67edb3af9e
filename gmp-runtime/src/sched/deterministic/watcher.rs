//! The thread that sees to it that a deterministic runtime never hangs in silence.

use super::Deterministic;
use super::state::Holder;
use crate::sched::Shared;
use crate::sys;
use gmp_core::tuning::{KEEP_PROC_ASLEEP, LONG_WAIT_NOTICE, OUTSIDE_WAKE_LIMIT, WATCH_INTERVAL};
use gmp_core::{Event, Nanos};
use std::sync::Arc;
use std::time::Duration;

/// Tells for how much real time a value has stayed the same.
struct Unchanged<T>(Option<(T, Nanos)>);

impl<T: PartialEq> Unchanged<T> {
    /// `None` starts the time again.
    fn time(&mut self, value: Option<T>) -> Nanos {
        let now = sys::now();
        if self.0.as_ref().map(|(seen, _)| seen) != value.as_ref() {
            self.0 = value.map(|value| (value, now));
        }
        self.0.as_ref().map_or(0, |(_, since)| now - since)
    }
}

impl Deterministic {
    /// Runs until the runtime has stopped. `sleep` may return early.
    pub(in crate::sched) fn watch(&self, runtime: &Arc<Shared>, sleep: impl Fn(Nanos)) {
        let (mut asleep, mut paused, mut waiting) =
            (Unchanged(None), Unchanged(None), Unchanged(None));
        let mut has_told = false;
        loop {
            sleep(sys::now() + WATCH_INTERVAL);
            if runtime.flags.is_stopped() {
                return;
            }
            self.take_proc_from_sleeper(runtime, &mut asleep);
            self.run_without_guest(runtime, &mut paused);
            has_told = has_told || self.tell_of_long_wait(runtime, &mut waiting);
        }
    }

    fn take_proc_from_sleeper(&self, runtime: &Arc<Shared>, asleep: &mut Unchanged<u64>) {
        let state = self.state.lock();
        let (holder, run, is_idle) = (state.holder(), state.runs, state.holder_is_idle);
        drop(state);
        let Holder::Thread(thread) = holder else { return };
        let sleeps = !is_idle && runtime.threads.machines.get(thread).is_asleep();
        if asleep.time(sleeps.then_some(run)) < KEEP_PROC_ASLEEP {
            return;
        }
        let mut state = self.state.lock();
        if state.runs == run && !state.holder_is_idle {
            state.block(thread);
            self.record(runtime, Event::HandedOff);
            self.pass_proc(state, runtime);
        }
    }

    /// The thread that has spawned or woken a G may be waiting for it, in some way that is not `block_on`.
    fn run_without_guest(&self, runtime: &Arc<Shared>, paused: &mut Unchanged<u64>) {
        let mut state = self.state.lock();
        let has_work = state.has_work_from_outside && state.holder() == Holder::Nobody;
        if paused.time(has_work.then_some(state.runs)) >= OUTSIDE_WAKE_LIMIT {
            (state.runs_without_guest, state.has_work_from_outside) = (true, false);
            self.pass_proc(state, runtime);
            sys::warn(format_args!(
                "no thread is in `block_on`, so the Gs of seed {} run without one, and may not repeat",
                self.seed.number
            ));
        }
    }

    /// Prints the dump if no guest has begun a run for long. Returns whether it did.
    fn tell_of_long_wait(&self, runtime: &Shared, waiting: &mut Unchanged<u64>) -> bool {
        let state = self.state.lock();
        let is_long =
            waiting.time(state.has_guests().then_some(state.guest_runs)) >= LONG_WAIT_NOTICE;
        drop(state);
        if is_long {
            sys::warn(format_args!(
                "with seed {}, `block_on` has made no progress in {:?} of real time. No G is preempted, \
                 the virtual clock stands still while one blocks or computes, and a ticker can hide a \
                 deadlock\n{}",
                self.seed.number,
                Duration::from_nanos(LONG_WAIT_NOTICE),
                (self.seed.dump)(runtime),
            ));
        }
        is_long
    }
}

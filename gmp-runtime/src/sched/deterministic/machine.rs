//! An M's loop: it calls the wakers that are due, picks a G, and moves the clock when there is none.

use super::Deterministic;
use super::state::State;
use crate::context::{budget, seed_random};
use crate::g::{GKind, Runnable};
use crate::sched::{Shared, Worker};
use crate::sys;
use crate::util::lock::Guard;
use crate::util::unwind;
use gmp_core::tuning::{
    OUTSIDE_EVENT_LIMIT, OUTSIDE_WAKE_LIMIT, UPKEEP_STOPS, UPKEEP_STOPS_BEFORE_DEADLOCK,
};
use gmp_core::{Event, MachineId, NEVER, Nanos, ProcActivity};
use std::process;
use std::task::Waker;
use std::time::Duration;

struct Loop<'a, 'thread> {
    scheduler: &'a Deterministic,
    worker: &'a Worker<'thread>,
    runtime: &'a Shared,
    id: MachineId,
    wakers: Vec<Waker>,
    /// The real time since which this M has held the P and found nothing to do.
    idle_since: Option<Nanos>,
}

impl Deterministic {
    pub(super) fn run_machine(&self, worker: &Worker<'_>) {
        let (runtime, id) = (worker.shared(), worker.local().id());
        let _by_count = budget::go_by_count(worker.context());
        runtime.threads.machine_started();
        self.state.lock().add_started_machine(id);
        let mut this =
            Loop { scheduler: self, worker, runtime, id, wakers: Vec::new(), idle_since: None };
        while self.await_proc(worker).map(drop).is_some() {
            this.step();
        }
    }
}

impl<'a> Loop<'a, '_> {
    fn step(&mut self) {
        self.call_wakers();
        let Some(mut state) = self.lock_as_holder() else { return };
        if state.is_paused() {
            return self.go_idle(state);
        }
        if state.ready.len() == 0 || state.ready.only_poll() {
            return self.when_all_wait(state);
        }
        self.idle_since = None;
        if let Some(thread) = state.ready.pop_thread() {
            state.hand_over(self.id, thread);
            drop(state);
            return super::unpark(self.runtime, thread);
        }
        let g = state.ready.pop().expect("a G is ready");
        self.run(state, g);
    }

    /// If the watcher has taken the P, as a G or a waker slept, this M goes idle instead.
    fn lock_as_holder(&mut self) -> Option<Guard<'a, State>> {
        let state = self.scheduler.state.lock();
        if state.is_held_by(self.id) {
            return Some(state);
        }
        self.go_idle(state);
        None
    }

    fn go_idle(&mut self, mut state: Guard<'_, State>) {
        self.idle_since = None;
        state.add_idle(self.id);
        self.scheduler.leave_proc(state, self.worker);
    }

    fn call_wakers(&mut self) {
        let drivers = &self.runtime.drivers;
        if drivers.io.is_active() {
            drivers.io.poll(&mut self.wakers);
        }
        if self.scheduler.timer_is_due(self.runtime) {
            let now = drivers.clock.now();
            drivers.timers[0].take_due(now, &mut self.wakers);
            self.scheduler.upkeep.take_due(now, &mut self.wakers);
        }
        self.wakers.drain(..).for_each(|waker| unwind::contain(|| waker.wake()));
    }

    fn run(&mut self, mut state: Guard<'_, State>, mut g: Runnable) {
        let (runtime, worker) = (self.runtime, self.worker);
        let is_closing = runtime.flags.is_closing();
        let choices = state.begin_run(is_closing);
        if g.label().is_some_and(|label| label.kind() == GKind::Stackful) {
            state.count_resume();
        }
        self.scheduler.record(runtime, Event::Ran);
        worker.trace_run(0, &g, || [state.ready.len(), 0]);
        drop(state);
        if is_closing {
            g.abort();
            worker.context().cancels_fibers.set(cfg!(panic = "unwind"));
        }
        seed_random(worker.context(), choices.random);
        let is_stopped = || runtime.flags.is_stopped();
        let stamp = || worker.shared().advance_wait_clock();
        let again =
            g.run(worker.context(), &worker.record().activity, choices.budget, is_stopped, stamp);
        let mut state = self.scheduler.state.lock();
        state.end_run(budget::left(worker.context()));
        again.into_iter().for_each(|g| state.ready.push_yielded(g));
        if !state.is_held_by(self.id) {
            self.go_idle(state);
        }
    }

    fn when_all_wait(&mut self, mut state: Guard<'_, State>) {
        let (scheduler, drivers) = (self.scheduler, &self.runtime.drivers);
        // One batch of wakers may not have held all that are due.
        if state.ready_returned() || scheduler.timer_is_due(self.runtime) {
            return;
        }
        if scheduler.sockets.needs_flush() {
            drop(state);
            return scheduler.sockets.flush();
        }
        state.ready.forget_yields();
        let may_move = state.blocked().is_empty() && !state.unwinds_waits;
        let next = if may_move { self.next_stop(&mut state) } else { NEVER };
        let awaits_job = || state.blocked().iter().any(|&thread| self.runs_job(thread));
        let is_over = |deadline| match deadline {
            NEVER => next == NEVER && !awaits_job(),
            _ => next > deadline,
        };
        if state.closer_deadline().is_some_and(is_over) {
            state.wake_closer();
        } else if next != NEVER {
            scheduler.record(self.runtime, Event::Began(ProcActivity::Timers));
            drivers.clock.advance_to(next);
            self.idle_since = None;
        } else if state.ready.len() == 0 {
            self.wait_for_outside(state);
        }
    }

    /// The time that the clock is to move to, or `NEVER`.
    fn next_stop(&self, state: &mut State) -> Nanos {
        let own = self.runtime.drivers.timers[0].earliest();
        let upkeep = self.scheduler.upkeep.earliest();
        let most = if own == NEVER { UPKEEP_STOPS_BEFORE_DEADLOCK } else { UPKEEP_STOPS };
        if upkeep < own && state.upkeep_stops < most {
            state.upkeep_stops += 1;
            return upkeep;
        }
        if own != NEVER {
            state.upkeep_stops = 0;
        }
        own
    }

    /// Only another thread or process can make a G ready now. It is given some real time to do so.
    fn wait_for_outside(&mut self, mut state: Guard<'_, State>) {
        let (io, parker) = (&self.runtime.drivers.io, &self.worker.record().parker);
        let (has_guests, blocked) = (state.has_guests(), state.blocked().to_vec());
        state.holder_is_idle = true;
        self.scheduler.record(self.runtime, Event::Parked);
        drop(state);
        let expects_event = !blocked.is_empty() || io.has_waiters();
        let limit = if expects_event { OUTSIDE_EVENT_LIMIT } else { OUTSIDE_WAKE_LIMIT };
        let now = sys::now();
        let waited = now - *self.idle_since.get_or_insert(now);
        match limit.checked_sub(waited).map(Duration::from_nanos) {
            Some(left) if io.is_active() => {
                _ = parker.park_in(|| io.wait(Some(left), &mut self.wakers))
            }
            Some(left) => _ = parker.park(Some(left)),
            None => {
                self.idle_since = None;
                if has_guests && blocked.iter().all(|&thread| self.is_blocked_undeclared(thread)) {
                    self.fail(!blocked.is_empty(), Duration::from_nanos(limit));
                }
            }
        }
        let mut state = self.scheduler.state.lock();
        state.holder_is_idle = false;
        self.scheduler.record(self.runtime, Event::Began(ProcActivity::Netpoll));
    }

    fn runs_job(&self, thread: MachineId) -> bool {
        let g = self.runtime.threads.machines.get(thread).activity.snapshot().g;
        g.and_then(|g| self.runtime.gs.find(g)).is_some_and(|g| g.label.is_blocking_job())
    }

    /// A guest that is blocked cannot be made to panic, so it counts as having declared that.
    fn is_blocked_undeclared(&self, thread: MachineId) -> bool {
        let record = self.runtime.threads.machines.get(thread);
        !record.is_guest() && !record.activity.snapshot().is_declared() && record.is_asleep()
    }

    fn fail(&self, is_blocked: bool, waited: Duration) {
        let (seed, dump) = (self.scheduler.seed.number, (self.scheduler.seed.dump)(self.runtime));
        let message = if is_blocked {
            format!(
                "deadlock with seed {seed}: a G has blocked its thread for {waited:?}, and every other \
                 G waits. The virtual clock stands still while a G blocks. If the call is only slow, \
                 put it in `blocking`\n{dump}"
            )
        } else {
            format!(
                "deadlock with seed {seed}: every G waits, no timer is armed, and no other thread or \
                 process has woken one in {waited:?}\n{dump}"
            )
        };
        let mut state = self.scheduler.state.lock();
        // Something may have come at the last moment.
        if state.ready.len() > 0 || state.ready_returned() {
            return;
        }
        if !state.unwind_sleepers() {
            sys::warn(format_args!(
                "{message}\nNo thread that waits can unwind, so the process ends"
            ));
            process::abort();
        }
        state.has_deadlocked = true;
        state.failure.get_or_insert(message);
    }
}

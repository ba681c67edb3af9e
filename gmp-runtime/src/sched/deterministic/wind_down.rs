//! The first part of shutdown, in which the Gs end in an order that the seed decides.
//!
//! A test must not leave a thread behind for each seed. So a stackful G, and a closure that has not ended
//! by itself, are unwound from their waits, which no other runtime does.

use super::Deterministic;
use crate::g::GSnapshot;
use crate::sched::shutdown::wake_all;
use crate::sched::{Jobs, Shared, Wait, Worker, block_on};
use crate::sys;
use gmp_core::{NEVER, Nanos};
use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

impl Deterministic {
    /// `timeout` is virtual. Returns what the rest of shutdown is to use, for threads that are blocked.
    pub(in crate::sched) fn wind_down(&self, timeout: Duration, jobs: Jobs) -> (Duration, Jobs) {
        let runtime = self.runtime();
        // After a deadlock, a job may never end.
        let jobs = if self.state.lock().has_deadlocked { Jobs::Bound } else { jobs };
        let end_gs = async {
            Worker::with_current(|it| self.end_gs(it.expect("it is in `block_on`"), timeout, jobs));
        };
        block_on(&runtime, &mut Some(end_gs));
        wake_all(|waiters| self.upkeep.close(waiters));
        (if self.state.lock().blocked().is_empty() { Duration::ZERO } else { timeout }, jobs)
    }

    fn end_gs(&self, worker: &Worker<'_>, timeout: Duration, jobs: Jobs) {
        let (runtime, clock) = (worker.shared(), &worker.shared().drivers.clock);
        let has_job = |test: fn(&GSnapshot) -> bool| {
            jobs == Jobs::Await && any_g(runtime, |g| g.label.is_blocking_job() && test(g))
        };
        // An abort would cancel a job that has yet to run.
        let is_queued =
            |g: &GSnapshot| !g.label.has_started() && g.label.waits().reasons().is_empty();
        poll_fn(|cx| {
            cx.waker().wake_by_ref();
            if has_job(is_queued) { Poll::Pending } else { Poll::Ready(()) }
        })
        .wait();

        runtime.flags.begin_closing();
        wake_all(|waiters| runtime.drivers.io.close(waiters));
        let mut woken = runtime.gs.abort_all().1;
        woken.sort_by_key(|g| g.id());
        woken.into_iter().for_each(|g| self.ready(worker, g));
        let limit = if has_job(|_| true) { NEVER } else { sys::to_nanos(timeout) };
        self.let_gs_run(worker, clock.now().saturating_add(limit));

        let mut state = self.state.lock();
        (state.unwinds_waits, state.runs_without_guest) = (true, true);
        state.unwind_sleepers();
        drop(state);
        self.let_gs_run(worker, clock.now());
    }

    /// Returns once no G is ready, and no timer is due by `deadline`.
    fn let_gs_run(&self, worker: &Worker<'_>, deadline: Nanos) {
        if any_g(worker.shared(), |_| true) {
            let mut state = self.state.lock();
            state.set_closer(worker.local().id(), deadline);
            self.switch(state, worker);
        }
    }
}

fn any_g(runtime: &Shared, test: impl Fn(&GSnapshot) -> bool) -> bool {
    let mut found = false;
    runtime.gs.scan(|batch| found |= batch.iter().any(&test));
    found
}

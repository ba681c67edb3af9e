//! Ending a runtime.
//!
//! Every G is aborted while the scheduler still works, so destructors run like any other code: in
//! parallel, and with their Ps taken if they block. The threads are stopped only afterwards.

use super::{Shared, Worker, blocking, idle_hint};
use crate::g::{self, GSnapshot, RunState, Site};
use crate::sys;
use crate::util::{Parker, unwind};
use gmp_core::tuning::{LONG_JOB, SHUTDOWN_PAUSES, SHUTDOWN_PROGRESS_LIMIT, THREAD_EXIT_LIMIT};
use gmp_core::{NEVER, Nanos};
use std::collections::BTreeMap;
use std::fmt;
use std::panic::Location;
use std::task::Waker;
use std::thread;
use std::time::Duration;

/// What [`Runtime::shutdown`](crate::Runtime::shutdown) could not end.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ShutdownReport {
    /// The spawn site of each G that was still blocked or computing, or was a started closure.
    pub left_behind: Vec<&'static Location<'static>>,
}

impl ShutdownReport {
    /// Whether every G ended.
    pub fn is_clean(&self) -> bool {
        self.left_behind.is_empty()
    }
}

impl fmt::Display for ShutdownReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_clean() {
            return f.write_str("every G ended");
        }
        let mut sites = BTreeMap::<Site, usize>::new();
        self.left_behind.iter().for_each(|&site| *sites.entry(site).or_default() += 1);
        write!(f, "Gs left behind: {}", self.left_behind.len())?;
        sites.iter().try_for_each(|(site, count)| write!(f, "\n  {count} spawned at {site}"))
    }
}

/// What shutdown does about `spawn_blocking` jobs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Jobs {
    /// The timeout applies to them as to any G.
    Bound,
    /// It lets those that are queued start, and waits for them for as long as they take.
    Await,
}

/// `after_gs` is called once the Gs have had their time, and before any wait for jobs.
pub(crate) fn shut_down(
    shared: &Shared,
    timeout: Duration,
    jobs: Jobs,
    after_gs: impl FnOnce(),
) -> ShutdownReport {
    let (timeout, jobs) =
        shared.deterministic().map_or((timeout, jobs), |it| it.wind_down(timeout, jobs));
    let deadline = sys::now().saturating_add(sys::to_nanos(timeout));
    // A G that shuts down its own runtime cannot wait for itself.
    let own = Worker::with_own(shared, |worker| {
        usize::from(worker.is_some_and(|worker| !worker.record().is_guest()))
    });
    blocking(|| {
        if jobs == Jobs::Await {
            let_jobs_start(shared, timeout);
        }
        shared.flags.begin_closing();
        shared.threads.sysmon.wake();
        // I/O fails from now on, which lets a closure that waits on a socket end.
        wake_all(|waiters| shared.drivers.io.close(waiters));
        let mut left = await_gs(shared, deadline, |live| live.len() <= own);
        after_gs();
        if jobs == Jobs::Await {
            left = await_jobs(shared, left);
        }
        shared.flags.stop();
        shared.outside.close();
        shared.resizer.await_change();
        shared.scheduler.stop();
        shared.threads.wake_services();
        idle_hint::unlist_runtime(shared);
        // No M is left to fire the timers, so their waiters move to another runtime.
        wake_all(|waiters| shared.drivers.timers.iter().for_each(|it| it.close(waiters)));
        // The spawner drops those that are still queued.
        let unqueued = left.len() - count(&left, RunState::Runnable);
        let left = await_gs(shared, 0, |live| {
            live.len() <= unqueued && count(live, RunState::Runnable) == 0
        });
        let stuck = count(&left, RunState::Running);
        shared.threads.join(
            stuck,
            sys::now() + if stuck > own { SHUTDOWN_PROGRESS_LIMIT } else { THREAD_EXIT_LIMIT },
        );
        let left = if left.is_empty() { left } else { abort_all(shared) };
        ShutdownReport { left_behind: left.iter().map(|g| g.label.site()).collect() }
    })
}

/// Returns the live Gs once they are `few_enough`, or the deadline has passed and none is ending.
fn await_gs(
    shared: &Shared,
    deadline: Nanos,
    few_enough: impl Fn(&[GSnapshot]) -> bool,
) -> Vec<GSnapshot> {
    let (mut fewest, mut progress_at) = (usize::MAX, 0);
    let (sleeper, mut pause) = (Parker::default(), SHUTDOWN_PAUSES[0]);
    loop {
        // The scan is repeated because it can miss a G that is being spawned.
        let began = sys::now();
        let live = abort_all(shared);
        let now = sys::now();
        if live.len() < fewest {
            (fewest, progress_at) = (live.len(), now);
        }
        let stalled =
            began >= deadline && began.saturating_sub(progress_at) >= SHUTDOWN_PROGRESS_LIMIT;
        if stalled || few_enough(&live) {
            return live;
        }
        // A scan keeps the pool busy, and the Gs that are ending need it too.
        sleeper.park_until(now + pause.max(now - began));
        pause = (2 * pause).min(SHUTDOWN_PAUSES[1]);
    }
}

/// An abort would cancel the jobs that are queued now. This gives up if none starts for `patience`.
fn let_jobs_start(shared: &Shared, patience: Duration) {
    let is_queued = |g: &GSnapshot| g.label.is_blocking_job() && !g.label.has_started();
    let (gs, mut queued) = (&shared.gs, Vec::new());
    gs.scan(|batch| queued.extend(batch.iter().filter(|g| is_queued(g)).map(|g| g.address)));
    let mut progress_at = sys::now();
    while !queued.is_empty() && sys::now() - progress_at < sys::to_nanos(patience) {
        thread::sleep(Duration::from_nanos(SHUTDOWN_PAUSES[0]));
        let before = queued.len();
        queued.retain(|&address| gs.find(address).is_some_and(|g| is_queued(&g)));
        if queued.len() < before {
            progress_at = sys::now();
        }
    }
    if !queued.is_empty() {
        let count = queued.len();
        sys::warn(format_args!("a runtime was dropped before {count} blocking jobs had a thread"));
    }
}

/// Returns the live Gs once no job is running among them, other than the caller.
fn await_jobs(shared: &Shared, mut live: Vec<GSnapshot>) -> Vec<GSnapshot> {
    let own = g::running_here().map(|(id, _)| id);
    let is_job = |g: &GSnapshot| {
        g.label.is_blocking_job() && g.run_state == RunState::Running && Some(g.id) != own
    };
    let mut tell_at = sys::now() + LONG_JOB;
    while let Some(job) = live.iter().find(|g| is_job(g)) {
        if sys::now() >= tell_at {
            let site = job.label.site();
            sys::warn(format_args!(
                "dropping the runtime waits for the blocking job spawned at {site}"
            ));
            tell_at = NEVER;
        }
        live = await_gs(shared, 0, |live| !live.iter().any(is_job));
    }
    live
}

fn abort_all(shared: &Shared) -> Vec<GSnapshot> {
    let (live, woken) = shared.gs.abort_all();
    woken.into_iter().for_each(|g| shared.ready_global(g));
    live
}

pub(super) fn wake_all(collect: impl FnOnce(&mut Vec<Waker>)) {
    let mut waiters = Vec::new();
    collect(&mut waiters);
    waiters.into_iter().for_each(|waker| unwind::contain(|| waker.wake()));
}

fn count(gs: &[GSnapshot], state: RunState) -> usize {
    gs.iter().filter(|g| g.run_state == state).count()
}

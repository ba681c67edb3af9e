//! Ending a runtime.
//!
//! Every G is aborted while the scheduler still works, so destructors run like any other code: in
//! parallel, and with their Ps taken if they block. The threads are stopped only afterwards.

use super::parker::Parker;
use super::{Handle, blocking, lull};
use crate::g::{self, Activity, Runnable, Sighting, Site};
use crate::sys;
use gmp_core::{NEVER, Nanos};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt;
use std::mem::{self, ManuallyDrop};
use std::panic::Location;
use std::thread;
use std::time::Duration;

/// Past the timeout, how long Gs are given to show that they are still ending.
const PATIENCE: Nanos = 100_000_000;

/// After this long, a drop that still waits for a job says so.
const LONG_JOB: Nanos = 10_000_000_000;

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

impl Handle {
    /// `after_gs` is called once the Gs have had their time, and before any wait for jobs.
    pub(crate) fn shut_down(
        &self,
        timeout: Duration,
        jobs: Jobs,
        after_gs: impl FnOnce(),
    ) -> ShutdownReport {
        let (engine, shared) = (self.engine(), self.engine().shared());
        let deadline = sys::now().saturating_add(sys::to_nanos(timeout));
        // A G that shuts down its own runtime cannot wait for itself.
        let own = self.with_own_worker(|worker| {
            usize::from(worker.is_some_and(|worker| worker.is_machine()))
        });
        blocking(|| {
            if jobs == Jobs::Await {
                self.let_jobs_start(deadline);
            }
            shared.begin_closing();
            shared.threads.sysmon.unpark();
            shared.close_sockets();
            let mut left = self.await_gs(deadline, |live| live.len() <= own);
            after_gs();
            if jobs == Jobs::Await {
                left = self.await_jobs(left);
            }
            engine.stop();
            lull::unlist_runtime(self);
            shared.close_timers();
            // The keeper drops those that are still queued.
            let unqueued = left.len() - count(&left, Activity::Runnable);
            let left = self
                .await_gs(0, |live| live.len() <= unqueued && count(live, Activity::Runnable) == 0);
            let stuck = count(&left, Activity::Running);
            shared
                .threads
                .join(stuck, sys::now() + if stuck > own { PATIENCE } else { 10 * PATIENCE });
            let left = if left.is_empty() { left } else { self.abort_all() };
            ShutdownReport { left_behind: left.iter().map(|g| g.label.site()).collect() }
        })
    }

    /// Returns the live Gs once they are `few_enough`, or the deadline has passed and none is ending.
    fn await_gs(&self, deadline: Nanos, few_enough: impl Fn(&[Sighting]) -> bool) -> Vec<Sighting> {
        let (mut fewest, mut progress_at) = (usize::MAX, 0);
        let (sleeper, mut pause) = (Parker::default(), 20_000);
        loop {
            // The scan is repeated because it can miss a G that is being spawned.
            let began = sys::now();
            let live = self.abort_all();
            let now = sys::now();
            if live.len() < fewest {
                (fewest, progress_at) = (live.len(), now);
            }
            let stalled = began >= deadline && began.saturating_sub(progress_at) >= PATIENCE;
            if stalled || few_enough(&live) {
                return live;
            }
            // A scan keeps the pool busy, and the Gs that are ending need it too.
            sleeper.park(now + pause.max(now - began));
            pause = (2 * pause).min(PATIENCE / 10);
        }
    }

    /// An abort would cancel the jobs that are queued now.
    fn let_jobs_start(&self, deadline: Nanos) {
        let is_queued =
            |g: &Sighting| g.label.is_blocking_job() && g.activity == Activity::Runnable;
        let (home, mut queued) = (self.engine().home(), Vec::new());
        home.scan(|gs| queued.extend(gs.iter().filter(|g| is_queued(g)).map(|g| g.id)));
        while !queued.is_empty() && sys::now() < deadline {
            thread::sleep(Duration::from_micros(100));
            queued.retain(|&id| home.sight(id).is_some_and(|g| is_queued(&g)));
        }
        if !queued.is_empty() {
            let count = queued.len();
            sys::warn(format_args!(
                "a runtime was dropped before {count} blocking jobs had a thread"
            ));
        }
    }

    /// Returns the live Gs once no job is running among them, other than the caller.
    fn await_jobs(&self, mut live: Vec<Sighting>) -> Vec<Sighting> {
        let own = g::running_here().map(|(id, _)| id);
        let is_job = |g: &Sighting| {
            g.label.is_blocking_job() && g.activity == Activity::Running && Some(g.id) != own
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
            live = self.await_gs(0, |live| !live.iter().any(is_job));
        }
        live
    }

    fn abort_all(&self) -> Vec<Sighting> {
        let (live, woken) = self.engine().home().abort_all();
        woken.into_iter().for_each(|g| self.engine().enqueue_global(g));
        live
    }
}

fn count(gs: &[Sighting], activity: Activity) -> usize {
    gs.iter().filter(|g| g.activity == activity).count()
}

/// Drops a G that is spawned or woken after the scheduler has stopped. It does so at once, since
/// the caller may go on to wait for it, unless destructors that spawn are already nested deeply.
#[cold]
pub(super) fn cancel(g: Runnable) {
    const DEEPEST: u32 = 8;
    // Neither has a destructor, so both work in those of other thread-locals.
    thread_local! {
        static DEPTH: Cell<u32> = const { Cell::new(0) };
        static PUT_OFF: RefCell<ManuallyDrop<Vec<Runnable>>> =
            const { RefCell::new(ManuallyDrop::new(Vec::new())) };
    }
    let depth = DEPTH.get();
    if depth == DEEPEST {
        return PUT_OFF.with_borrow_mut(|gs| gs.push(g));
    }
    DEPTH.set(depth + 1);
    drop(g);
    while let gs = PUT_OFF.with_borrow_mut(|gs| mem::take(&mut **gs))
        && !gs.is_empty()
    {
        drop(gs);
    }
    DEPTH.set(depth);
}

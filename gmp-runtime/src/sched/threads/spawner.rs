//! The thread spawner: it creates Ms, gives memory back, follows the CPU quota, looks for deadlocks, and drops the Gs
//! that are still queued at the end. Go: the template thread.
//!
//! Since every later M is its child, none inherits a signal mask or an affinity that some G has set.

use super::start::start_machine;
use crate::sched::{Shared, Worker, after_stop};
use crate::sys;
use crate::util::unwind;
use gmp_core::tuning::{LASTING_REFUSAL, REFUSED_THREAD_RETRY, TRIM_INTERVAL};
use gmp_core::{NEVER, Nanos, NewMachine, Status, ThreadCounts};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::{io, mem};

pub(super) fn run(shared: &Arc<Shared>, mut when_idle: impl FnMut(&Arc<Shared>) -> Nanos) {
    let mut shortage = Shortage::default();
    let (mut chunks, mut regions, mut next_trim) = (0..0, 0..0, NEVER);
    while !shared.flags.is_stopped() {
        shared.follow_cpu_limits();
        let retry = start_machines(shared, &mut shortage);
        poll_for_sysmon(shared);
        // One piece at a time, so that a P that needs a thread never waits long.
        if let Some(region) = regions.next() {
            shared.stacks.trim(region);
        } else if let Some(chunk) = chunks.next() {
            shared.gs.trim(chunk);
        } else if sys::now() >= next_trim {
            (chunks, regions, next_trim) = (shared.gs.chunks(), shared.stacks.regions(), NEVER);
        } else {
            if next_trim == NEVER && (shared.gs.wants_trim() || shared.stacks.wants_trim()) {
                next_trim = sys::now() + TRIM_INTERVAL;
            }
            let until = retry.min(next_trim).min(when_idle(shared));
            let _short = shared.threads.shorten_slice_beside_hogs(&shared.settings);
            shared.threads.spawner.park_until(until);
        }
    }
    // The Gs that found no M. Their destructors may block, which shutdown's caller must not.
    Worker::work_for(shared, Status::GUEST, |_| after_stop::drain(shared));
}

/// What has stopped the spawner from making an M.
#[derive(Default)]
struct Shortage {
    /// Since when the OS has refused each one. Meanwhile the Ms that exist are all that there can be.
    refused_since: Option<Nanos>,
    told_of_limit: bool,
    told_of_refusal: bool,
}

impl Shortage {
    fn tell_of_limit(&mut self, limit: usize) {
        if !mem::replace(&mut self.told_of_limit, true) {
            sys::warn(format_args!(
                "all max_threads ({limit}) threads are in use; work waits until some are free. \
                 {FEWER_THREADS}, or raise the limit"
            ));
        }
    }

    fn tell_of_refusal(&mut self, error: &io::Error, alive: usize) {
        if !mem::replace(&mut self.told_of_refusal, true) {
            sys::warn(format_args!(
                "the OS refused a new thread ({error}); work waits until some of the {alive} are \
                 free. {FEWER_THREADS}, or raise the OS's limit"
            ));
        }
    }
}

/// Creates an M for each P or closure that waits for one, and any spares. Returns when to try again.
fn start_machines(shared: &Arc<Shared>, shortage: &mut Shortage) -> Nanos {
    let (threads, limit) = (&shared.threads, shared.settings.max_threads);
    let counts = || ThreadCounts {
        starting: threads.starting.load(Acquire),
        alive: threads.alive(),
        // Shutdown ends their waits or leaves them behind, and needs no thread for either.
        waiting: if shared.flags.is_closing() { 0 } else { threads.waiting() },
        limit,
    };
    threads.is_exhausted.store(false, Relaxed);
    while !shared.flags.is_stopped() {
        let alive = threads.alive().min(limit);
        shared
            .closures
            .set_threads(alive, if shortage.refused_since.is_some() { alive } else { limit });
        let for_closure = shared.closures.wants_thread() && !shared.flags.is_closing();
        match shared.scheduler.needs_new_machine(counts()) {
            NewMachine::NotNeeded if !for_closure => break,
            NewMachine::NotNeeded if alive < limit => {}
            NewMachine::Needed => {}
            NewMachine::NotNeeded | NewMachine::AtLimit => {
                shortage.tell_of_limit(limit);
                threads.is_exhausted.store(true, Relaxed);
                break;
            }
        }
        let result = start_machine(shared);
        let earlier = shortage.refused_since;
        shortage.refused_since = result.is_err().then(|| earlier.unwrap_or_else(sys::now));
        // After a first refusal, it goes round once more to tell the closures.
        if let (Err(error), Some(since)) = (result, earlier) {
            shortage.tell_of_refusal(&error, alive);
            threads.is_exhausted.store(sys::now() - since >= LASTING_REFUSAL, Relaxed);
            wake_waiters(shared);
            return sys::now() + REFUSED_THREAD_RETRY;
        }
    }
    shortage.refused_since = None;
    if threads.wants_spares.swap(false, Relaxed) {
        for _ in 0..shared.scheduler.spares_wanted(counts()) {
            // Nothing waits for a spare, so a refusal needs no warning.
            if shared.flags.is_closing() || start_machine(shared).is_err() {
                break;
            }
        }
    }
    NEVER
}

const FEWER_THREADS: &str = "Wait with `.await`, which holds no thread";

/// Sysmon may not poll, so it leaves that to this thread when only a poll shows whether work waits.
fn poll_for_sysmon(shared: &Shared) {
    let (io, mut wakers) = (&shared.drivers.io, Vec::new());
    if io.needs_polling() {
        let queued = shared.counts().global_queue;
        io.poll(&mut wakers);
        wakers.into_iter().for_each(|waker| unwind::contain(|| waker.wake()));
        if shared.counts().global_queue > queued {
            io.note_events();
        }
    }
}

/// Fires the due timers and polls the sockets. Every M may be in a wait that only they can end. A
/// waker that blocks delays the next attempt at a thread, which is better than never calling it.
fn wake_waiters(shared: &Shared) {
    let (drivers, mut wakers) = (&shared.drivers, Vec::new());
    drivers.timers.iter().for_each(|timers| timers.take_due(drivers.clock.now(), &mut wakers));
    if drivers.io.is_active() && shared.counts().idle_machines == 0 {
        drivers.io.poll(&mut wakers);
    }
    wakers.into_iter().for_each(|waker| unwind::contain(|| waker.wake()));
}

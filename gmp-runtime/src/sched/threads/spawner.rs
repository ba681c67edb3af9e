//! The thread spawner: it creates Ms, gives memory back, looks for deadlocks, and drops the Gs
//! that are still queued at the end. Go: the template thread.
//!
//! Since every later M is its child, none inherits a signal mask or an affinity that some G has set.

use super::start::start_machine;
use crate::sched::{Shared, Worker, after_stop};
use crate::sys;
use gmp_core::tuning::{REFUSED_THREAD_RETRY, TRIM_INTERVAL};
use gmp_core::{NEVER, Nanos, NewMachine, Status, ThreadCounts};
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::{Arc, Once};

pub(super) fn run(shared: &Arc<Shared>, mut when_idle: impl FnMut(&Shared) -> Nanos) {
    let warnings = Warnings { of_limit: Once::new(), of_refusal: Once::new() };
    let (mut chunks, mut regions, mut next_trim) = (0..0, 0..0, NEVER);
    while !shared.flags.is_stopped() {
        let retry = start_machines(shared, &warnings);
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

struct Warnings {
    of_limit: Once,
    of_refusal: Once,
}

/// Creates an M for each P that waits for one, and any spares. Returns when to try again.
fn start_machines(shared: &Arc<Shared>, warnings: &Warnings) -> Nanos {
    let (threads, limit) = (&shared.threads, shared.settings.max_threads);
    let counts = || ThreadCounts {
        starting: threads.starting.load(Acquire),
        alive: threads.alive(),
        // Shutdown ends their waits or leaves them behind, and needs no thread for either.
        waiting: if shared.flags.is_closing() { 0 } else { threads.waiting.load(Relaxed) },
        limit,
    };
    while !shared.flags.is_stopped() {
        match shared.scheduler.needs_new_machine(counts()) {
            NewMachine::NotNeeded => break,
            NewMachine::AtLimit => {
                warnings.of_limit.call_once(|| {
                    sys::warn(format_args!(
                        "all max_threads ({limit}) threads are busy; work waits"
                    ));
                });
                break;
            }
            NewMachine::Needed => {
                let Err(error) = start_machine(shared) else { continue };
                warnings.of_refusal.call_once(|| {
                    sys::warn(format_args!("the OS refused a new thread ({error}); work waits"));
                });
                return sys::now() + REFUSED_THREAD_RETRY;
            }
        }
    }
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

//! Picking out of a scan the few Gs that may be stuck.

use super::holder::{LockWait, Party, lock_waits};
use crate::g::{BlockReason, GSnapshot, RunState};
use crate::sched::{self, Shared, Sleeper, WaitTime};
use gmp_core::tuning::STUCK_AFTER;
use rustc_hash::FxHashSet;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub(in crate::diagnostics) struct Suspects {
    /// It is read first. So a G that is old by this time has not run since the locks were read.
    pub(super) time: WaitTime,
    /// These too are read before the locks, and checked again afterwards.
    pub(super) sleepers: Vec<Sleeper>,
    pub(super) lock_waits: Vec<LockWait>,
    holders: FxHashSet<Party>,
    pub(super) waiting: Vec<GSnapshot>,
    /// These may be asleep on their threads.
    pub running: Vec<GSnapshot>,
    /// Some wait might be stuck, but is too recent to tell.
    pub(super) has_recent_waits: bool,
    /// Of the leaked Gs that hold nobody up, one stands for its spawn site, with a handle or without.
    leaks: FxHashSet<(u64, bool)>,
}

pub(super) fn is_old(time: WaitTime, stamp: u32) -> bool {
    time.since(stamp) >= Duration::from_nanos(STUCK_AFTER)
}

/// Whether `g` has long waited with no waker.
pub(in crate::diagnostics) fn is_leaked(g: &GSnapshot, time: WaitTime) -> bool {
    g.wait.is_waiting() && g.wait.wakers() == 0 && is_old(time, g.wait.stamp())
}

impl Suspects {
    pub fn new(runtime: &Shared) -> Self {
        let (time, sleepers) = (runtime.wait_time(), sched::sleepers());
        let lock_waits = lock_waits();
        let holders = lock_waits.iter().map(|wait| wait.holder).collect();
        let (waiting, running, leaks) = Default::default();
        let is_recent = |since: &AtomicU32| !is_old(time, since.load(Relaxed));
        let mut machines = runtime.threads.machines.iter();
        let has_recent_waits = machines.any(|it| {
            it.activity.snapshot().is(BlockReason::Waiting) && is_recent(&it.waits_since)
        });
        Self { time, sleepers, lock_waits, holders, waiting, running, has_recent_waits, leaks }
    }

    pub fn add(&mut self, batch: &[GSnapshot]) {
        for g in batch {
            if !g.wait.is_waiting() {
                self.running.extend((g.run_state == RunState::Running).then_some(*g));
            } else if !is_old(self.time, g.wait.stamp()) {
                self.has_recent_waits |=
                    g.wait.wakers() == 0 || g.label.waits().is_only_locks_and_joins();
            } else if self.is_suspect(g) {
                self.waiting.push(*g);
            }
        }
    }

    /// A G with no waker may be meant to hold a lock until its handle aborts it.
    pub(super) fn excuse_those_awaiting_abort(&mut self) {
        self.waiting.retain(|g| g.wait.wakers() > 0 || !g.wait.has_handle() || g.wait.is_joined());
    }

    fn is_suspect(&mut self, g: &GSnapshot) -> bool {
        if g.wait.wakers() > 0 {
            return g.label.waits().is_only_locks_and_joins();
        }
        g.wait.is_joined()
            || self.holders.contains(&Party::g(g.id))
            || self.leaks.insert((g.label.site_bits(), g.wait.has_handle()))
    }
}

//! Sysmon's rounds: when they come, and what each does. Go: `sysmon`.
//!
//! A round never allocates, creates a thread, calls a waker or takes a lock other than the
//! roster's, because a suspended thread may hold anything else.

use crate::allowance::Allowance;
use crate::pick::encode_nudge;
use crate::rescue::Rescue;
use crate::retake::Run;
use crate::{AtomicWord, Lock, Monitored, NEVER, Nanos, Preemption, ProcId, Scheduler};
use std::sync::atomic::Ordering::Relaxed;

/// The usual time between rounds, and between nudges.
pub(crate) const ROUND: Nanos = 1_000_000;

/// The time between rounds after a blocked M was found, since more tend to follow. Go's is 20 µs.
const QUICK_ROUND: Nanos = 25_000;

/// How many quick rounds come before the time starts to double: enough to start a thread.
const QUICK_ROUNDS: u32 = 8;

/// Sysmon stays up this long after the last P goes idle, so that a program that works in short
/// bursts does not pay to wake it for each.
const LINGER: Nanos = 10_000_000;

/// Sysmon's memory between rounds.
#[derive(Debug)]
pub struct Sysmon {
    pub(crate) runs: Box<[Run]>,
    pub(crate) allowance: Allowance,
    pub(crate) closing: bool,
    rescue: Rescue,
    calm_rounds: u32,
    nudged_at: Nanos,
    busy_at: Nanos,
}

impl Sysmon {
    /// The state for a scheduler with `procs` Ps.
    pub fn new(procs: usize) -> Self {
        Self {
            runs: vec![Run::none(); procs].into(),
            allowance: Allowance::new(2 * procs),
            closing: false,
            rescue: Rescue::new(),
            calm_rounds: u32::MAX,
            nudged_at: 0,
            busy_at: 0,
        }
    }

    /// From now on detaches every hog and suspends none, so that shutdown is not held up.
    pub fn close(&mut self) {
        self.closing = true;
    }

    /// Begins a series of quick rounds.
    pub(crate) fn hurry(&mut self) {
        self.calm_rounds = 0;
    }

    /// Makes the next round a quick one.
    pub(crate) fn retry_soon(&mut self) {
        self.calm_rounds = self.calm_rounds.min(QUICK_ROUNDS);
    }
}

impl<M: Monitored> Scheduler<M> {
    /// One round of sysmon. It returns when the next is due; [`NEVER`] means that it is due on
    /// [`wake_sysmon`](crate::Machine::wake_sysmon).
    pub fn monitor(&self, sysmon: &mut Sysmon) -> Nanos {
        let now = self.machines.now();
        sysmon.calm_rounds = sysmon.calm_rounds.saturating_add(1);
        if self.idle_procs() < self.procs() {
            sysmon.busy_at = now;
            let overdue = self.retake_procs(sysmon, now);
            let helpless = overdue.or_else(|| self.neglected_proc(&sysmon.rescue, now));
            self.nudge_procs(sysmon, helpless, now);
            self.serve_unserved(&mut sysmon.rescue, now);
        } else if self.has_suspended() {
            sysmon.busy_at = now;
        } else if now.saturating_sub(sysmon.busy_at) >= LINGER && self.try_sleep() {
            sysmon.busy_at = NEVER;
            return NEVER;
        }
        sysmon.busy_at = sysmon.busy_at.min(now);
        if sysmon.closing {
            self.release_suspended();
        } else if self.config.preemption == Preemption::Adaptive
            && self.rotate_hogs(&mut sysmon.allowance, now)
        {
            sysmon.hurry();
        }
        self.keep_line_moving(&mut sysmon.rescue, now);
        self.appoint_poller();
        let doublings = sysmon.calm_rounds.saturating_sub(QUICK_ROUNDS).min(8);
        now + ROUND.min(QUICK_ROUND << doublings).min(self.config.time_slice.max(QUICK_ROUND))
    }

    /// Sleeping is safe when no G runs and a poller is there to notice timers and sockets.
    fn try_sleep(&self) -> bool {
        let asleep = self.roster.with(|roster| {
            roster.sysmon_asleep = roster.idle_procs.len() == self.procs()
                && roster.poller.is_some()
                && roster.machines.suspended.is_empty();
            roster.sysmon_asleep
        });
        if !asleep {
            self.wake_proc(None);
        }
        asleep
    }

    /// Asks every P for its timed chores, which include seeing to the `helpless` one.
    fn nudge_procs(&self, sysmon: &mut Sysmon, helpless: Option<ProcId>, now: Nanos) {
        // Rounds wake a little late or early, which must not cost every other nudge.
        if now - sysmon.nudged_at >= ROUND / 2 {
            sysmon.nudged_at = now;
            for proc in &self.procs {
                proc.next.nudge.store(encode_nudge(helpless), Relaxed);
            }
        }
    }
}

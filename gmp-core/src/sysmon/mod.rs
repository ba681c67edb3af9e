//! Sysmon: the thread that holds no P, and sees that no G keeps one from the others. Go: `sysmon`.
//!
//! An M that is blocked or busy in user code cannot look at a clock or a queue, so someone else
//! has to. In each round, sysmon:
//!
//! 1. takes the Ps of Ms that are blocked or have used up their slice (`retake.rs`);
//! 2. sends each P a tick, for its periodic checks;
//! 3. gives suspended hogs their turns (`detached.rs`), within `procs` CPUs (`cpu_cap.rs`);
//! 4. frees a scheduler that is stuck behind a suspended thread (`recovery.rs`).
//!
//! A round never allocates, creates a thread, calls a waker or takes a lock other than that of the
//! idle lists, because a suspended thread may hold anything else.

mod cpu_cap;
mod detached;
mod recovery;
mod retake;

use crate::config::Preemption;
use crate::sched::Scheduler;
use crate::state::Tick;
use crate::traits::Host;
use crate::tuning::{
    HOG_MEMORY, LEAST_SYSMON_SLEEP, QUICK_ROUND, QUICK_ROUNDS, SLEEP_FOR_NEW_THREAD,
    SYSMON_IDLE_DELAY, SYSMON_ROUND, SYSMON_SHORT_SLEEP,
};
use crate::units::{NEVER, Nanos, ProcId};
use detached::{DetachedHogs, release_all_suspended};
use recovery::Recovery;
use retake::{Retake, Urgency};

/// Sysmon's memory between rounds.
#[derive(Debug)]
pub struct Sysmon {
    retake: Retake,
    detached: DetachedHogs,
    recovery: Recovery,
    closing: bool,
    /// Rounds since a blocked M was found. The time between them grows with it.
    calm_rounds: u32,
    ticked_at: Nanos,
    /// It may sleep from then on, if every P is idle.
    awake_until: Nanos,
    /// How long it stays awake after a P was busy. Under a light load that is not at all.
    idle_delay: Nanos,
    slept_at: Option<Nanos>,
    /// When a round last found a hog suspended.
    suspended_at: Option<Nanos>,
}

impl Sysmon {
    /// The state for a scheduler with at most `procs` Ps.
    pub fn new(procs: usize) -> Self {
        Self {
            retake: Retake::new(procs),
            detached: DetachedHogs::new(procs),
            recovery: Recovery::new(),
            closing: false,
            calm_rounds: u32::MAX,
            ticked_at: 0,
            awake_until: SYSMON_IDLE_DELAY,
            idle_delay: SYSMON_IDLE_DELAY,
            slept_at: None,
            suspended_at: None,
        }
    }

    /// From now on detaches every hog and suspends none, so that shutdown is not held up.
    pub fn close(&mut self) {
        self.closing = true;
    }

    /// Makes one round. It returns when the next is due; [`NEVER`] means that it is due on
    /// [`wake_sysmon`](Host::wake_sysmon).
    pub fn round<H: Host>(&mut self, scheduler: &Scheduler<H>) -> Nanos {
        let (now, config) = (scheduler.host().now(), scheduler.config());
        self.calm_rounds = self.calm_rounds.saturating_add(1);
        if let Some(slept_at) = self.slept_at.take() {
            let was_short = now.saturating_sub(slept_at) < SYSMON_SHORT_SLEEP;
            self.idle_delay = if was_short { SYSMON_IDLE_DELAY } else { 0 };
            self.awake_until = now + self.idle_delay;
        }
        let mut urgency = Urgency::None;
        if scheduler.busy_procs() != 0 {
            self.awake_until = now + self.idle_delay;
            urgency = self.watch_procs(scheduler, now);
        } else if scheduler.backlog_needs_sysmon() || self.detached.need_watching(scheduler) {
            self.awake_until = now + self.idle_delay;
        } else if now >= self.awake_until && try_sleep(scheduler) {
            self.slept_at = Some(now);
            return NEVER;
        }
        if self.closing {
            release_all_suspended(scheduler);
        } else if config.preemption == Preemption::Adaptive
            && self.detached.rotate(scheduler, urgency == Urgency::QuickRounds, now)
        {
            self.calm_rounds = 0;
        }
        self.suspended_at = scheduler
            .has_suspended()
            .then_some(now)
            .or(self.suspended_at)
            .filter(|at| now - at < HOG_MEMORY && !self.closing);
        let pause = !self.closing && self.detached.should_pause_backlog(scheduler);
        scheduler.attend_backlog(pause, self.suspended_at.is_some());
        self.recovery.check_suspended_move(scheduler, now);
        scheduler.ensure_poller();
        self.next_round(scheduler, now)
    }

    /// When the round after one that `began` then is due.
    fn next_round<H: Host>(&self, scheduler: &Scheduler<H>, began: Nanos) -> Nanos {
        let doublings = self.calm_rounds.saturating_sub(QUICK_ROUNDS).min(8);
        let longest = SYSMON_ROUND.min(scheduler.config().time_slice.max(QUICK_ROUND));
        let least_sleep =
            if self.recovery.lacks_thread() { SLEEP_FOR_NEW_THREAD } else { LEAST_SYSMON_SLEEP };
        (began + longest.min(QUICK_ROUND << doublings)).max(scheduler.host().now() + least_sleep)
    }

    fn watch_procs<H: Host>(&mut self, scheduler: &Scheduler<H>, now: Nanos) -> Urgency {
        let found = self.retake.round(scheduler, &mut self.detached, self.closing, now);
        match found.urgency {
            Urgency::None => {}
            Urgency::OneQuickRound => self.calm_rounds = self.calm_rounds.min(QUICK_ROUNDS),
            Urgency::QuickRounds => self.calm_rounds = 0,
        }
        let stuck = found.overdue.or_else(|| self.recovery.proc_without_thread(scheduler, now));
        self.send_ticks(scheduler, stuck, now);
        self.recovery.serve_unserved(scheduler, now);
        found.urgency
    }

    fn send_ticks<H: Host>(&mut self, scheduler: &Scheduler<H>, stuck: Option<ProcId>, now: Nanos) {
        // Rounds wake a little late or early, which must not cost every other tick.
        if now - self.ticked_at >= SYSMON_ROUND / 2 {
            self.ticked_at = now;
            let tick = Tick { stuck, hogs_wait: self.detached.wait_for_cap(scheduler) };
            scheduler.all_procs().for_each(|proc| proc.send_tick(tick));
        }
    }
}

/// If sysmon may not sleep for want of a poller, this wakes an M, which will park as one.
fn try_sleep<H: Host>(scheduler: &Scheduler<H>) -> bool {
    let asleep = scheduler.with_idle(|lists| lists.try_sleep_sysmon());
    if !asleep {
        scheduler.wake_proc(None);
    }
    asleep
}

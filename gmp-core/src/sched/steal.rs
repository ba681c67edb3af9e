//! Where an M looks when its P has nothing: the second half of Go's `findRunnable`.
//!
//! One pass looks at its timers, the global queue, the network, the backlog, the other Ps, suspended
//! Gs and Low Gs, in that order. Only an M that counts as *spinning* looks at other Ps, or makes more than one pass.

use super::backoff::StealBackoff;
use super::{Held, Next, Scheduler};
use crate::state::{FirstShard, Local, discipline, victims};
use crate::traits::{Discipline, Host};
use crate::tuning::{LIGHT_WORK, PASS_PAUSE, TIMER_LEAD};
use crate::units::{NEVER, Nanos};
use std::mem;

/// One M's search for work.
#[derive(Debug, Default)]
pub(super) struct Search {
    under_way: bool,
    spinning: bool,
    /// Whether this pass has polled the network.
    polled: bool,
    passes: u32,
    /// Until then the M has just had a long sleep. Work comes seldom, so it does not spin for more.
    light_until: Option<Nanos>,
    backoff: StealBackoff,
}

impl Search {
    #[inline]
    pub fn is_under_way(&self) -> bool {
        self.under_way
    }

    pub fn is_spinning(&self) -> bool {
        self.spinning
    }

    /// Returns whether the M was spinning. The caller takes it out of the count.
    pub fn take_spinning(&mut self) -> bool {
        mem::take(&mut self.spinning)
    }

    /// Starts afresh. If the M is `spinning`, it has been counted already.
    pub fn restart(&mut self, spinning: bool) {
        (self.under_way, self.spinning, self.polled, self.passes) = (spinning, spinning, false, 0);
    }

    pub fn note_long_sleep(&mut self, now: Nanos) {
        self.light_until = Some(now + LIGHT_WORK);
    }

    /// Whether the M has had little to do since a long sleep, and no other P is busy.
    pub fn is_light<H: Host>(&mut self, scheduler: &Scheduler<H>) -> bool {
        self.light_until = self.light_until.filter(|&until| scheduler.host.now() < until);
        self.light_until.is_some() && scheduler.busy_procs() <= 1
    }

    #[inline]
    pub fn end<H: Host>(&mut self, scheduler: &Scheduler<H>) {
        if self.under_way {
            if self.spinning {
                scheduler.stop_spinning(0);
            }
            self.restart(false);
        }
    }

    /// One step of the search. The caller has found `runnext` and the local queue empty.
    pub fn step<H: Host>(&mut self, scheduler: &Scheduler<H>, held: &mut Held<H>) -> Next<H::G> {
        let local = &mut held.local;
        self.under_way = true;
        if let Some(owner) = scheduler.due_timer_for(local.id()) {
            return Next::RunTimers(owner);
        }
        if let wait @ 1.. = self.backoff.ran_dry(|| scheduler.host.now()) {
            return Next::Pause(wait);
        }
        let (global, procs) = (&scheduler.global, scheduler.procs());
        if let Some(batch) = local.take_global(global, FirstShard::Own, procs, usize::MAX) {
            return self.found_batch(scheduler, batch);
        }
        if !mem::replace(&mut self.polled, true) && scheduler.should_poll() {
            return Next::PollNetwork;
        }
        if let Some(g) = held.burst.take(scheduler, local.id()) {
            return Next::Run(g);
        }
        self.spinning = self.spinning || scheduler.try_start_spinning();
        if self.spinning
            && let Some(next) = self.visit_other_procs(scheduler, local)
        {
            return next;
        }
        held.fairness.count_resume();
        if scheduler.suspended_need_procs()
            && let Some(g) = scheduler.pick_suspended()
        {
            return Next::Run(g);
        }
        held.turns.pick_low(scheduler, local).map_or_else(|| self.end_pass(scheduler), Next::Run)
    }

    /// Visits every other P once, in a random order. Go: `stealWork`.
    fn visit_other_procs<H: Host>(
        &mut self,
        scheduler: &Scheduler<H>,
        local: &mut Local<H>,
    ) -> Option<Next<H::G>> {
        let (own, now) = (local.id(), scheduler.host.now());
        if let wait @ 1.. = self.backoff.time_left(now) {
            // It still sees to its own timers, the global queue and the network between pauses.
            self.polled = false;
            return Some(Next::Pause(wait.min(PASS_PAUSE)));
        }
        for victim in victims(scheduler.made_procs(), local.random()).filter(|&it| it != own) {
            if let Some(batch) = local.steal(victim, scheduler.proc(victim), now) {
                self.backoff.stole(now);
                return Some(self.found_batch(scheduler, batch));
            }
            if scheduler.proc(victim).next_timer() <= now {
                return Some(Next::RunTimers(victim));
            }
        }
        None
    }

    /// The M has taken `count` Gs from elsewhere, and has queued all but `g`.
    fn found_batch<H: Host>(
        &mut self,
        scheduler: &Scheduler<H>,
        (g, count): (H::G, usize),
    ) -> Next<H::G> {
        if discipline::<H>() != Discipline::Unqueued {
            self.backoff.refilled(count, || scheduler.host.now());
        }
        // The batch was in neither queue for a moment, so an M may have parked without seeing it.
        // A spinner makes up for that as it stops.
        if self.take_spinning() {
            scheduler.stop_spinning(count - 1 + scheduler.global.len());
        } else if count > 1 {
            scheduler.announce_work();
        }
        Next::Run(g)
    }

    /// A whole pass has found nothing.
    fn end_pass<H: Host>(&mut self, scheduler: &Scheduler<H>) -> Next<H::G> {
        self.passes += 1;
        self.polled = false;
        if self.spinning && self.passes < scheduler.config.spin_passes && !self.is_light(scheduler)
        {
            return Next::Pause(PASS_PAUSE);
        }
        let (deadline, owner) = scheduler.earliest_timer();
        let wait = (deadline != NEVER).then(|| deadline.saturating_sub(scheduler.host.now()));
        match wait {
            // Even if it may not spin: as the poller, this M would be sent straight back for it.
            Some(0) => Next::RunTimers(owner),
            Some(wait @ ..=TIMER_LEAD) if self.spinning => Next::Pause(wait.min(PASS_PAUSE)),
            _ => {
                self.backoff = StealBackoff::default();
                Next::GiveUp
            }
        }
    }
}

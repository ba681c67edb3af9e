//! The periodic checks that keep a busy P fair.
//!
//! Left alone, a busy P would serve only `runnext` and the near end of its queue. So it checks
//! everything else after [`CHECK_INTERVAL`] picks, and at each of sysmon's ticks. The table in
//! `docs/internals/scheduling.md` has the bounds that result.

use super::{Next, Scheduler};
use crate::state::{FirstShard, Local, Tick, discipline};
use crate::traits::{Discipline, Host};
use crate::tuning::{
    CHECK_INTERVAL, FULL_CHECK_INTERVAL, GLOBAL_BATCH, SLOW_CHECKS_PER_TICK, TICKS_PER_RESUME,
};
use crate::units::ProcId;
use std::mem;

pub(super) struct Fairness {
    /// Picks since the checks were last finished.
    picks: u32,
    /// The checks that are under way. Each of them can take a step of the M's loop.
    unfinished: Option<Checks>,
    checks_since_tick: u32,
    ticks_since_resume: u32,
    /// Whether the global queue had the last tick that found the local queue full.
    global_had_turn: bool,
    /// The checks with no tick, modulo [`FULL_CHECK_INTERVAL`].
    checks_without_tick: u32,
}

struct Checks {
    /// `None` if it was the count of picks that began them.
    tick: Option<Tick>,
    /// How many more Ps' timers may be fired: its own, and those of the removed Ps that it stands in for.
    own_timers: usize,
    stuck_timers: Option<ProcId>,
    network: bool,
    /// Whether the last step fired timers or polled the network.
    may_have_woken: bool,
}

impl Fairness {
    pub fn new() -> Self {
        Self {
            picks: 0,
            unfinished: None,
            checks_since_tick: 0,
            ticks_since_resume: 0,
            global_had_turn: false,
            checks_without_tick: 0,
        }
    }

    #[inline]
    pub fn is_due<H: Host>(&self, local: &Local<H>) -> bool {
        self.picks >= CHECK_INTERVAL || local.proc().has_tick()
    }

    #[inline]
    pub fn count_pick(&mut self) {
        self.picks += 1;
    }

    /// Whether the last check stopped for a G that a timer or socket has put in `runnext`.
    pub fn has_just_woken(&self) -> bool {
        self.unfinished.is_some()
    }

    /// Returns a step that goes ahead of the P's own Gs, if one is owed.
    #[cold]
    pub fn check<H: Host>(
        &mut self,
        scheduler: &Scheduler<H>,
        local: &mut Local<H>,
    ) -> Option<Next<H::G>> {
        let mut checks = self
            .unfinished
            .take()
            .unwrap_or_else(|| Checks::new(scheduler, local.proc().take_tick()));
        let step = checks.next_source(scheduler, local.id());
        let may_have_woken = mem::replace(&mut checks.may_have_woken, step.is_some());
        // A G that a timer or socket has just woken runs before the turns below, any of which may
        // take a whole time slice.
        if step.is_some() || (may_have_woken && local.proc().has_runnext()) {
            (self.picks, self.unfinished) = (CHECK_INTERVAL, Some(checks));
            return step;
        }
        self.picks = 0;
        self.checks_since_tick = self.checks_since_tick.saturating_add(1);
        match checks.tick {
            Some(tick) => self.on_tick(scheduler, local, tick).map(Next::Run),
            None => self.without_tick(scheduler, local).map(Next::Run),
        }
    }

    /// The rest of a check that comes after [`CHECK_INTERVAL`] picks, and not from a tick.
    fn without_tick<H: Host>(
        &mut self,
        scheduler: &Scheduler<H>,
        local: &mut Local<H>,
    ) -> Option<H::G> {
        self.checks_without_tick = (self.checks_without_tick + 1) % FULL_CHECK_INTERVAL;
        let is_full_check = self.checks_without_tick == 0;
        let g = one_global(
            scheduler,
            local,
            if is_full_check { FirstShard::InTurn } else { FirstShard::Own },
        );
        // In a tree of Gs each turn starts another branch, and two at each check overflow the queue.
        // A LIFO queue needs every turn, since its woken Gs have no others.
        if is_full_check || g.is_none() || discipline::<H>() == Discipline::Lifo {
            local.give_oldest_a_turn();
        }
        g
    }

    fn on_tick<H: Host>(
        &mut self,
        scheduler: &Scheduler<H>,
        local: &mut Local<H>,
        tick: Tick,
    ) -> Option<H::G> {
        local.give_oldest_a_turn();
        // No P may ever run dry and steal, so a busy one helps a P for which there is no thread.
        if let Some(victim) = tick.stuck
            && scheduler.proc(victim).holder().is_none()
            && let Some((g, _)) = local.steal(victim, scheduler.proc(victim), scheduler.host.now())
        {
            local.push(g, &scheduler.global);
            scheduler.announce_work();
        }
        local.shorten_runnext_streak(mem::take(&mut self.checks_since_tick) < SLOW_CHECKS_PER_TICK);
        self.ticks_since_resume += u32::from(scheduler.suspended_need_procs() || tick.hogs_wait);
        if self.ticks_since_resume >= TICKS_PER_RESUME {
            self.ticks_since_resume = 0;
            return scheduler.pick_suspended();
        }
        if discipline::<H>() == Discipline::Unqueued {
            return None;
        }
        let room = GLOBAL_BATCH.saturating_sub(local.len());
        if room == 0 {
            // Gs that join a full queue may overflow before they run, and go round like that for
            // ever. So one runs at once. With slow Gs every pick has a tick, so it is every other.
            self.global_had_turn = !self.global_had_turn;
            return self
                .global_had_turn
                .then(|| one_global(scheduler, local, FirstShard::InTurn))?;
        }
        if local.queue_global(&scheduler.global, FirstShard::InTurn, scheduler.procs(), room) {
            scheduler.announce_work();
        }
        None
    }

    /// Notes that the P has run dry, which gives a suspended G its turn.
    pub fn count_resume(&mut self) {
        self.ticks_since_resume = 0;
    }
}

impl Checks {
    fn new<H: Host>(scheduler: &Scheduler<H>, tick: Option<Tick>) -> Self {
        let (stuck_timers, network) = (tick.and_then(|tick| tick.stuck), tick.is_some());
        let own_timers = scheduler.made_procs().div_ceil(scheduler.wanted_procs());
        Self { tick, own_timers, stuck_timers, network, may_have_woken: false }
    }

    /// The next source of wake-ups that has some, of those that have not been looked at.
    fn next_source<H: Host>(
        &mut self,
        scheduler: &Scheduler<H>,
        own: ProcId,
    ) -> Option<Next<H::G>> {
        let due = |proc| scheduler.due_timer_for(proc);
        let own = (self.own_timers > 0).then_some(own).and_then(due);
        self.own_timers = own.map_or(0, |_| self.own_timers - 1);
        if let Some(owner) = own.or_else(|| self.stuck_timers.take().and_then(due)) {
            return Some(Next::RunTimers(owner));
        }
        (mem::take(&mut self.network) && scheduler.should_poll()).then_some(Next::PollNetwork)
    }
}

fn one_global<H: Host>(
    scheduler: &Scheduler<H>,
    local: &mut Local<H>,
    first: FirstShard,
) -> Option<H::G> {
    local.take_global(&scheduler.global, first, scheduler.procs(), 1).map(|(g, _)| g)
}

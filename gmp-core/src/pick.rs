//! Which G a P runs next while it has work of its own, and what keeps that fair.
//!
//! Left alone, a busy P would serve only `runnext` and its queue's near end. These rules bound
//! every other wait, on every backend:
//!
//! | what waits | gets a turn |
//! |---|---|
//! | the local queue, behind `runnext` | after [`RUNNEXT_LIMIT`] runs, or four nudges |
//! | the oldest G of a LIFO queue | every [`FAIR_INTERVAL`] picks, and every nudge |
//! | the global queue | one G every [`FAIR_INTERVAL`] picks, and a batch every nudge if there is room, or else one G every other |
//! | this P's timers | every [`FAIR_INTERVAL`] picks, and every nudge |
//! | sockets, and the timers of a stuck P | every nudge |
//! | the Gs and timers of a P for which no thread can be had | every nudge |
//! | suspended Gs that need a P | one every [`NUDGES_PER_RESUME`] nudges |
//!
//! Sysmon nudges each busy P about once a millisecond, so picking reads no clock.

use crate::scheduler::{OwnerOf, Proc};
use crate::victims::Rng;
use crate::{
    AtomicWord, Discipline, Event, GlobalQueue, Goroutine, Machine, MachineId, Nanos, NextSlot,
    Owner, ProcId, Processor, Scheduler, Seeker,
};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::vec::Drain;
use std::{fmt, mem};

/// Go's value: a prime, so that it does not fall into step with a program's own cycles.
const FAIR_INTERVAL: u32 = 61;

/// Long enough for a request and its reply to stay in cache, and about a microsecond of switches.
const RUNNEXT_LIMIT: u32 = 16;

/// With a nudge a millisecond and slices of ten, Gs that yield keep at least half of a P.
const NUDGES_PER_RESUME: u32 = 10;

/// Half of Go's ring, as in Go.
const GLOBAL_BATCH_LIMIT: usize = 128;

/// What an M that holds a P is to do now.
#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub enum Next<G> {
    /// Run this G.
    Run(G),
    /// Call [`Scheduler::hand_over`]: the next G can run only on this M.
    HandOver(MachineId),
    /// Fire the due timers of this P, which may be another's, and ask again.
    RunTimers(ProcId),
    /// Poll the network without blocking, deliver the events, and ask again.
    PollNetwork,
    /// Busy-wait for this long, and ask again.
    Pause(Nanos),
    /// There is no work. Pass the P to [`Scheduler::rest`].
    GiveUp,
}

/// The part of a P that only its holder touches.
#[repr(align(128))]
pub struct Local<M: Machine> {
    pub(crate) id: ProcId,
    /// The rest of the P, which this spares each pick from looking up.
    pub(crate) shared: Arc<Proc<M>>,
    pub(crate) queue: OwnerOf<M>,
    pub(crate) fills: u64,
    /// How many of the coming picks take the oldest G of a LIFO queue.
    pub(crate) oldest_turns: usize,
    pub(crate) overflow: Vec<M::G>,
    pub(crate) rng: Rng,
    batch: Vec<M::G>,
    /// Picks left until the next round of chores. It stays zero while some are still to do.
    countdown: u32,
    runnext_streak: u32,
    nudges_since_resume: u32,
    global_turn: bool,
    chores: Option<Chores>,
}

/// What is left of one round of fairness checks.
#[derive(Default)]
struct Chores {
    own_timers: bool,
    stuck_timers: Option<ProcId>,
    stuck_queue: Option<ProcId>,
    network: bool,
    by_time: bool,
    after_errand: bool,
}

/// A nudge, with a P that cannot see to its own work if there is one. Zero means no nudge.
pub(crate) fn encode_nudge(stuck: Option<ProcId>) -> u64 {
    stuck.map_or(1, |proc| proc as u64 + 2)
}

impl<M: Machine> Local<M> {
    pub(crate) fn new(id: ProcId, shared: Arc<Proc<M>>, queue: OwnerOf<M>, seed: u64) -> Self {
        Self {
            id,
            shared,
            queue,
            fills: 0,
            oldest_turns: 0,
            overflow: Vec::new(),
            rng: Rng::new(seed, id),
            batch: Vec::new(),
            countdown: FAIR_INTERVAL,
            runnext_streak: 0,
            nudges_since_resume: 0,
            global_turn: false,
            chores: None,
        }
    }

    /// The P's number.
    pub fn id(&self) -> ProcId {
        self.id
    }

    #[inline]
    fn has_chores(&self) -> bool {
        self.countdown == 0 || self.shared.next.nudge.load(Relaxed) != 0
    }

    /// Whether the G that was picked last came from `runnext`.
    #[inline]
    pub(crate) fn ran_runnext(&self) -> bool {
        self.runnext_streak > 0
    }

    /// Go: `execute`.
    #[inline]
    fn begin(&self, g: M::G) -> Next<M::G> {
        self.shared.host.record(Event::Ran);
        match g.pinned_to() {
            Some(machine) => Next::HandOver(machine),
            None => Next::Run(g),
        }
    }
}

impl<M: Machine> fmt::Debug for Local<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Local").field("id", &self.id).finish_non_exhaustive()
    }
}

impl<M: Machine> Scheduler<M> {
    /// Says what the M that holds `local`'s P does next. Go: `findRunnable`.
    ///
    /// It looks at `runnext`, the local queue, the global queue, the network, other Ps and
    /// suspended Gs, in that order, and at the global queue again between passes.
    #[inline]
    pub fn find_runnable(&self, seeker: &mut Seeker, local: &mut Local<M>) -> Next<M::G> {
        if seeker.searching || local.has_chores() {
            return self.find_in_full(seeker, local);
        }
        // Nearly every pick: all that `find_in_full` does, less what is known to be needless.
        let Some(g) = self.pop_own(local) else { return self.search(seeker, local) };
        local.countdown -= 1;
        local.begin(g)
    }

    #[inline(never)]
    fn find_in_full(&self, seeker: &mut Seeker, local: &mut Local<M>) -> Next<M::G> {
        if local.has_chores()
            && let Some(next) = self.do_chores(seeker, local)
        {
            return next;
        }
        match self.pop_own(local) {
            Some(g) => self.dispatch(seeker, local, g),
            None => self.search(seeker, local),
        }
    }

    /// Go: `runqget`.
    #[inline(always)]
    fn pop_own(&self, local: &mut Local<M>) -> Option<M::G> {
        let slot = &local.shared.next.slot;
        if local.runnext_streak < RUNNEXT_LIMIT
            && let Some(g) = slot.take()
        {
            local.runnext_streak += 1;
            return Some(g);
        }
        local.runnext_streak = 0;
        let queued = if Self::DISCIPLINE == Discipline::Lifo && local.oldest_turns > 0 {
            local.oldest_turns -= 1;
            local.queue.pop_oldest()
        } else {
            local.queue.pop()
        };
        queued.or_else(|| {
            local.oldest_turns = 0;
            slot.take()
        })
    }

    /// Ends any search, and runs `g`.
    #[inline]
    pub(crate) fn dispatch(
        &self,
        seeker: &mut Seeker,
        local: &mut Local<M>,
        g: M::G,
    ) -> Next<M::G> {
        local.countdown = local.countdown.saturating_sub(1);
        self.end_search(seeker);
        local.begin(g)
    }

    #[cold]
    fn do_chores(&self, seeker: &mut Seeker, local: &mut Local<M>) -> Option<Next<M::G>> {
        let mut chores = local.chores.take().unwrap_or_else(|| self.list_chores(local));
        let errand = self.next_errand(&mut chores, local.id);
        // A G that an errand has woken goes before the turns below, any of which may take a slice.
        let after_errand = mem::replace(&mut chores.after_errand, errand.is_some());
        if errand.is_some() || (after_errand && local.shared.next.slot.is_occupied()) {
            local.countdown = 0;
            local.chores = Some(chores);
            return errand;
        }
        local.countdown = FAIR_INTERVAL;
        local.oldest_turns = local.oldest_turns.max(1);
        if !chores.by_time {
            let (g, _) = self.take_global(local, 1)?;
            return Some(self.dispatch(seeker, local, g));
        }
        if let Some(victim) = chores.stuck_queue
            && self.procs[victim].holder.load(Relaxed) == 0
            && let Some((g, count)) = self.steal_from(local, victim, self.machines.now())
        {
            local.shared.host.record(Event::Stole { victim, count });
            self.push(local, g);
            self.announce_work();
        }
        if local.ran_runnext() {
            local.runnext_streak += RUNNEXT_LIMIT / 4;
        }
        local.nudges_since_resume += u32::from(self.suspended_need_procs());
        if local.nudges_since_resume >= NUDGES_PER_RESUME {
            return self.resume_suspended(seeker, local);
        }
        match Self::DISCIPLINE {
            Discipline::Unqueued => None,
            _ => self.top_up(seeker, local),
        }
    }

    /// The global queue's turn at a nudge.
    fn top_up(&self, seeker: &mut Seeker, local: &mut Local<M>) -> Option<Next<M::G>> {
        // Gs that join a crowded queue may overflow before they run, and go round like that for
        // ever. So one runs at once instead, though not every time: each pick may be nudged.
        let room = GLOBAL_BATCH_LIMIT.saturating_sub(local.queue.len());
        if room == 0 {
            local.global_turn = !local.global_turn;
            let (g, _) = local.global_turn.then(|| self.take_global(local, 1))??;
            return Some(self.dispatch(seeker, local, g));
        }
        // The batch joins the queue, so that a G that a timer has just woken still runs first.
        if self.queue_global(local, room) {
            self.announce_work();
        }
        None
    }

    fn list_chores(&self, local: &Local<M>) -> Chores {
        let word = &local.shared.next.nudge;
        let nudge = word.load(Relaxed);
        if nudge == 0 {
            return Chores { own_timers: true, ..Chores::default() };
        }
        // A nudge that this overwrites is repeated a millisecond later.
        word.store(0, Relaxed);
        let stuck_timers = nudge.checked_sub(2).map(|proc| proc as ProcId);
        Chores {
            own_timers: true,
            stuck_timers,
            stuck_queue: stuck_timers,
            network: true,
            by_time: true,
            after_errand: false,
        }
    }

    fn next_errand(&self, chores: &mut Chores, own: ProcId) -> Option<Next<M::G>> {
        if mem::take(&mut chores.own_timers) && self.timer_is_due(own) {
            return Some(Next::RunTimers(own));
        }
        if let Some(stuck) = chores.stuck_timers.take().filter(|&proc| self.timer_is_due(proc)) {
            return Some(Next::RunTimers(stuck));
        }
        (mem::take(&mut chores.network) && self.should_poll()).then_some(Next::PollNetwork)
    }

    /// Takes this P's share of the global queue, at most `limit`. It returns the oldest and the
    /// count, and queues the others. Go: `globrunqgetbatch`.
    pub(crate) fn take_global(&self, local: &mut Local<M>, limit: usize) -> Option<(M::G, usize)> {
        self.with_global_share(local, limit, |local, mut gs| {
            let (count, first) = (gs.len(), gs.next().expect("a share is not empty"));
            self.push_in_turn(local, gs);
            (first, count)
        })
    }

    /// The same, but it queues the oldest too. Returns whether there were any.
    pub(crate) fn queue_global(&self, local: &mut Local<M>, limit: usize) -> bool {
        self.with_global_share(local, limit, |local, gs| self.push_in_turn(local, gs)).is_some()
    }

    /// Calls `place` with the Gs of this P's share, if there are any.
    fn with_global_share<R>(
        &self,
        local: &mut Local<M>,
        limit: usize,
        place: impl FnOnce(&mut Local<M>, Drain<'_, M::G>) -> R,
    ) -> Option<R> {
        if self.global.is_empty() {
            return None;
        }
        let limit = match Self::DISCIPLINE {
            Discipline::Unqueued => 1,
            _ => limit.min(GLOBAL_BATCH_LIMIT),
        };
        let mut batch = mem::take(&mut local.batch);
        self.global.pop_batch(|len| (len / self.procs() + 1).min(limit), &mut batch);
        let placed = (!batch.is_empty()).then(|| place(local, batch.drain(..)));
        local.batch = batch;
        placed
    }

    /// Queues `gs` so that the first of them is the first to be picked.
    fn push_in_turn(&self, local: &mut Local<M>, gs: Drain<'_, M::G>) {
        match Self::DISCIPLINE {
            Discipline::Lifo => gs.rev().for_each(|g| self.push(local, g)),
            _ => gs.for_each(|g| self.push(local, g)),
        }
    }

    /// Picks the G that has been suspended for longest.
    pub(crate) fn resume_suspended(
        &self,
        seeker: &mut Seeker,
        local: &mut Local<M>,
    ) -> Option<Next<M::G>> {
        local.nudges_since_resume = 0;
        let machine = self.pop_suspended()?;
        Some(self.dispatch(seeker, local, M::G::pinned(machine)))
    }
}

//! A P's queue and `runnext`, as its holder uses them.

use super::order::Order;
use super::victims::Rng;
use super::{End, FirstShard, OwnerOf, Proc, Runnext, Shards, discipline};
use crate::traits::{Cause, Discipline, Event, GlobalQueue, Host, Owner, Steal};
use crate::tuning::{GLOBAL_BATCH, RUNNEXT_LIMIT, RUNNEXT_TICKS};
use crate::units::{Nanos, ProcId};
use std::sync::Arc;
use std::vec::Drain;
use std::{iter, mem};

pub(crate) struct Local<H: Host> {
    id: ProcId,
    /// The rest of the P, which this spares each pick from looking up.
    proc: Arc<Proc<H>>,
    queue: OwnerOf<H>,
    fills: u64,
    /// How many picks in a row have come from `runnext`.
    runnext_streak: u32,
    streak_limit: StreakLimit,
    /// What made the G ready that was last put in `runnext`.
    runnext_cause: Cause,
    order: Order,
    /// The shard of the global queue whose turn is next.
    next_shard: usize,
    /// Buffers for Gs on their way to the global queue and from it.
    overflow: Vec<H::G>,
    batch: Vec<H::G>,
    has_overflowed: bool,
    rng: Rng,
}

/// What ends a streak of picks from `runnext`.
///
/// By runs alone, two Gs that take 100 µs each would have a P for 1.6 ms, and then two that take 100 ns
/// for 1.6 µs. So when a tick finds slow Gs in a streak, the next streak is measured in time.
#[derive(Clone, Copy, PartialEq, Eq)]
enum StreakLimit {
    /// [`RUNNEXT_LIMIT`] runs.
    Runs,
    /// The same for this streak, and a tick for the next.
    RunsThenTick,
    /// Sysmon's next tick.
    Tick,
}

impl<H: Host> Local<H> {
    pub fn new(id: ProcId, proc: Arc<Proc<H>>, queue: OwnerOf<H>, seed: u64) -> Self {
        let (overflow, batch, rng) = (Vec::new(), Vec::new(), Rng::new(seed, id));
        Self {
            id,
            proc,
            queue,
            fills: 0,
            runnext_streak: 0,
            streak_limit: StreakLimit::Runs,
            runnext_cause: Cause::Wake,
            order: Order::default(),
            next_shard: id,
            overflow,
            batch,
            has_overflowed: false,
            rng,
        }
    }

    pub fn id(&self) -> ProcId {
        self.id
    }

    #[inline]
    pub fn proc(&self) -> &Proc<H> {
        &self.proc
    }

    pub fn random(&mut self) -> u32 {
        self.rng.next()
    }

    /// The length of the queue, without `runnext`.
    pub fn len(&self) -> usize {
        self.queue.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// Takes `runnext`, unless that has had too many turns in a row, or else from the queue.
    /// Go: `runqget`.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<H::G> {
        if (self.runnext_streak < RUNNEXT_LIMIT || self.prolong_streak())
            && let Some(g) = self.proc.take_runnext()
        {
            self.runnext_streak += 1;
            return Some(g);
        }
        self.runnext_streak = 0;
        self.pop_queued().or_else(|| {
            self.order = Order::default();
            self.proc.take_runnext()
        })
    }

    #[inline(always)]
    fn pop_queued(&mut self) -> Option<H::G> {
        match discipline::<H>() {
            Discipline::Lifo if self.order.take_oldest_turn() => return self.queue.pop_oldest(),
            Discipline::Fifo if self.order.next_end(|| self.queue.len()) == End::Back => {
                match self.queue.pop_newest() {
                    Some(g) => return Some(g),
                    None => self.order.end_spawns(),
                }
            }
            _ => {}
        }
        self.queue.pop()
    }

    /// Whether the next G to come from the queue is its oldest, as a rule.
    #[inline]
    pub fn is_oldest_first(&self) -> bool {
        discipline::<H>() == Discipline::Fifo && !self.order.is_newest_first()
    }

    /// For a streak that has had its runs. Returns whether it may have more.
    #[inline]
    fn prolong_streak(&mut self) -> bool {
        match self.streak_limit {
            StreakLimit::Runs => return false,
            StreakLimit::RunsThenTick => {
                self.streak_limit = StreakLimit::Tick;
                return false;
            }
            StreakLimit::Tick => self.runnext_streak = 1,
        }
        true
    }

    /// Whether the G that was picked last came from `runnext`.
    #[inline]
    pub fn ran_runnext(&self) -> bool {
        self.runnext_streak > 0
    }

    /// At a tick: uses up some of `runnext`'s turns, so that slow Gs give way sooner.
    pub fn shorten_runnext_streak(&mut self, gs_are_slow: bool) {
        let was_timed =
            mem::replace(&mut self.streak_limit, StreakLimit::Runs) == StreakLimit::Tick;
        if !self.ran_runnext() {
            return;
        }
        self.runnext_streak +=
            if was_timed { RUNNEXT_LIMIT } else { RUNNEXT_LIMIT / RUNNEXT_TICKS };
        if gs_are_slow && !was_timed {
            self.streak_limit = StreakLimit::RunsThenTick;
        }
    }

    /// Makes the next pick from the queue take its oldest G.
    pub fn give_oldest_a_turn(&mut self) {
        self.order.give_oldest_a_turn();
    }

    /// Puts `g` in `runnext`. Returns whether that displaced a G into the queue.
    #[inline(always)]
    pub fn push_next(&mut self, g: H::G, cause: Cause, global: &Shards<H>) -> bool {
        self.fills += 1;
        let displaced_cause = mem::replace(&mut self.runnext_cause, cause);
        let Some(displaced) = self.proc.fill_runnext(g, self.fills) else { return false };
        match displaced_cause {
            // A parent whose child has ended is a part of the same tree.
            Cause::Spawn | Cause::Join => self.order.note_spawned(),
            Cause::Wake | Cause::Yield => self.order.note_woken(),
        }
        self.enqueue(displaced, global);
        true
    }

    /// Queues a G that may have been woken, and so must not be overtaken in a FIFO queue.
    #[inline(always)]
    pub fn push(&mut self, g: H::G, global: &Shards<H>) {
        self.order.note_woken();
        self.enqueue(g, global);
    }

    /// Queues a G that is to wait for its children in any case, so that new Gs may overtake it.
    #[inline]
    pub fn push_joiner(&mut self, g: H::G, global: &Shards<H>) {
        self.order.end_spawns();
        self.enqueue(g, global);
    }

    /// Go: `runqput`.
    #[inline(always)]
    fn enqueue(&mut self, g: H::G, global: &Shards<H>) {
        if let Err(g) = self.queue.push(g) {
            self.overflow(g, global);
        }
    }

    /// Queues `g` so that all the others run first, whatever the discipline.
    #[inline]
    pub fn push_last(&mut self, g: H::G, global: &Shards<H>) {
        self.push(g, global);
        if discipline::<H>() == Discipline::Lifo {
            // It is the newest, so it would be picked first. Serve the others from the far end.
            self.order.set_oldest_turns(self.queue.len().saturating_sub(1));
        }
    }

    /// Passes the Gs of the queue that match to `remove`, oldest first. The others keep their order.
    pub fn sift(
        &mut self,
        global: &Shards<H>,
        matches: impl Fn(&H::G) -> bool,
        remove: impl Fn(H::G),
    ) {
        for _ in 0..self.queue.len() {
            match self.queue.pop_oldest() {
                Some(g) if matches(&g) => remove(g),
                Some(g) => self.push(g, global),
                None => return,
            }
        }
    }

    /// Moves `runnext`, and then the queue from its oldest G, to the global queue.
    pub fn move_all_to(&mut self, global: &Shards<H>) {
        self.overflow.extend(self.proc.take_runnext());
        self.overflow.extend(iter::from_fn(|| self.queue.pop_oldest()));
        global.of(self.id).push_all(&mut self.overflow);
    }

    /// Moves the oldest half of a full queue, and then `g`, to the global queue.
    /// Go: `runqputslow`.
    #[cold]
    fn overflow(&mut self, g: H::G, global: &Shards<H>) {
        if discipline::<H>() == Discipline::Unqueued {
            return global.of(self.id).push(g);
        }
        self.queue.shed_half(&mut self.overflow);
        self.overflow.push(g);
        global.of(self.id).push_all(&mut self.overflow);
        self.proc.record(Event::Overflowed);
        self.has_overflowed = true;
    }

    /// Whether older Gs have gone from here to the global queue since the last call.
    pub fn take_overflowed(&mut self) -> bool {
        mem::take(&mut self.has_overflowed)
    }

    /// Takes one P's share of the global queue, at most `limit`. It returns the oldest G and the
    /// count, and queues the others. Go: `globrunqgetbatch`.
    pub fn take_global(
        &mut self,
        global: &Shards<H>,
        first: FirstShard,
        procs: usize,
        limit: usize,
    ) -> Option<(H::G, usize)> {
        self.with_share(global, first, procs, limit, |local, mut gs| {
            let (count, oldest) = (gs.len(), gs.next().expect("a share is not empty"));
            local.push_in_order(gs, global);
            (oldest, count)
        })
    }

    /// Takes the oldest G of `queue`.
    pub fn take_one(&mut self, queue: &H::Global) -> Option<H::G> {
        queue.pop_batch(|_| 1, &mut self.batch);
        self.batch.pop()
    }

    /// The same as `take_global`, but it queues the oldest too. Returns whether there were any.
    pub fn queue_global(
        &mut self,
        global: &Shards<H>,
        first: FirstShard,
        procs: usize,
        limit: usize,
    ) -> bool {
        self.with_share(global, first, procs, limit, |local, gs| local.push_in_order(gs, global))
            .is_some()
    }

    /// Calls `place` with the Gs of this P's share, if there are any.
    fn with_share<R>(
        &mut self,
        global: &Shards<H>,
        first: FirstShard,
        procs: usize,
        limit: usize,
        place: impl FnOnce(&mut Self, Drain<'_, H::G>) -> R,
    ) -> Option<R> {
        let limit = match discipline::<H>() {
            Discipline::Unqueued => 1,
            _ => limit.min(GLOBAL_BATCH),
        };
        let mut batch = mem::take(&mut self.batch);
        let mut own = self.id;
        let shard = if first == FirstShard::Own { &mut own } else { &mut self.next_shard };
        global.pop_batch(shard, |len| (len / procs + 1).min(limit), &mut batch);
        let placed = (!batch.is_empty()).then(|| place(self, batch.drain(..)));
        self.batch = batch;
        placed
    }

    /// Queues `gs` so that the first of them is the first to be picked.
    fn push_in_order(&mut self, gs: Drain<'_, H::G>, global: &Shards<H>) {
        if gs.len() > 0 {
            self.order.end_spawns();
        }
        match discipline::<H>() {
            Discipline::Lifo => gs.rev().for_each(|g| self.enqueue(g, global)),
            _ => gs.for_each(|g| self.enqueue(g, global)),
        }
    }

    /// Takes half of the queue of `victim`, or else a `runnext` that it has left waiting. It returns
    /// one G and the count, and queues the others. Go: `runqsteal`.
    pub fn steal(&mut self, victim: ProcId, from: &Proc<H>, now: Nanos) -> Option<(H::G, usize)> {
        let (g, count) = match from.steal_half(&mut self.queue) {
            Steal::Taken { item, count } => (item, count),
            Steal::Empty if from.look_at_runnext(now) == Runnext::Stale => {
                (from.take_runnext()?, 1)
            }
            Steal::Empty | Steal::Retry => return None,
        };
        self.order.end_spawns();
        self.proc.record(Event::Stole { victim, count });
        Some((g, count))
    }
}

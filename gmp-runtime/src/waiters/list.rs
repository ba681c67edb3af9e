//! Waiters in order of arrival, and their turns. The owner keeps the list under a lock.

use super::{KeyedQueue, Ticket, Wakes};
use gmp_core::tuning::{
    FIRST_WAITER_CHECKS, FIRST_WAITER_REST, TICKS_PER_TURN, TURN_TICK, WAITER_SEARCH_GROWTH,
    WAITER_SEARCH_TICK,
};
use std::mem::{self, ManuallyDrop};
use std::task::Waker;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WaiterState {
    /// It waits for a turn.
    Asleep,
    /// It has been woken, and what it wants is reserved.
    HasTurn,
    /// It has been woken to look again, with nothing reserved. Until it does, it holds nobody up.
    Woken,
    /// Its wait is over, and it has yet to learn that.
    Served,
}

struct Waiter<D> {
    data: D,
    /// How many permits, values or places it wants.
    units: usize,
    /// Taken when it is woken.
    waker: Option<Waker>,
    stage: WaiterState,
    /// The list's count of ticks when it was woken.
    woken_at: u8,
    /// For how many ticks it has been first, and has kept free units from the others.
    blocked_for: u16,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum TimerState {
    Off,
    Requested,
    Running,
}

/// Each waiter has a `D` of the owner's.
pub(crate) struct WaitList<D = ()> {
    asleep: usize,
    /// The units of the waiters that have turns.
    reserved: usize,
    waiters: KeyedQueue<Waiter<D>>,
    /// No older waiter is asleep.
    asleep_from: Ticket,
    /// How many waiters the next tick wakes. It is zero unless the list is stalled.
    search: u32,
    timer: TimerState,
    ticks: u8,
    /// For how many more ticks somebody who does not wait, as in `try_lock`, counts as held up.
    refusal: u8,
    /// Units are free, but too few for the first waiter, which keeps them from the others.
    first_blocks: bool,
}

impl<D> WaitList<D> {
    pub const fn new() -> Self {
        Self {
            asleep: 0,
            reserved: 0,
            waiters: KeyedQueue::new(),
            asleep_from: Ticket::FIRST,
            search: 0,
            timer: TimerState::Off,
            ticks: 0,
            refusal: 0,
            first_blocks: false,
        }
    }

    /// Whether nobody is in the list, at any stage.
    pub fn is_empty(&self) -> bool {
        self.waiters.is_empty()
    }

    /// How many waiters are asleep.
    #[inline]
    pub fn asleep(&self) -> usize {
        self.asleep
    }

    /// The waker of each waiter that is asleep, and the units that it wants.
    pub fn sleepers(&self) -> impl Iterator<Item = (&Waker, usize)> {
        self.waiters.iter().filter_map(|(_, it)| Some((it.waker.as_ref()?, it.units)))
    }

    /// How many units are reserved for turns.
    #[inline]
    pub fn reserved(&self) -> usize {
        self.reserved
    }

    #[inline(always)]
    pub fn stage(&self, ticket: Ticket) -> WaiterState {
        self.waiters[ticket].stage
    }

    #[inline(always)]
    pub fn has_turn(&self, ticket: Option<Ticket>) -> bool {
        self.reserved > 0 && ticket.is_some_and(|ticket| self.stage(ticket) == WaiterState::HasTurn)
    }

    /// Whether no older waiter is asleep. A newcomer has no ticket, and is the youngest.
    pub fn is_next(&mut self, ticket: Option<Ticket>) -> bool {
        self.first_asleep().is_none_or(|first| ticket.is_some_and(|own| own <= first))
    }

    /// Whether the waiter is asleep, and a wake would reach `waker`.
    #[inline]
    pub fn sleeps_on(&self, ticket: Ticket, waker: &Waker) -> bool {
        self.waiters[ticket].waker.as_ref().is_some_and(|own| own.will_wake(waker))
    }

    #[inline]
    pub fn data_mut(&mut self, ticket: Ticket) -> &mut D {
        &mut self.waiters[ticket].data
    }

    /// Puts the caller to sleep: in its old place if it has a ticket, and otherwise at the back with
    /// one. It gives up any turn. Returns the waker that was replaced.
    #[inline(always)]
    #[must_use = "a waker must not be dropped under the lock"]
    pub fn wait(&mut self, ticket: &mut Option<Ticket>, units: usize, waker: Waker) -> Option<Waker>
    where
        D: Default,
    {
        let Some(own) = *ticket else {
            *ticket = Some(self.push(units, waker));
            return None;
        };
        let waiter = &mut self.waiters[own];
        let stale = waiter.waker.replace(waker);
        let stage = mem::replace(&mut waiter.stage, WaiterState::Asleep);
        self.count_out(stage, units);
        self.count_asleep(own);
        stale
    }

    /// `wait`, for a caller with no ticket.
    #[inline(always)]
    pub fn push(&mut self, units: usize, waker: Waker) -> Ticket
    where
        D: Default,
    {
        let (data, waker, stage) = (D::default(), Some(waker), WaiterState::Asleep);
        let ticket =
            self.waiters.push(Waiter { data, units, waker, stage, woken_at: 0, blocked_for: 0 });
        self.count_asleep(ticket);
        ticket
    }

    #[inline(always)]
    fn count_asleep(&mut self, ticket: Ticket) {
        self.asleep_from = if self.asleep == 0 { ticket } else { self.asleep_from.min(ticket) };
        self.asleep += 1;
    }

    /// Ends a wait. The owner must then give out whatever that has freed.
    #[inline(always)]
    #[must_use = "a waker must not be dropped under the lock"]
    pub fn leave(&mut self, ticket: Ticket) -> (D, Option<Waker>) {
        let Waiter { data, units, waker, stage, .. } = self.waiters.remove(ticket);
        self.count_out(stage, units);
        if stage == WaiterState::Asleep {
            // It may have given up because of a dead waiter, whose turn must go on ageing.
            self.note_refusal();
        }
        (data, waker)
    }

    /// Accounts for a waiter that is no longer at `stage`.
    #[inline(always)]
    fn count_out(&mut self, stage: WaiterState, units: usize) {
        match stage {
            WaiterState::Asleep => self.asleep -= 1,
            WaiterState::HasTurn => self.reserved -= units,
            // Only its own poll or drop ends this stage, so it is alive.
            WaiterState::Woken => self.search = 0,
            WaiterState::Served => {}
        }
    }

    /// Moves a waiter that is asleep or has a turn on to `stage`, and wakes it.
    #[inline(always)]
    pub fn wake(&mut self, ticket: Ticket, stage: WaiterState, wakes: &mut Wakes) {
        let waiter = &mut self.waiters[ticket];
        let (before, units) = (waiter.stage, waiter.units);
        waiter.stage = stage;
        if let Some(waker) = waiter.waker.take() {
            waiter.woken_at = self.ticks;
            wakes.add(Some(waker));
        }
        self.count_out(before, units);
        if stage == WaiterState::HasTurn {
            self.reserved += units;
        }
    }

    #[inline(always)]
    fn first_asleep(&mut self) -> Option<Ticket> {
        self.find_asleep(|_| true)
    }

    /// The oldest waiter that is asleep and passes `test`.
    #[inline(always)]
    pub fn find_asleep(&mut self, mut test: impl FnMut(&D) -> bool) -> Option<Ticket> {
        let (mut oldest, mut unseen) = (None, self.asleep);
        let mut passed = false;
        let found = self.waiters.find(self.asleep_from, |ticket, waiter| {
            if waiter.stage == WaiterState::Asleep {
                oldest.get_or_insert(ticket);
                (passed, unseen) = (test(&waiter.data), unseen - 1);
            }
            passed || unseen == 0
        });
        self.asleep_from = oldest.unwrap_or(self.asleep_from);
        found.filter(|_| passed)
    }

    /// Moves every waiter that is asleep on to `stage`, and wakes it.
    pub fn wake_all(&mut self, stage: WaiterState, wakes: &mut Wakes) {
        while let Some(first) = self.first_asleep() {
            self.wake(first, stage, wakes);
        }
    }

    /// Empties the list, which makes every ticket void, and appends the wakers.
    pub fn clear(&mut self, wakers: &mut Vec<Waker>) {
        self.waiters.clear(|waiter| wakers.extend(waiter.waker));
        (self.asleep, self.reserved) = (0, 0);
    }

    /// Whether a turn can be given out of `available` units, of which some may be reserved.
    #[inline(always)]
    pub fn can_give_turn(&self, available: usize) -> bool {
        self.asleep > 0 && available > self.reserved && self.search == 0
    }

    /// Gives turns, oldest first, until the next waiter wants more than is left of `available`.
    #[inline(always)]
    pub fn give_turns(&mut self, available: usize, wakes: &mut Wakes) {
        self.first_blocks = false;
        while self.can_give_turn(available)
            && let Some(first) = self.first_asleep()
        {
            if self.waiters[first].units > available - self.reserved {
                self.first_blocks = true;
                return;
            }
            self.wake(first, WaiterState::HasTurn, wakes);
        }
    }

    /// A short way to give a turn of one unit in the usual case, where the only waiter is asleep and no
    /// timer can be needed. Returns the waker to call, or `None` in any other case.
    #[inline(always)]
    pub fn give_only_turn(&mut self) -> Option<Waker> {
        if self.asleep != 1 || self.reserved != 0 || self.search != 0 || self.refusal != 0 {
            return None;
        }
        let waiter = self.waiters.first_mut()?;
        let waker = waiter.waker.take()?;
        (waiter.stage, waiter.woken_at) = (WaiterState::HasTurn, self.ticks);
        (self.asleep, self.reserved) = (0, 1);
        Some(waker)
    }

    /// A short way to `leave` in the usual case, where the caller has the first ticket and a turn. Its
    /// data must need no drop. Returns whether that is the case.
    #[inline(always)]
    pub fn use_first_turn(&mut self, ticket: &mut Option<Ticket>) -> bool {
        let is_usual = *ticket == Some(Ticket::FIRST)
            && self.waiters.first_mut().is_some_and(|first| first.stage == WaiterState::HasTurn);
        if is_usual {
            *ticket = None;
            let waiter = ManuallyDrop::new(self.waiters.remove(Ticket::FIRST));
            self.reserved -= waiter.units;
        }
        is_usual
    }

    /// Notes that something free was refused to a caller that is not in the list, and may try again.
    pub fn note_refusal(&mut self) {
        if self.reserved > 0 || self.first_blocks {
            self.refusal = 2 * TICKS_PER_TURN;
        }
    }

    /// Whether a waiter that might be dead keeps something from another caller.
    #[inline(always)]
    fn holds_someone_up(&self) -> bool {
        let callers = self.asleep + usize::from(self.refusal > 0);
        (self.reserved > 0 && callers > 0) || (self.first_blocks && callers > 1)
    }

    /// Whether the caller must start a timer that calls `tick`, at once and then as that says. The
    /// owner asks after every change.
    #[inline(always)]
    pub fn needs_timer(&mut self) -> bool {
        let is_needed = self.timer == TimerState::Off && self.holds_someone_up();
        if is_needed {
            self.timer = TimerState::Requested;
        }
        is_needed
    }

    /// Stops dead waiters from holding others up. Returns how long it is until the next call, if
    /// there is to be one.
    pub fn tick(&mut self, wakes: &mut Wakes) -> Option<Duration> {
        if self.timer == TimerState::Running && self.search == 0 {
            self.ticks = self.ticks.wrapping_add(1);
            self.refusal = self.refusal.saturating_sub(1);
            if self.take_back_unused_turns(wakes) | self.check_on_first(wakes) {
                self.search = 1;
            }
        }
        if self.search > 0 {
            self.search_for_live_waiter(wakes);
        }
        let pause = if self.search > 0 {
            Some(WAITER_SEARCH_TICK)
        } else {
            self.holds_someone_up().then_some(TURN_TICK)
        };
        self.refusal *= u8::from(pause.is_some());
        self.timer = if pause.is_some() { TimerState::Running } else { TimerState::Off };
        pause
    }

    fn is_overdue(&self, waiter: &Waiter<D>) -> bool {
        waiter.waker.is_none() && self.ticks.wrapping_sub(waiter.woken_at) >= TICKS_PER_TURN
    }

    /// Returns whether there were any.
    fn take_back_unused_turns(&mut self, wakes: &mut Wakes) -> bool {
        let (mut unseen, mut overdue) = (self.reserved, Vec::new());
        let mut waiters = self.waiters.iter();
        while unseen > 0
            && let Some((ticket, waiter)) = waiters.find(|(_, it)| it.stage == WaiterState::HasTurn)
        {
            unseen -= waiter.units;
            overdue.extend(self.is_overdue(waiter).then_some(ticket));
        }
        drop(waiters);
        overdue.iter().for_each(|&ticket| self.wake(ticket, WaiterState::Woken, wakes));
        !overdue.is_empty()
    }

    /// A waiter that wants more than is free gets no turn that it could fail to use. So it is woken
    /// in its place, to show that it is alive. Returns whether it has been found dead.
    fn check_on_first(&mut self, wakes: &mut Wakes) -> bool {
        let Some(first) = self.first_asleep().filter(|_| self.first_blocks) else { return false };
        let is_dead = self.is_overdue(&self.waiters[first]);
        let waiter = &mut self.waiters[first];
        waiter.blocked_for = waiter.blocked_for.wrapping_add(1);
        // One that has long proved alive is left in peace, or a deadlock would never look like one.
        let is_due = waiter.blocked_for < FIRST_WAITER_CHECKS
            || waiter.blocked_for.is_multiple_of(FIRST_WAITER_REST);
        if let Some(waker) = waiter.waker.take_if(|_| is_due) {
            waiter.woken_at = self.ticks;
            wakes.add(Some(waker));
        } else if is_dead {
            self.wake(first, WaiterState::Woken, wakes);
            self.first_blocks = false;
        }
        is_dead
    }

    fn search_for_live_waiter(&mut self, wakes: &mut Wakes) {
        for _ in 0..self.search {
            let Some(first) = self.first_asleep() else { break };
            self.wake(first, WaiterState::Woken, wakes);
        }
        let next = self.search.saturating_mul(WAITER_SEARCH_GROWTH);
        self.search = if self.asleep == 0 { 0 } else { next };
    }
}

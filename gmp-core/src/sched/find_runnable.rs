//! What an M that holds a P does next. Go: `findRunnable`.
//!
//! First come the periodic checks of `fairness.rs`, if they are due. Then it takes `runnext`, or
//! from the local queue. With neither, it searches elsewhere, as `steal.rs` says. Beside
//! hogs, `burst.rs` has a say in each pick, and so has `priority.rs` once a G has had a priority.

use super::steal::Search;
use super::{Held, LoopState, Scheduler};
use crate::primitives::Exclusive;
use crate::state::Local;
use crate::traits::{Cause, Event, Goroutine, Host};
use crate::units::{MachineId, Nanos, ProcId};

/// What an M that holds a P is to do now.
#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub enum Next<G> {
    /// Run this G.
    Run(G),
    /// Give the P to this M, which alone can go on with the G that was picked.
    HandOver(MachineId),
    /// Fire the due timers of this P, which may be another's.
    RunTimers(ProcId),
    /// Poll the network without blocking, and call the wakers.
    PollNetwork,
    /// Busy-wait for this long.
    Pause(Nanos),
    /// Give the P up, since there is no work.
    GiveUp,
}

impl<H: Host> Scheduler<H> {
    /// The step that says what the M that holds `proc` does next.
    pub fn find_runnable(&self, state: &mut LoopState, proc: ProcId) -> Next<H::G> {
        self.held(proc).with(|held| self.next_step(&mut state.search, held))
    }

    #[inline(always)]
    pub(super) fn next_step(&self, search: &mut Search, held: &mut Held<H>) -> Next<H::G> {
        held.local.proc().record(Event::Choosing);
        if search.is_under_way() || !held.is_next_pick_plain() {
            return self.next_step_slow(search, held);
        }
        // Nearly every pick: no check is due, there is no search to end, and the P has a G.
        let Some(g) = held.local.pop() else { return self.search(search, held) };
        held.fairness.count_pick();
        execute(&held.local, g)
    }

    /// For an M that is leaving `proc`: picks its next G only if that is pinned, and gives that G's M.
    pub(super) fn pick_pinned(&self, proc: ProcId) -> Option<MachineId> {
        self.held(proc).with(|held| {
            if !held.is_next_pick_plain() {
                return None;
            }
            let g = held.local.pop()?;
            let Some(machine) = g.pinned_to() else {
                // A queue cannot be looked into, so the G goes back where it is still the next.
                held.local.push_next(g, Cause::Wake, &self.global);
                return None;
            };
            held.fairness.count_pick();
            held.local.proc().record(Event::Ran);
            held.local.proc().record(Event::HandedOff);
            Some(machine)
        })
    }

    #[inline(never)]
    fn next_step_slow(&self, search: &mut Search, held: &mut Held<H>) -> Next<H::G> {
        if self.is_surplus(held.local.id()) {
            return self.leave_surplus_proc(held);
        }
        loop {
            let Held { local, fairness, burst, turns } = held;
            burst.adopt_backlog(self);
            let backlog_has_turn = burst.is_on() && burst.update(self, local);
            let owed = if fairness.is_due(local) { fairness.check(self, local) } else { None };
            let next = owed.or_else(|| turns.pick(self, local).map(Next::Run)).or_else(|| {
                let goes_first = backlog_has_turn && !fairness.has_just_woken();
                let set_aside = goes_first.then(|| burst.take(self, local.id())).flatten();
                set_aside.or_else(|| local.pop()).map(Next::Run)
            });
            let next = next.unwrap_or_else(|| search.step(self, held));
            if let Some(next) = self.conclude(search, held, next) {
                return next;
            }
        }
    }

    #[inline(never)]
    fn search(&self, search: &mut Search, held: &mut Held<H>) -> Next<H::G> {
        if self.priorities.are_used() {
            return self.next_step_slow(search, held);
        }
        let next = search.step(self, held);
        self.conclude(search, held, next).unwrap_or_else(|| self.next_step_slow(search, held))
    }

    /// Ends the search and counts the pick, if `next` is a G. `None` if that G was set aside.
    #[inline]
    fn conclude(
        &self,
        search: &mut Search,
        held: &mut Held<H>,
        next: Next<H::G>,
    ) -> Option<Next<H::G>> {
        let Next::Run(mut g) = next else { return Some(next) };
        search.end(self);
        if held.burst.is_on() {
            g = held.burst.admit(self, held.local.id(), g)?;
        }
        held.fairness.count_pick();
        Some(execute(&held.local, g))
    }

    /// The step that ends an M's search for work. Go: `resetspinning`.
    pub fn end_search(&self, state: &mut LoopState) {
        state.search.end(self);
    }
}

impl<H: Host> Held<H> {
    /// Whether the next G simply comes from `runnext` or the local queue.
    #[inline(always)]
    fn is_next_pick_plain(&self) -> bool {
        !self.fairness.is_due(&self.local) && !self.burst.is_on() && !self.turns.is_on()
    }
}

/// Go: `execute`.
#[inline(always)]
fn execute<H: Host>(local: &Local<H>, g: H::G) -> Next<H::G> {
    local.proc().record(Event::Ran);
    match g.pinned_to() {
        Some(machine) => Next::HandOver(machine),
        None => Next::Run(g),
    }
}

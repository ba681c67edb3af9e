//! The hogs that run without a P under [`Preemption::Adaptive`]. Their number has a limit, and the
//! suspended hogs take turns to be among them.
//!
//! A suspended hog is resumed as a detached one, and not onto a P. A hog on a P holds it until a
//! signal arrives, a kernel tick or more later, and every timer and socket would wait that out on
//! each turn. This way the Ps stay free, and the kernel lets a waking thread ahead of the hogs.
//!
//! While new hogs come faster than there is room for them, the scheduler is *overloaded*, and
//! hardly any others run. A hog is signalled only at a kernel tick that finds it on a core, so each
//! rival for that core would add a tick to the time that it takes to stop.
//!
//! A thread that is found asleep may be waiting for a lock. If so, the likeliest holder is the hog
//! that was suspended last, so that one gets a short turn out of order.

use super::cpu_cap::{CpuCap, has_cap};
use crate::config::Preemption;
use crate::sched::Scheduler;
use crate::state::End;
use crate::status::Status;
use crate::traits::{Host, MachineHandle};
use crate::tuning::{DETACHED_PER_PROC, HOG_MEMORY, SLEEPER_LOOK_INTERVAL, WAKING_SLICE_DIVISOR};
use crate::units::{MachineId, NEVER, Nanos};

#[derive(Debug)]
pub(super) struct DetachedHogs {
    hogs: Vec<Hog>,
    cap: CpuCap,
    /// When the overload is over, unless another hog is found on a P or a P goes idle.
    overloaded_until: Nanos,
    resumed_at: Nanos,
    /// Whether the last turn was one out of order.
    resumed_last: bool,
    next_look: Nanos,
    next_look_at_poll: Nanos,
}

#[derive(Clone, Copy, Debug)]
struct Hog {
    machine: MachineId,
    run: u64,
    /// The CPU time after which it was last told to suspend itself.
    cpu_limit: Option<Nanos>,
    /// It was told so while it held a P, for want of room here. It may run on without the P until a
    /// signal finds it at a safe point.
    was_refused: bool,
    /// When it is given up on, because no signal seems to reach it.
    uncounted_at: Nanos,
}

impl DetachedHogs {
    pub fn new(most_procs: usize) -> Self {
        Self {
            // It never grows, since sysmon must not allocate.
            hogs: Vec::with_capacity(2 * DETACHED_PER_PROC * most_procs),
            cap: CpuCap::default(),
            overloaded_until: 0,
            resumed_at: 0,
            resumed_last: false,
            next_look: 0,
            next_look_at_poll: 0,
        }
    }

    /// Whether a hog that holds a P can be detached. If not, the scheduler is overloaded.
    pub fn ask_for_room<H: Host>(&mut self, scheduler: &Scheduler<H>, now: Nanos) -> bool {
        self.forget_stopped(scheduler, now);
        let has_room = now >= self.overloaded_until
            && !self.cap.is_exceeded()
            && (self.hogs.len() < DETACHED_PER_PROC * scheduler.procs()
                || self.remove_sleeper(scheduler, now));
        if !has_room {
            self.overloaded_until = now.saturating_add(scheduler.config().time_slice);
        }
        has_room
    }

    /// Counts a hog that has just been detached, or else `was_refused` and told to suspend itself.
    pub fn add<H: Host>(
        &mut self,
        scheduler: &Scheduler<H>,
        machine: MachineId,
        status: Status,
        was_refused: bool,
    ) {
        if self.can_count_more(scheduler) {
            let cpu_limit = was_refused.then_some(0);
            self.hogs.push(Hog {
                machine,
                run: status.run(),
                cpu_limit,
                was_refused,
                uncounted_at: NEVER,
            });
        }
    }

    fn can_count_more<H: Host>(&self, scheduler: &Scheduler<H>) -> bool {
        self.hogs.len() < 2 * DETACHED_PER_PROC * scheduler.procs()
    }

    /// Whether a hog for each P has yet to stop, so that one more would be a rival for its core.
    pub fn are_slow_to_stop<H: Host>(&self, scheduler: &Scheduler<H>) -> bool {
        let is_late = |hog: &&Hog| hog.was_refused && !hog.has_proc(scheduler);
        self.hogs.iter().filter(is_late).count() >= scheduler.procs()
    }

    /// Whether no more hogs should start for now. Ps that are all busy anyway may go on to start them,
    /// whatever is owed to the cap.
    pub fn should_pause_backlog<H: Host>(&self, scheduler: &Scheduler<H>) -> bool {
        let would_add = scheduler.idle_procs() != 0 || !self.hogs.is_empty();
        self.are_slow_to_stop(scheduler) || (self.cap.is_exceeded() && would_add)
    }

    /// Whether suspended hogs get no turns, so as to keep within the cap on CPU use.
    pub fn wait_for_cap<H: Host>(&self, scheduler: &Scheduler<H>) -> bool {
        self.cap.is_exceeded() && scheduler.has_suspended()
    }

    /// Whether sysmon has work to do even if every P is idle.
    pub fn need_watching<H: Host>(&self, scheduler: &Scheduler<H>) -> bool {
        scheduler.has_suspended() || (has_cap(scheduler) && self.hogs.len() > scheduler.procs())
    }

    /// Ends turns while others wait for one, and resumes hogs while there is room. This round has
    /// `found_blocker` on a P or not. It returns whether a detached hog was found asleep.
    pub fn rotate<H: Host>(
        &mut self,
        scheduler: &Scheduler<H>,
        found_blocker: bool,
        now: Nanos,
    ) -> bool {
        // Those that have stopped since the last round are counted too, to err on the side of the cap.
        let detached = self.hogs.iter().filter(|hog| !hog.has_proc(scheduler)).count();
        self.cap.count(scheduler, detached, now);
        self.forget_stopped(scheduler, now);
        let (over_cap, slice) = (self.cap.is_exceeded(), scheduler.config().time_slice);
        if self.are_slow_to_stop(scheduler) {
            self.overloaded_until = now.saturating_add(slice);
        } else if scheduler.idle_procs() != 0 && !scheduler.backlog_is_paused() {
            self.overloaded_until = 0;
        }
        let overloaded = now < self.overloaded_until;
        if !overloaded && !over_cap && !scheduler.has_suspended() {
            return false;
        }
        let places = scheduler.procs() * if has_cap(scheduler) { 1 } else { DETACHED_PER_PROC };
        let has_room = |this: &Self| !over_cap && this.hogs.len() < places;
        let found_asleep = !has_room(self) && self.remove_sleeper(scheduler, now);
        // Blockers that have nothing to do with the hogs must not take every turn.
        let may_want_lock = found_asleep || (found_blocker && !self.resumed_last);
        if (may_want_lock && has_room(self)) || self.poll_is_stuck(scheduler, now) {
            let hog = release_one(scheduler, End::Back, 0);
            self.hogs.extend(hog.filter(|_| self.can_count_more(scheduler)));
            self.resumed_last = true;
        }
        // Under overload one runs in each slice, until its next kernel tick, so that none starves.
        let turn = if overloaded || over_cap { 0 } else { slice };
        while has_room(self)
            && (!overloaded || now - self.resumed_at >= slice)
            && let Some(hog) = release_one(scheduler, End::Front, turn)
        {
            self.hogs.push(hog);
            (self.resumed_at, self.resumed_last) = (now, false);
        }
        for hog in self.hogs.iter_mut().filter(|hog| hog.cpu_limit.is_none_or(|old| old > turn)) {
            hog.limit_turn(scheduler, turn);
        }
        found_asleep
    }

    fn poll_is_stuck<H: Host>(&mut self, scheduler: &Scheduler<H>, now: Nanos) -> bool {
        if now < self.next_look_at_poll || !scheduler.has_suspended() {
            return false;
        }
        self.next_look_at_poll = now + SLEEPER_LOOK_INTERVAL;
        scheduler.host().poll_is_stuck()
    }

    /// Uncounts the hogs that have finished or are suspended, and those that no signal seems to reach.
    fn forget_stopped<H: Host>(&mut self, scheduler: &Scheduler<H>, now: Nanos) {
        if self.hogs.is_empty() {
            return;
        }
        for hog in self.hogs.iter_mut().filter(|hog| hog.cpu_limit == Some(0)) {
            hog.uncounted_at = hog.uncounted_at.min(now + HOG_MEMORY);
        }
        self.hogs.retain(|hog| now < hog.uncounted_at);
        let run_of = |machine| scheduler.host().machine(machine).status().get().run();
        scheduler.with_idle(|lists| {
            self.hogs.retain(|hog| run_of(hog.machine) == hog.run && !lists.is_pinned(hog.machine));
        });
    }

    /// Looks at one hog, in rotation. If it is asleep, it is uncounted, and gets a limit on its CPU
    /// time instead.
    fn remove_sleeper<H: Host>(&mut self, scheduler: &Scheduler<H>, now: Nanos) -> bool {
        if now < self.next_look || self.hogs.is_empty() {
            return false;
        }
        self.hogs.rotate_left(1);
        let turn = scheduler.config().time_slice / WAKING_SLICE_DIVISOR;
        let sleeps = |hog: &mut Hog| {
            scheduler.host().machine(hog.machine).is_asleep() && hog.limit_turn(scheduler, turn)
        };
        let removed = self.hogs.pop_if(sleeps).is_some();
        self.next_look = if removed { now } else { now + SLEEPER_LOOK_INTERVAL };
        removed
    }
}

impl Hog {
    fn has_proc<H: Host>(&self, scheduler: &Scheduler<H>) -> bool {
        scheduler.host().machine(self.machine).status().get().proc().is_some()
    }

    /// Tells it to suspend itself after `turn` more CPU time, unless it is out of reach for now.
    fn limit_turn<H: Host>(&mut self, scheduler: &Scheduler<H>, turn: Nanos) -> bool {
        let machine = scheduler.host().machine(self.machine);
        let status = machine.status().get();
        let told = status.run() == self.run
            && machine.status().try_change(status, status.wanting_suspend());
        if told {
            if !machine.interrupt(turn) {
                self.uncounted_at = 0;
            }
            self.cpu_limit = Some(turn);
        }
        told
    }
}

/// The CPU time that an M which has lost its P in its sleep gets when it wakes. No cap counts it.
pub(super) fn turn_after_waking<H: Host>(scheduler: &Scheduler<H>) -> Nanos {
    let config = scheduler.config();
    let is_short = config.preemption == Preemption::Suspend || has_cap(scheduler);
    config.time_slice / if is_short { WAKING_SLICE_DIVISOR } else { 1 }
}

/// Lets every suspended M run for a moment without a P, so that it releases what it holds.
pub(super) fn release_all_suspended<H: Host>(scheduler: &Scheduler<H>) {
    while release_one(scheduler, End::Front, 0).is_some() {}
}

/// Lets a suspended M go on without a P, for `turn` of CPU time.
fn release_one<H: Host>(scheduler: &Scheduler<H>, end: End, turn: Nanos) -> Option<Hog> {
    // The run is read under the lock. Afterwards the M may wake by itself and go on to another G, which
    // would then be counted as the hog.
    let run_of = |id| scheduler.host().machine(id).status().get().run();
    let (id, run) =
        scheduler.with_idle(|it| it.release_suspended(end).map(|id| (id, run_of(id))))?;
    let machine = scheduler.host().machine(id);
    machine.interrupt(turn);
    machine.unpark();
    Some(Hog { machine: id, run, cpu_limit: Some(turn), was_refused: false, uncounted_at: NEVER })
}

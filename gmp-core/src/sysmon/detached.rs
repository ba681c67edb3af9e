//! The hogs that run without a P under [`Preemption::Adaptive`](crate::Preemption). Their number
//! has a limit, and the suspended hogs take turns to be among them.
//!
//! A suspended hog is resumed as a detached one, and not onto a P. A hog on a P holds it until a
//! signal arrives, a kernel tick or more later, and every timer and socket would wait that out on
//! each turn. This way the Ps stay free, and the kernel lets a waking thread ahead of the hogs.
//!
//! While new hogs come faster than there is room for them, the scheduler is *overloaded*, and
//! hardly any run detached. A hog on a P is signalled only at a kernel tick that finds it on a core,
//! so each rival for that core would add a tick to the wait for its P.

use crate::sched::Scheduler;
use crate::status::Status;
use crate::traits::{Host, MachineHandle};
use crate::tuning::SLEEPER_LOOK_INTERVAL;
use crate::units::{MachineId, Nanos};

#[derive(Debug)]
pub(super) struct DetachedHogs {
    hogs: Vec<Hog>,
    limit: usize,
    /// When the overload is over, unless another hog is found on a P or a P goes idle.
    overloaded_until: Nanos,
    resumed_at: Nanos,
    next_look: Nanos,
}

#[derive(Clone, Copy, Debug)]
struct Hog {
    machine: MachineId,
    run: u64,
    /// The CPU time after which it was last told to suspend itself.
    cpu_limit: Option<Nanos>,
}

impl DetachedHogs {
    pub fn new(limit: usize) -> Self {
        let hogs = Vec::with_capacity(limit);
        Self { hogs, limit, overloaded_until: 0, resumed_at: 0, next_look: 0 }
    }

    /// Whether a hog that holds a P can be detached. If not, the scheduler is overloaded.
    pub fn ask_for_room<H: Host>(&mut self, scheduler: &Scheduler<H>, now: Nanos) -> bool {
        self.forget_stopped(scheduler);
        let has_room = now >= self.overloaded_until
            && (self.has_room() || self.remove_sleeper(scheduler, now));
        if !has_room {
            self.overloaded_until = now.saturating_add(scheduler.config().time_slice);
        }
        has_room
    }

    /// Counts a hog that has just been detached, for which there was room.
    pub fn add(&mut self, machine: MachineId, status: Status) {
        self.hogs.push(Hog { machine, run: status.run(), cpu_limit: None });
    }

    /// Ends turns while others wait for one, and resumes hogs while there is room. Returns whether
    /// a hog was found asleep: it may be waiting for a lock that a suspended one holds.
    pub fn rotate<H: Host>(&mut self, scheduler: &Scheduler<H>, now: Nanos) -> bool {
        if scheduler.idle_procs() != 0 {
            self.overloaded_until = 0;
        }
        let (overloaded, slice) = (now < self.overloaded_until, scheduler.config().time_slice);
        if !overloaded && !scheduler.has_suspended() {
            return false;
        }
        self.forget_stopped(scheduler);
        let found_asleep = !self.has_room() && self.remove_sleeper(scheduler, now);
        // Under overload one runs in each slice, until its next kernel tick, so that none starves.
        let turn = if overloaded { 0 } else { slice };
        while self.has_room()
            && (!overloaded || now - self.resumed_at >= slice)
            && let Some(hog) = release_one(scheduler, turn)
        {
            self.hogs.push(hog);
            self.resumed_at = now;
        }
        for hog in self.hogs.iter_mut().filter(|hog| hog.cpu_limit.is_none_or(|old| old > turn)) {
            hog.limit_turn(scheduler, turn);
        }
        found_asleep
    }

    fn has_room(&self) -> bool {
        self.hogs.len() < self.limit
    }

    /// Uncounts the hogs that have finished or are suspended.
    fn forget_stopped<H: Host>(&mut self, scheduler: &Scheduler<H>) {
        let run_of = |machine| scheduler.host().machine(machine).status().get().run();
        scheduler.with_idle(|lists| {
            self.hogs.retain(|hog| run_of(hog.machine) == hog.run && !lists.is_pinned(hog.machine));
        });
    }

    /// Looks at one hog, in rotation. If it is asleep, it is uncounted, and gets a limit on its CPU
    /// time instead.
    fn remove_sleeper<H: Host>(&mut self, scheduler: &Scheduler<H>, now: Nanos) -> bool {
        if now < self.next_look {
            return false;
        }
        self.hogs.rotate_left(1);
        let slice = scheduler.config().time_slice;
        let sleeps = |hog: &mut Hog| {
            scheduler.host().machine(hog.machine).is_asleep() && hog.limit_turn(scheduler, slice)
        };
        let removed = self.hogs.pop_if(sleeps).is_some();
        self.next_look = if removed { now } else { now + SLEEPER_LOOK_INTERVAL };
        removed
    }
}

impl Hog {
    /// Tells it to suspend itself after `turn` more CPU time, unless it is out of reach for now.
    fn limit_turn<H: Host>(&mut self, scheduler: &Scheduler<H>, turn: Nanos) -> bool {
        let machine = scheduler.host().machine(self.machine);
        let status = machine.status().get();
        let told = status.run() == self.run
            && machine.status().try_change(status, status.wanting_suspend());
        if told {
            machine.interrupt(turn);
            self.cpu_limit = Some(turn);
        }
        told
    }
}

/// Lets every suspended M run for a moment without a P, so that it releases what it holds.
pub(super) fn release_all_suspended<H: Host>(scheduler: &Scheduler<H>) {
    while release_one(scheduler, 0).is_some() {}
}

/// Lets the M that has been suspended for longest go on without a P, for `turn` of CPU time.
fn release_one<H: Host>(scheduler: &Scheduler<H>, turn: Nanos) -> Option<Hog> {
    // The run is read under the lock. Afterwards the M may wake by itself and go on to another G, which
    // would then be counted as the hog.
    let run_of = |id| scheduler.host().machine(id).status().get().run();
    let (id, run) = scheduler.with_idle(|it| it.release_suspended().map(|id| (id, run_of(id))))?;
    let machine = scheduler.host().machine(id);
    machine.interrupt(turn);
    machine.unpark();
    Some(Hog { machine: id, run, cpu_limit: Some(turn) })
}

//! The hogs that run without a P under [`Preemption::Adaptive`](crate::Preemption), and the turns
//! that suspended ones take among them.
//!
//! A suspended hog is resumed into a free place here, and not onto a P. A hog on a P holds it until
//! a signal arrives, a kernel tick or more later, and every timer and socket would wait that out on
//! each turn. This way the Ps stay free, and the kernel lets a waking thread ahead of the hogs.
//!
//! While new hogs come faster than places free up, there is a *crowd*. The places are then left all
//! but empty: a hog on a P is signalled only at a tick that finds it on a core, so each rival for
//! that core would add a tick to the wait for its P.

use crate::roster::Seat;
use crate::{Lock, MachineId, Monitored, Nanos, Scheduler, Status};

/// The time between looks for a sleeper that find none. Each takes microseconds, and the more CPU
/// time sysmon uses, the longer the kernel makes it wait behind the hogs.
const LOOK_INTERVAL: Nanos = 2_500_000;

#[derive(Debug)]
pub(crate) struct Allowance {
    hogs: Vec<Hog>,
    places: usize,
    /// When the crowd is over, unless another hog is found on a P or one goes idle.
    crowded_until: Nanos,
    released_at: Nanos,
    next_look: Nanos,
}

#[derive(Clone, Copy, Debug)]
struct Hog {
    machine: MachineId,
    run: u64,
    /// The CPU time after which it was last told to suspend itself.
    turn: Option<Nanos>,
}

impl Allowance {
    pub fn new(places: usize) -> Self {
        Self {
            hogs: Vec::with_capacity(places),
            places,
            crowded_until: 0,
            released_at: 0,
            next_look: 0,
        }
    }

    /// Counts a hog that has just been detached, for which there was room.
    pub fn admit(&mut self, machine: MachineId, status: Status) {
        self.hogs.push(Hog { machine, run: status.run(), turn: None });
    }

    fn has_room(&self) -> bool {
        self.hogs.len() < self.places
    }
}

impl<M: Monitored> Scheduler<M> {
    /// Whether a hog that holds a P can be detached.
    pub(crate) fn ask_for_place(&self, allowance: &mut Allowance, now: Nanos) -> bool {
        self.count_places(allowance);
        let admitted = now >= allowance.crowded_until
            && (allowance.has_room() || self.evict_sleeper(allowance, now));
        if !admitted {
            allowance.crowded_until = now.saturating_add(self.config.time_slice);
        }
        admitted
    }

    /// Ends turns while others wait for a place, and fills the free places. Returns whether a hog
    /// was found asleep: it may be waiting for a lock that a suspended one holds.
    pub(crate) fn rotate_hogs(&self, allowance: &mut Allowance, now: Nanos) -> bool {
        if self.idle_procs() != 0 {
            allowance.crowded_until = 0;
        }
        let (crowded, slice) = (now < allowance.crowded_until, self.config.time_slice);
        if !crowded && !self.has_suspended() {
            return false;
        }
        self.count_places(allowance);
        let found_asleep = !allowance.has_room() && self.evict_sleeper(allowance, now);
        // In a crowd one runs at a time, until its next tick, so that the line still moves.
        let turn = if crowded { 0 } else { slice };
        while allowance.has_room()
            && (!crowded || now - allowance.released_at >= slice)
            && let Some((machine, status)) = self.release_one(turn)
        {
            allowance.hogs.push(Hog { machine, run: status.run(), turn: Some(turn) });
            allowance.released_at = now;
        }
        for hog in allowance.hogs.iter_mut().filter(|hog| hog.turn.is_none_or(|old| old > turn)) {
            if self.limit_turn(hog, turn) {
                hog.turn = Some(turn);
            }
        }
        found_asleep
    }

    /// Uncounts the hogs that have finished or are suspended.
    fn count_places(&self, allowance: &mut Allowance) {
        self.roster.with(|roster| {
            allowance.hogs.retain(|hog| {
                self.machines.tenure(hog.machine).observe().run() == hog.run
                    && roster.machines.seats[hog.machine] != Seat::Pinned
            });
        });
    }

    /// Looks at one hog, in rotation. If it is asleep, it gets a limit on its CPU time in exchange
    /// for its place.
    fn evict_sleeper(&self, allowance: &mut Allowance, now: Nanos) -> bool {
        if now < allowance.next_look {
            return false;
        }
        allowance.hogs.rotate_left(1);
        let evict = |hog: &mut Hog| {
            self.machines.is_asleep(hog.machine) && self.limit_turn(hog, self.config.time_slice)
        };
        let evicted = allowance.hogs.pop_if(evict).is_some();
        allowance.next_look = if evicted { now } else { now + LOOK_INTERVAL };
        evicted
    }

    /// Tells `hog` to suspend itself after `turn` more CPU time, unless it is out of reach for now.
    fn limit_turn(&self, hog: &Hog, turn: Nanos) -> bool {
        let tenure = self.machines.tenure(hog.machine);
        let status = tenure.observe();
        let told = status.run() == hog.run && tenure.revise(status, status.wanting_suspend());
        if told {
            self.machines.interrupt(hog.machine, turn);
        }
        told
    }

    /// Lets every suspended M run for a moment without a P, so that it releases what it holds.
    pub(crate) fn release_suspended(&self) {
        while self.release_one(0).is_some() {}
    }

    /// Lets the M that has been suspended for longest go on without a P, for `turn` of CPU time.
    fn release_one(&self, turn: Nanos) -> Option<(MachineId, Status)> {
        let machine = self.roster.with(|roster| {
            let machine = roster.machines.suspended.pop_front()?;
            self.publish_suspended(roster);
            roster.machines.seats[machine] = Seat::Busy;
            Some(machine)
        })?;
        let status = self.machines.tenure(machine).observe();
        self.machines.interrupt(machine, turn);
        self.machines.unpark(machine);
        Some((machine, status))
    }
}

//! The lists of who is idle and who waits for what. They sit under the scheduler's one lock, and
//! every P that passes between threads passes through it, unless sysmon takes it.
//!
//! Nothing here allocates under the lock: a suspended thread may hold the allocator's, and sysmon
//! needs this one to resume it.

use crate::{AtomicWord, Lock, Machine, MachineId, ProcId, Scheduler};
use std::collections::VecDeque;
use std::mem;
use std::sync::atomic::Ordering::Relaxed;

/// A P on its way to an M.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Grant {
    pub proc: ProcId,
    /// Whether the M is already counted as spinning.
    pub spinning: bool,
}

/// What an M is doing, as far as the roster cares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Seat {
    /// The number is not in use.
    Vacant,
    /// It wants nothing.
    Busy,
    /// It is parked, and will take any P.
    Idle,
    /// It is parked in the middle of a G, which needs a P to go on.
    Pinned,
    /// It has been given a P, and has not yet noticed.
    Granted(Grant),
}

pub(crate) struct Roster {
    /// A stack, so that the warmest P is used first. Go: `sched.pidle`.
    pub idle_procs: Vec<ProcId>,
    /// Ps that have work, or a search to make, but no M. An M takes one rather than park.
    pub unserved: VecDeque<Grant>,
    pub machines: Machines,
    /// The parked M that waits for timers and sockets. Only that M clears this.
    pub poller: Option<MachineId>,
    pub sysmon_asleep: bool,
    pub stopped: bool,
}

/// The lists that grow with the number of Ms. Each has room for all of them.
#[derive(Default)]
pub(crate) struct Machines {
    pub seats: Vec<Seat>,
    vacant: Vec<MachineId>,
    /// A stack of the idle Ms other than the poller. Go: `sched.midle`.
    pub idle: Vec<MachineId>,
    /// Preempted Ms, oldest first: the global queue's lower priority.
    pub suspended: VecDeque<MachineId>,
}

impl Machines {
    fn with_capacity(capacity: usize) -> Self {
        Self {
            seats: Vec::with_capacity(capacity),
            vacant: Vec::with_capacity(capacity),
            idle: Vec::with_capacity(capacity),
            suspended: VecDeque::with_capacity(capacity),
        }
    }

    fn add(&mut self) -> Option<MachineId> {
        let id = self.vacant.pop().unwrap_or(self.seats.len());
        if id < self.seats.len() {
            self.seats[id] = Seat::Busy;
        } else if id < self.seats.capacity() {
            self.seats.push(Seat::Busy);
        } else {
            return None;
        }
        Some(id)
    }

    /// Moves into `larger`, which is left with the old storage.
    fn grow_into(&mut self, larger: &mut Self) {
        if larger.seats.capacity() > self.seats.capacity() {
            larger.seats.append(&mut self.seats);
            larger.vacant.append(&mut self.vacant);
            larger.idle.append(&mut self.idle);
            larger.suspended.append(&mut self.suspended);
            mem::swap(self, larger);
        }
    }
}

impl Roster {
    pub fn new(procs: usize) -> Self {
        Self {
            idle_procs: (0..procs).rev().collect(),
            unserved: VecDeque::with_capacity(procs),
            machines: Machines::with_capacity(2 * procs),
            poller: None,
            sysmon_asleep: false,
            stopped: false,
        }
    }

    pub fn idle_machines(&self) -> usize {
        self.machines.idle.len() + usize::from(self.poller.is_some())
    }

    /// Takes `machine` off the idle stack, if it is there.
    pub fn delist(&mut self, machine: MachineId) {
        if let Some(at) = self.machines.idle.iter().rposition(|&idle| idle == machine) {
            self.machines.idle.remove(at);
        }
    }

    /// Gives `grant` to an idle M, which is returned, or else lists it as unserved. The poller is
    /// chosen last, so that it can go on polling.
    pub fn assign(&mut self, grant: Grant, preferred: Option<MachineId>) -> Option<MachineId> {
        let seats = &self.machines.seats;
        let chosen = [preferred, self.machines.idle.last().copied(), self.poller]
            .into_iter()
            .flatten()
            .find(|&machine| seats[machine] == Seat::Idle);
        match chosen {
            Some(machine) => {
                self.delist(machine);
                self.machines.seats[machine] = Seat::Granted(grant);
            }
            None => self.unserved.push_back(grant),
        }
        chosen
    }
}

impl<M: Machine> Scheduler<M> {
    /// Numbers a new M.
    pub fn add_machine(&self) -> MachineId {
        let mut storage = Machines::default();
        loop {
            let added = self.roster.with(|roster| {
                roster.machines.grow_into(&mut storage);
                roster.machines.add().ok_or(roster.machines.seats.len())
            });
            match added {
                Ok(id) => return id,
                Err(len) => storage = Machines::with_capacity(2 * len),
            }
        }
    }

    /// Frees the number of an M that holds no P and waits for none.
    pub fn remove_machine(&self, machine: MachineId) {
        self.roster.with(|roster| {
            let seat = mem::replace(&mut roster.machines.seats[machine], Seat::Vacant);
            assert_eq!(seat, Seat::Busy, "M {machine} left while it was listed");
            roster.machines.vacant.push(machine);
        });
    }

    /// How many Ps wait for an M that does not exist yet.
    pub fn unserved(&self) -> usize {
        self.roster.with(|roster| roster.unserved.len())
    }

    /// Tells every parked M, and every M that would park from now on, to go without a P.
    pub fn stop(&self) {
        self.roster.with(|roster| {
            roster.stopped = true;
            for (machine, seat) in roster.machines.seats.iter().enumerate() {
                if matches!(seat, Seat::Idle | Seat::Pinned) {
                    self.machines.unpark(machine);
                }
            }
        });
    }

    /// Go: `pidleput`.
    pub(crate) fn put_idle(&self, roster: &mut Roster, proc: ProcId) {
        self.clear_holder(proc);
        roster.idle_procs.push(proc);
        self.signals.idle_procs.store(roster.idle_procs.len() as u64, Relaxed);
    }

    /// Takes `preferred` if it is idle, or else any idle P. Go: `pidleget`.
    pub(crate) fn take_idle(
        &self,
        roster: &mut Roster,
        preferred: Option<ProcId>,
    ) -> Option<ProcId> {
        let idle = &mut roster.idle_procs;
        let at = preferred.and_then(|wanted| idle.iter().rposition(|&proc| proc == wanted));
        let proc = idle.remove(at.or(idle.len().checked_sub(1))?);
        self.signals.idle_procs.store(idle.len() as u64, Relaxed);
        // Every way out of idleness leads through here, so no G runs while sysmon sleeps.
        if mem::take(&mut roster.sysmon_asleep) {
            self.machines.wake_sysmon();
        }
        Some(proc)
    }

    /// Notes for sysmon which M has `proc`.
    pub(crate) fn set_holder(&self, proc: ProcId, machine: MachineId) {
        self.procs[proc].holder.store(machine as u64 + 1, Relaxed);
    }

    /// The last holder's tenure word may go on naming `proc`, which must not mislead sysmon.
    pub(crate) fn clear_holder(&self, proc: ProcId) {
        self.procs[proc].holder.store(0, Relaxed);
    }

    pub(crate) fn publish_suspended(&self, roster: &Roster) {
        self.signals.suspended.store(roster.machines.suspended.len() as u64, Relaxed);
    }

    /// Tells the M that [`Roster::assign`] chose, or asks for a new one. The lock is not held.
    pub(crate) fn notify(&self, chosen: Option<MachineId>) {
        match chosen {
            Some(machine) => self.machines.unpark(machine),
            None => self.machines.request_machines(),
        }
    }
}

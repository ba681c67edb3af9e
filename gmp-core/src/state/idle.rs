//! The lists of idle Ps and parked Ms, under the scheduler's one lock. Every P that passes between
//! threads passes through them, unless sysmon takes it.
//!
//! Nothing allocates under the lock: a suspended thread may hold the allocator's, and sysmon needs
//! this one to resume it.

use super::{End, Padded};
use crate::primitives::{AtomicWord, Exclusive};
use crate::traits::Host;
use crate::units::{MachineId, Nanos, ProcId};
use std::collections::VecDeque;
use std::mem;
use std::sync::atomic::Ordering::Relaxed;

/// The lists, and what can be read of them without the lock.
pub(crate) struct Idle<H: Host> {
    lists: Padded<H::Lock<IdleLists>>,
    published: Padded<Published<H::Word>>,
    /// Every spawn reads this, and it hardly ever changes, so it has a cache line of its own.
    in_service: Padded<H::Word>,
}

struct Published<W> {
    idle_procs: W,
    suspended: W,
    /// When the poller will wake by itself, or zero if there is no poller.
    poll_until: W,
}

/// A P on its way to an M.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Grant {
    pub proc: ProcId,
    /// Whether the M is already counted as spinning.
    pub spinning: bool,
}

/// The answer to a pinned M that wants a P.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum ProcWait {
    /// It holds this P.
    Granted(ProcId),
    /// It is to park, and then call [`check_wait`](crate::Scheduler::check_wait).
    Waiting,
    /// It is to go on without one.
    Released,
}

/// The answer to an M that has nothing to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IdleRole {
    Granted(Grant),
    /// It is to wait for timers and sockets.
    Poller,
    Idle,
    /// It is idle too, and more Ms are idle than there are Ps.
    Spare,
    Exit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum MachineState {
    /// The number is not in use.
    Unused,
    /// It wants nothing.
    Busy,
    /// It is parked, and will take any P.
    Idle,
    /// It is parked in the middle of a G, which needs a P to go on.
    Pinned,
    /// It has been given a P, and has not yet noticed.
    Granted(Grant),
}

pub(crate) struct IdleLists {
    /// How many Ps are in service: idle, unserved or held.
    procs: usize,
    /// Ps from this number on are surplus.
    wanted_procs: usize,
    /// Surplus Ps that have left service.
    removed: Vec<ProcId>,
    /// A stack, so that the warmest P is used first. Go: `sched.pidle`.
    idle_procs: Vec<ProcId>,
    /// Ps that have work, or a search to make, but no M. An M takes one rather than park.
    unserved: VecDeque<Grant>,
    machines: MachineLists,
    /// The parked M that waits for timers and sockets. Only that M clears this.
    poller: Option<MachineId>,
    sysmon_asleep: bool,
    stopped: bool,
}

/// The lists that grow with the number of Ms. Each has room for all of them.
#[derive(Default)]
struct MachineLists {
    states: Vec<MachineState>,
    unused: Vec<MachineId>,
    /// A stack of the idle Ms other than the poller. Go: `sched.midle`.
    idle: Vec<MachineId>,
    /// Preempted Ms, oldest first.
    suspended: VecDeque<MachineId>,
}

impl<H: Host> Idle<H> {
    pub fn new(procs: usize, most_procs: usize) -> Self {
        let mut idle_procs = Vec::with_capacity(most_procs);
        idle_procs.extend((0..procs).rev());
        let lists = IdleLists {
            procs,
            wanted_procs: procs,
            removed: Vec::with_capacity(most_procs),
            idle_procs,
            unserved: VecDeque::with_capacity(most_procs),
            machines: MachineLists::with_capacity(2 * procs),
            poller: None,
            sysmon_asleep: false,
            stopped: false,
        };
        let [idle_procs, suspended, poll_until] = [procs as u64, 0, 0].map(H::Word::new);
        let published = Published { idle_procs, suspended, poll_until };
        let in_service = Padded(H::Word::new(procs as u64));
        Self { lists: Padded(H::Lock::new(lists)), published: Padded(published), in_service }
    }

    /// Runs `f` under the lock, and then publishes what it has changed.
    pub fn with<R>(&self, host: &H, f: impl FnOnce(&mut IdleLists) -> R) -> R {
        self.lists.with(|lists| {
            let (idle_procs, suspended) = (lists.idle_procs.len(), lists.machines.suspended.len());
            let (procs, sysmon_was_asleep) = (lists.procs, lists.sysmon_asleep);
            let result = f(lists);
            if lists.procs != procs {
                self.in_service.store(lists.procs as u64, Relaxed);
            }
            if lists.idle_procs.len() != idle_procs {
                self.published.idle_procs.store(lists.idle_procs.len() as u64, Relaxed);
            }
            if lists.machines.suspended.len() != suspended {
                self.published.suspended.store(lists.machines.suspended.len() as u64, Relaxed);
            }
            match (sysmon_was_asleep, lists.sysmon_asleep) {
                (true, false) => host.wake_sysmon(),
                (false, true) => host.let_sysmon_sleep(),
                _ => {}
            }
            result
        })
    }

    #[inline]
    pub fn procs(&self) -> usize {
        self.published.idle_procs.load(Relaxed) as usize
    }

    #[inline]
    pub fn procs_in_service(&self) -> usize {
        self.in_service.load(Relaxed) as usize
    }

    pub fn suspended(&self) -> usize {
        self.published.suspended.load(Relaxed) as usize
    }

    /// When the poller will wake by itself, if there is one.
    pub fn poll_until(&self) -> Option<Nanos> {
        Some(self.published.poll_until.load(Relaxed)).filter(|&until| until != 0)
    }

    /// Only the poller calls this, or an M that holds the lock.
    pub fn set_poll_until(&self, until: Option<Nanos>) {
        self.published.poll_until.store(until.map_or(0, |until| until.max(1)), Relaxed);
    }

    /// Numbers a new M. Room for it is allocated, and the old room freed, with the lock released.
    pub fn add_machine(&self) -> MachineId {
        let mut room = MachineLists::default();
        loop {
            let added = self.lists.with(|lists| {
                lists.machines.grow_into(&mut room);
                lists.machines.add().ok_or(lists.machines.states.len())
            });
            match added {
                Ok(id) => return id,
                Err(len) => room = MachineLists::with_capacity(2 * len),
            }
        }
    }
}

impl MachineLists {
    fn with_capacity(capacity: usize) -> Self {
        Self {
            states: Vec::with_capacity(capacity),
            unused: Vec::with_capacity(capacity),
            idle: Vec::with_capacity(capacity),
            suspended: VecDeque::with_capacity(capacity),
        }
    }

    fn add(&mut self) -> Option<MachineId> {
        if let Some(id) = self.unused.pop() {
            self.states[id] = MachineState::Busy;
            return Some(id);
        }
        let id = self.states.len();
        (id < self.states.capacity()).then(|| {
            self.states.push(MachineState::Busy);
            id
        })
    }

    /// Moves into `larger`, which is left with the old storage.
    fn grow_into(&mut self, larger: &mut Self) {
        if larger.states.capacity() > self.states.capacity() {
            larger.states.append(&mut self.states);
            larger.unused.append(&mut self.unused);
            larger.idle.append(&mut self.idle);
            larger.suspended.append(&mut self.suspended);
            mem::swap(self, larger);
        }
    }

    /// Takes `machine` off the idle stack, if it is there.
    fn remove_idle(&mut self, machine: MachineId) {
        if let Some(at) = self.idle.iter().rposition(|&idle| idle == machine) {
            self.idle.remove(at);
        }
    }

    /// Ends a pinned M's wait.
    fn unpin(&mut self, machine: MachineId, state: MachineState) {
        self.states[machine] = state;
        self.suspended.retain(|&other| other != machine);
    }
}

/// Idle Ps, and the Ms that take them.
impl IdleLists {
    pub fn idle_machines(&self) -> usize {
        self.machines.idle.len() + usize::from(self.poller.is_some())
    }

    /// The Ms that hold a P or would take one. An M that gives up its P does not change this.
    pub fn machines_for_procs(&self) -> usize {
        self.idle_machines() + self.procs - self.idle_procs.len() - self.unserved.len()
    }

    /// Visits the idle Ms other than the poller.
    pub fn each_idle(&self, visit: impl FnMut(MachineId)) {
        self.machines.idle.iter().copied().for_each(visit);
    }

    pub fn poller(&self) -> Option<MachineId> {
        self.poller
    }

    pub fn unserved(&self) -> usize {
        self.unserved.len()
    }

    pub fn remove_machine(&mut self, machine: MachineId) {
        let state = mem::replace(&mut self.machines.states[machine], MachineState::Unused);
        assert_eq!(state, MachineState::Busy, "M {machine} left while it was listed");
        self.machines.unused.push(machine);
    }

    /// Lists `proc` as idle, or takes it out of service if it is surplus. Go: `pidleput`.
    pub fn put_proc(&mut self, proc: ProcId) {
        if proc < self.wanted_procs {
            self.idle_procs.push(proc);
        } else {
            self.removed.push(proc);
            self.procs -= 1;
        }
    }

    /// Brings the Ps below `wanted` into service, and takes the idle ones among the rest out. Returns how
    /// many were in service before.
    pub fn set_procs(&mut self, wanted: usize) -> usize {
        let made = self.procs + self.removed.len();
        self.removed.extend((made..wanted).rev());
        self.removed.extend(self.idle_procs.extract_if(.., |&mut proc| proc >= wanted));
        self.idle_procs.extend(self.removed.extract_if(.., |&mut proc| proc < wanted));
        self.wanted_procs = wanted;
        mem::replace(&mut self.procs, made.max(wanted) - self.removed.len())
    }

    /// Whether `proc` is in these lists, so that its next holder has to take their lock first.
    pub fn has_proc(&self, proc: ProcId) -> bool {
        let is_granted =
            |it: &MachineState| matches!(it, MachineState::Granted(grant) if grant.proc == proc);
        self.idle_procs.contains(&proc)
            || self.unserved.iter().any(|grant| grant.proc == proc)
            || self.machines.states.iter().any(is_granted)
    }

    /// Takes `preferred` if it is idle, or else any idle P. Go: `pidleget`.
    pub fn take_proc(&mut self, preferred: Option<ProcId>) -> Option<ProcId> {
        let last = self.idle_procs.len().checked_sub(1)?;
        let at = preferred.and_then(|wanted| self.idle_procs.iter().rposition(|&it| it == wanted));
        // Every way out of idleness leads through here, so no G runs for long while sysmon sleeps.
        self.sysmon_asleep = false;
        Some(self.idle_procs.remove(at.unwrap_or(last)))
    }

    pub fn take_proc_unless_stopped(&mut self) -> Option<ProcId> {
        if self.stopped { None } else { self.take_proc(None) }
    }

    /// Gives `grant` to an idle M, which is returned, or else lists it as unserved. The poller is
    /// chosen last, so that it can go on polling.
    pub fn assign(&mut self, grant: Grant, preferred: Option<MachineId>) -> Option<MachineId> {
        let candidates = [preferred, self.machines.idle.last().copied(), self.poller];
        let is_idle = |&machine: &MachineId| self.machines.states[machine] == MachineState::Idle;
        let Some(machine) = candidates.into_iter().flatten().find(is_idle) else {
            self.unserved.push_back(grant);
            return None;
        };
        self.machines.remove_idle(machine);
        self.machines.states[machine] = MachineState::Granted(grant);
        Some(machine)
    }

    /// Decides the place of an M that has no G, whatever that was before. It takes an idle P only
    /// if it `wants_proc`, and a spare ends if its time has `expired`.
    pub fn list(&mut self, machine: MachineId, wants_proc: bool, expired: bool) -> IdleRole {
        let state = self.machines.states[machine];
        let was_poller = self.poller == Some(machine);
        let was_stacked = state == MachineState::Idle && !was_poller;
        let is_spare =
            self.idle_machines() + usize::from(state != MachineState::Idle) > self.wanted_procs;
        let role = if let MachineState::Granted(grant) = state {
            IdleRole::Granted(grant)
        } else if self.stopped {
            IdleRole::Exit
        } else if let Some(grant) = self.unserved.pop_front() {
            IdleRole::Granted(grant)
        } else if wants_proc && let Some(proc) = self.take_proc(None) {
            IdleRole::Granted(Grant { proc, spinning: false })
        } else if (was_poller || self.poller.is_none()) && !self.idle_procs.is_empty() {
            // With no idle P a poller could run nothing that it found, and busy Ps poll anyway.
            IdleRole::Poller
        } else if is_spare {
            if expired { IdleRole::Exit } else { IdleRole::Spare }
        } else {
            IdleRole::Idle
        };

        let is_poller = role == IdleRole::Poller;
        let is_stacked = matches!(role, IdleRole::Idle | IdleRole::Spare);
        if is_poller || was_poller {
            self.poller = is_poller.then_some(machine);
        }
        match (was_stacked, is_stacked) {
            (true, false) => self.machines.remove_idle(machine),
            (false, true) => self.machines.idle.push(machine),
            _ => {}
        }
        self.machines.states[machine] =
            if is_poller || is_stacked { MachineState::Idle } else { MachineState::Busy };
        role
    }

    /// Lets sysmon sleep, if no G runs and a poller is there to notice timers and sockets.
    pub fn try_sleep_sysmon(&mut self) -> bool {
        self.sysmon_asleep = self.idle_procs.len() == self.procs
            && self.poller.is_some()
            && self.machines.suspended.is_empty();
        self.sysmon_asleep
    }

    /// From now on no M waits for a P. Calls `unpark` with those that are parked.
    pub fn stop(&mut self, unpark: impl Fn(MachineId)) {
        self.stopped = true;
        for (machine, state) in self.machines.states.iter().enumerate() {
            if matches!(state, MachineState::Idle | MachineState::Pinned) {
                unpark(machine);
            }
        }
    }
}

/// Pinned Ms.
impl IdleLists {
    /// Whether it is parked with no G, or has ended.
    pub fn is_free(&self, machine: MachineId) -> bool {
        matches!(self.machines.states[machine], MachineState::Idle | MachineState::Unused)
    }

    pub fn is_pinned(&self, machine: MachineId) -> bool {
        self.machines.states[machine] == MachineState::Pinned
    }

    pub fn pin(&mut self, machine: MachineId, suspended: bool) {
        self.machines.states[machine] = MachineState::Pinned;
        if suspended {
            self.machines.suspended.push_back(machine);
        }
    }

    pub fn pin_unless_stopped(&mut self, machine: MachineId) -> bool {
        if !self.stopped {
            self.pin(machine, false);
        }
        !self.stopped
    }

    /// Takes a P that no M holds, `old` if possible, or else pins `machine`.
    pub fn take_proc_or_pin(
        &mut self,
        machine: MachineId,
        old: Option<ProcId>,
        suspended: bool,
    ) -> Result<Grant, ProcWait> {
        if self.stopped {
            return Err(ProcWait::Released);
        }
        // A free P would let a hog go on ahead of those that were suspended before it.
        if !suspended || self.machines.suspended.is_empty() {
            let idle = self.take_proc(old).map(|proc| Grant { proc, spinning: false });
            if let Some(grant) = idle.or_else(|| self.unserved.pop_front()) {
                return Ok(grant);
            }
        }
        self.pin(machine, suspended);
        Err(ProcWait::Waiting)
    }

    /// Ends a pinned M's wait if it has been given a P or released, or if it wants to `give_up`.
    pub fn end_wait(&mut self, machine: MachineId, give_up: bool) -> Result<Grant, ProcWait> {
        let result = match self.machines.states[machine] {
            MachineState::Pinned if !give_up && !self.stopped => return Err(ProcWait::Waiting),
            MachineState::Granted(grant) => Ok(grant),
            _ => Err(ProcWait::Released),
        };
        self.machines.unpin(machine, MachineState::Busy);
        result
    }

    /// Gives `grant` to `machine`, if that is still pinned.
    pub fn grant_pinned(&mut self, machine: MachineId, grant: Grant) -> bool {
        let is_pinned = self.is_pinned(machine);
        if is_pinned {
            self.machines.unpin(machine, MachineState::Granted(grant));
        }
        is_pinned
    }

    /// Gives an unserved P to a pinned M, a suspended one if possible, and returns that M.
    pub fn serve_with_pinned(&mut self) -> Option<MachineId> {
        let any_pinned = || (0..self.machines.states.len()).find(|&it| self.is_pinned(it));
        let machine = self.first_suspended().or_else(any_pinned)?;
        let grant = self.unserved.pop_front()?;
        self.grant_pinned(machine, grant).then_some(machine)
    }

    /// The M that has been suspended for longest.
    pub fn first_suspended(&self) -> Option<MachineId> {
        self.machines.suspended.front().copied()
    }

    /// Takes a suspended M off the list. It stays pinned until it is given a P.
    pub fn pop_suspended(&mut self, end: End) -> Option<MachineId> {
        match end {
            End::Front => self.machines.suspended.pop_front(),
            End::Back => self.machines.suspended.pop_back(),
        }
    }

    /// Lets a suspended M go on without a P.
    pub fn release_suspended(&mut self, end: End) -> Option<MachineId> {
        self.pop_suspended(end)
            .inspect(|&machine| self.machines.states[machine] = MachineState::Busy)
    }
}

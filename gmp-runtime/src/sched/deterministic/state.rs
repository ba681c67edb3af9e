//! Who holds the P, and what every other thread waits for. Nothing here blocks or calls a waker.

use super::choices::{Ready, RunChoices};
use crate::g::Runnable;
use gmp_core::tuning::{BUDGET, SHUTDOWN_RESUMES};
use gmp_core::{Counts, MachineId, Nanos};
use slab::Slab;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Holder {
    Nobody,
    Thread(MachineId),
    /// The M that is starting.
    NewMachine,
}

/// A thread's wait that has not been woken.
pub(super) struct Asleep {
    /// Tells it from the thread's other waits, whose wakers may still be about.
    pub wait: usize,
    pub may_unwind: bool,
}

/// The thread that shuts the runtime down, while it waits for the Gs to do what they can.
#[derive(Clone, Copy)]
struct Closer {
    thread: MachineId,
    /// The clock may go this far.
    deadline: Nanos,
    resumes_left: u32,
}

pub(super) struct State {
    pub ready: Ready,
    /// The numbers of the Ms and guests.
    pub threads: Slab<()>,
    holder: Holder,
    /// The holder is an M that has nothing to run, and sleeps until something comes from outside.
    pub holder_is_idle: bool,
    /// Counts the runs, so that the watcher can tell one from the next.
    pub runs: u64,
    /// Those of them that were a guest's.
    pub guest_runs: u64,
    /// What the latest run began with.
    budget: u32,
    /// How often in a row the clock has stopped for upkeep, with no progress.
    pub upkeep_stops: u32,
    /// Ms with no G. The last is used first.
    idle: Vec<MachineId>,
    /// The M that starts with the runtime has not been heard of, or given the P.
    first_machine_is_coming: bool,
    /// Each with the run in which it fell asleep. That order repeats, and the numbers of threads may not.
    asleep: BTreeMap<MachineId, (u64, Asleep)>,
    to_unwind: BTreeSet<MachineId>,
    /// Threads from which the watcher has taken the P, and which are still in the program's code.
    blocked: Vec<MachineId>,
    /// Those that have come out of `blocking` since, and want it back.
    returned: Vec<MachineId>,
    guests: Vec<MachineId>,
    /// A G was spawned or woken while nobody held the P.
    pub has_work_from_outside: bool,
    /// The Gs run though there is no guest.
    pub runs_without_guest: bool,
    closer: Option<Closer>,
    /// No wait that can unwind may sleep any more.
    pub unwinds_waits: bool,
    /// What the guests are to panic with.
    pub failure: Option<String>,
    /// Unlike `failure`, this outlasts the guests.
    pub has_deadlocked: bool,
    pub is_stopped: bool,
}

impl State {
    pub fn new(seed: u64) -> Self {
        Self {
            ready: Ready::new(seed),
            threads: Slab::new(),
            holder: Holder::Nobody,
            holder_is_idle: false,
            runs: 0,
            guest_runs: 0,
            budget: 0,
            upkeep_stops: 0,
            idle: Vec::new(),
            first_machine_is_coming: true,
            asleep: BTreeMap::new(),
            to_unwind: BTreeSet::new(),
            blocked: Vec::new(),
            returned: Vec::new(),
            guests: Vec::new(),
            has_work_from_outside: false,
            runs_without_guest: false,
            closer: None,
            unwinds_waits: false,
            failure: None,
            has_deadlocked: false,
            is_stopped: false,
        }
    }

    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        counts.idle_procs = usize::from(self.holder == Holder::Nobody || self.holder_is_idle);
        counts.idle_machines = self.idle.len() + usize::from(self.holder_is_idle);
        counts
    }

    pub fn holder(&self) -> Holder {
        self.holder
    }

    pub fn is_held_by(&self, thread: MachineId) -> bool {
        self.holder == Holder::Thread(thread)
    }

    pub fn is_paused(&self) -> bool {
        self.guests.is_empty() && !self.runs_without_guest
    }

    /// Gives the P to the thread that is next, or else to an M, which will see what is.
    pub fn pass_proc(&mut self, needs_machine: bool) -> Holder {
        self.holder = if self.is_paused() || self.is_stopped {
            Holder::Nobody
        } else {
            let may_pick = !needs_machine && !self.ready.only_poll();
            let woken = if may_pick { self.ready.pop_thread() } else { None };
            woken.or_else(|| self.idle.pop()).map_or(Holder::NewMachine, Holder::Thread)
        };
        self.runs += 1;
        self.holder
    }

    /// Whether an M is starting already, and is now spoken for.
    pub fn take_first_machine(&mut self) -> bool {
        mem::take(&mut self.first_machine_is_coming)
    }

    pub fn add_started_machine(&mut self, machine: MachineId) {
        self.first_machine_is_coming = false;
        match self.holder {
            Holder::NewMachine => self.holder = Holder::Thread(machine),
            _ => self.idle.push(machine),
        }
    }

    /// The caller is an M with no G, and passes the P on next, if it has that.
    pub fn add_idle(&mut self, machine: MachineId) {
        self.idle.push(machine);
    }

    /// An M gives the P to the thread whose stand-in it has picked.
    pub fn hand_over(&mut self, machine: MachineId, thread: MachineId) {
        self.idle.push(machine);
        (self.holder, self.runs) = (Holder::Thread(thread), self.runs + 1);
    }

    pub fn ready_from_outside(&mut self, g: Runnable) {
        self.has_work_from_outside |= self.holder == Holder::Nobody;
        self.ready.push_woken(g);
    }

    pub fn has_guests(&self) -> bool {
        !self.guests.is_empty()
    }

    pub fn add_guest(&mut self, guest: MachineId) {
        self.guests.push(guest);
        (self.has_work_from_outside, self.upkeep_stops) = (false, 0);
        self.ready.push_woken(Runnable::pinned(guest));
    }

    /// Returns the failure that it is to report.
    pub fn remove_guest(&mut self, guest: MachineId) -> Option<String> {
        self.guests.retain(|&other| other != guest);
        // Shutdown goes on after its guest has left.
        self.runs_without_guest = self.unwinds_waits;
        if self.guests.is_empty() { self.failure.take() } else { self.failure.clone() }
    }

    pub fn put_to_sleep(&mut self, thread: MachineId, asleep: Asleep) {
        self.asleep.insert(thread, (self.runs, asleep));
    }

    /// Returns false if the thread does not sleep in that wait.
    pub fn wake(&mut self, thread: MachineId, wait: usize) -> bool {
        let is_asleep = self.asleep.get(&thread).is_some_and(|(_, asleep)| asleep.wait == wait);
        if is_asleep {
            self.asleep.remove(&thread);
            self.ready.push_woken(Runnable::pinned(thread));
        }
        is_asleep
    }

    /// Wakes every wait that can unwind, and has it do so. Returns whether there was one.
    pub fn unwind_sleepers(&mut self) -> bool {
        let able = self.asleep.iter().filter(|(_, (_, asleep))| asleep.may_unwind);
        let mut able: Vec<_> = able.map(|(&thread, (at, it))| (*at, thread, it.wait)).collect();
        able.sort_unstable();
        for &(_, thread, wait) in &able {
            self.wake(thread, wait);
            self.to_unwind.insert(thread);
        }
        !able.is_empty()
    }

    pub fn begin_run(&mut self, is_closing: bool) -> RunChoices {
        let choices = self.ready.choose_run();
        // A destructor that need not wait must not be made to, and then be unwound.
        self.budget = if is_closing { BUDGET } else { choices.budget };
        self.runs += 1;
        RunChoices { budget: self.budget, ..choices }
    }

    /// A waiter that upkeep wakes for nothing begins no operation, and so spends no budget.
    pub fn end_run(&mut self, budget_left: u32) {
        if budget_left < self.budget {
            self.upkeep_stops = 0;
        }
    }

    /// Notes that a thread goes on after a wait. Returns whether it is to unwind.
    pub fn resume(&mut self, thread: MachineId) -> bool {
        self.guest_runs += u64::from(self.guests.contains(&thread));
        self.count_resume();
        self.to_unwind.remove(&thread)
    }

    /// An abort does not stop blocking-style Gs, so shutdown gives them only so many runs.
    pub fn count_resume(&mut self) {
        if let Some(closer) = &mut self.closer {
            closer.resumes_left -= 1;
            if closer.resumes_left == 0 {
                self.wake_closer();
            }
        }
    }

    pub fn blocked(&self) -> &[MachineId] {
        &self.blocked
    }

    /// The caller passes the P on next.
    pub fn block(&mut self, holder: MachineId) {
        self.blocked.push(holder);
    }

    /// Returns whether it was blocked.
    pub fn unblock(&mut self, thread: MachineId) -> bool {
        self.blocked.extract_if(.., |&mut other| other == thread).count() > 0
    }

    pub fn add_returned(&mut self, thread: MachineId) {
        self.returned.push(thread);
    }

    /// Makes the threads ready that have returned from `blocking`. Returns whether there were any.
    pub fn ready_returned(&mut self) -> bool {
        let returned = mem::take(&mut self.returned);
        returned.iter().for_each(|&thread| self.ready.push_woken(Runnable::pinned(thread)));
        !returned.is_empty()
    }

    pub fn set_closer(&mut self, thread: MachineId, deadline: Nanos) {
        self.closer = Some(Closer { thread, deadline, resumes_left: SHUTDOWN_RESUMES });
    }

    /// How far the clock may go, if shutdown waits.
    pub fn closer_deadline(&self) -> Option<Nanos> {
        self.closer.map(|closer| closer.deadline)
    }

    pub fn wake_closer(&mut self) {
        if let Some(closer) = self.closer.take() {
            self.ready.push_woken(Runnable::pinned(closer.thread));
        }
    }
}

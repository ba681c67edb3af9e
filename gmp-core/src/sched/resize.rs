//! Changing the number of Ps while Gs run. Go: `procresize`, which stops the world. This does not.
//!
//! **Adding** a P lists it as idle. The hard case is the step from one P, whose holder skips the
//! producer's fence and wakes nobody. It may have read the old count just now, and its G would then wait
//! beside an idle P. So the resizer writes to that holder's status, between two of its visits to the
//! scheduler. The visits before are then visible to the resizer, which checks the queues. The visits
//! after see the new count.
//!
//! **Removing** a P makes it *surplus*. An idle one leaves service at once. A busy one does when it next
//! comes to the idle lists: its holder moves its Gs to the global queue at its next pick, or sysmon takes
//! it from a G that runs on. Until then it counts among the Ps, so no fence is skipped too soon.
//!
//! A P is never freed, and keeps its timers. Those of P `n` are fired by P `n % wanted`.

use super::{Held, Next, Scheduler};
use crate::state::Tick;
use crate::traits::{Host, MachineHandle};
use crate::units::{NEVER, Nanos, ProcId};
use std::sync::atomic::Ordering::Relaxed;

impl<H: Host> Scheduler<H> {
    /// Changes the number of Ps, and calls `make` for each that has never existed. Calls must not
    /// overlap. A surplus P finishes the run that it is in, and leaves by its next periodic check.
    ///
    /// It calls `pause` while it waits for an M to leave the scheduler, so the caller must not be there.
    ///
    /// # Panics
    /// If `count` is zero, or is past both [`most_procs`](crate::Config::most_procs) and the first count.
    pub fn set_procs(&self, count: usize, mut make: impl FnMut(ProcId) -> H::P, pause: impl Fn()) {
        assert!((1..=self.config.most_procs).contains(&count), "there is no room for {count} Ps");
        self.procs.grow_to(count, |id| super::new_proc(id, make(id), &self.config));
        self.wanted_procs.store(count, Relaxed);
        let in_service_before = self.with_idle(|lists| lists.set_procs(count));
        if count < in_service_before {
            // Some are spares now, and learn that only when they wake.
            self.with_idle(|lists| lists.each_idle(|machine| self.host.machine(machine).unpark()));
        }
        for proc in self.all_procs().skip(count) {
            // Only a pick that finds a tick looks whether its P is surplus.
            proc.send_tick(Tick { stuck: None, hogs_wait: false });
        }
        while in_service_before == 1 && count > 1 && !self.try_meet_holder_of_p0() {
            pause();
        }
        self.wake_if_unattended();
    }

    /// Says how many CPUs the threads can now run on at once, in place of
    /// [`Config::cpus`](crate::Config::cpus).
    pub fn set_cpus(&self, cpus: usize) {
        self.cpus.store(cpus, Relaxed);
    }

    /// The number of Ps that was last asked for.
    #[inline]
    pub fn wanted_procs(&self) -> usize {
        self.wanted_procs.load(Relaxed)
    }

    /// How many Ps have ever existed. They are numbered from zero.
    pub fn made_procs(&self) -> usize {
        self.procs.count()
    }

    pub(crate) fn cpus(&self) -> usize {
        self.cpus.load(Relaxed)
    }

    #[inline]
    pub(crate) fn is_surplus(&self, proc: ProcId) -> bool {
        proc >= self.wanted_procs()
    }

    /// Orders the caller with every use of P 0. Fails if that is in use, or is changing hands.
    fn try_meet_holder_of_p0(&self) -> bool {
        let meet = |machine| self.host.machine(machine).status().try_meet_holder_of(0);
        self.with_idle(|lists| lists.has_proc(0)) || self.proc(0).holder().is_some_and(meet)
    }

    #[cold]
    pub(super) fn leave_surplus_proc(&self, held: &mut Held<H>) -> Next<H::G> {
        // The M checks the queues as it gives the P up, which announces these.
        held.local.move_all_to(&self.global);
        Next::GiveUp
    }

    /// The deadline of the earliest timer that `proc` is to fire, which may be [`NEVER`], and whose it is.
    #[inline]
    pub(crate) fn next_timer_for(&self, proc: ProcId) -> (Nanos, ProcId) {
        let owners = (proc..).step_by(self.wanted_procs());
        let timers = owners.map_while(|id| Some((self.procs.get(id)?.shared.next_timer(), id)));
        timers.min().unwrap_or((NEVER, proc))
    }

    /// The owner of a due timer that `proc` is to fire. It reads the clock only if there are timers.
    pub(super) fn due_timer_for(&self, proc: ProcId) -> Option<ProcId> {
        let (deadline, owner) = self.next_timer_for(proc);
        (deadline != NEVER && deadline <= self.host.now()).then_some(owner)
    }
}

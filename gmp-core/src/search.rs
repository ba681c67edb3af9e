//! Where an M looks when its P has nothing: the second half of Go's `findRunnable`.

use crate::pace::Pace;
use crate::wake::Outlook;
use crate::{
    AtomicWord, Discipline, Event, GlobalQueue, Local, Machine, MachineId, NEVER, Nanos, Next,
    NextSlot, ProcId, Processor, Scheduler, Steal, Stealer,
};
use std::mem;
use std::sync::atomic::Ordering::Relaxed;

/// The pause between a spinner's passes. Each look at a busy P costs that P a cache miss.
const PASS_PAUSE: Nanos = 3_000;

/// A timer this close is waited for by spinning, and the poller wakes this much ahead of one: it
/// is about what the kernel takes to wake a thread on an idle core.
pub(crate) const TIMER_LEAD: Nanos = 30_000;

/// An M's own state in the search for work.
#[derive(Debug)]
pub struct Seeker {
    pub(crate) id: MachineId,
    pub(crate) spinning: bool,
    /// How long this M parks between looks, while it is the watcher.
    pub(crate) watch_interval: Option<Nanos>,
    pub(crate) retire_at: Option<Nanos>,
    pub(crate) may_retire: bool,
    pub(crate) searching: bool,
    polled: bool,
    passes: u32,
    pace: Pace,
}

impl Seeker {
    /// The state of the new M that [`Scheduler::add_machine`] numbered `id`.
    pub fn new(id: MachineId) -> Self {
        Self {
            id,
            spinning: false,
            watch_interval: None,
            retire_at: None,
            may_retire: true,
            searching: false,
            polled: false,
            passes: 0,
            pace: Pace::default(),
        }
    }

    /// Whether this M is one of those that look for work on other Ps.
    pub fn is_spinning(&self) -> bool {
        self.spinning
    }

    /// Keeps this M until the scheduler stops.
    pub fn never_retire(&mut self) {
        self.may_retire = false;
        self.retire_at = None;
    }

    /// Begins a new search, with a P that has just been taken.
    pub(crate) fn restart(&mut self, spinning: bool) {
        self.spinning = spinning;
        self.searching = spinning;
        self.polled = false;
        self.passes = 0;
    }
}

impl<M: Machine> Scheduler<M> {
    /// One step of the search. The caller has found `runnext` and the local queue empty.
    #[inline(never)]
    pub(crate) fn search(&self, seeker: &mut Seeker, local: &mut Local<M>) -> Next<M::G> {
        seeker.searching = true;
        if self.timer_is_due(local.id) {
            return Next::RunTimers(local.id);
        }
        if let wait @ 1.. = seeker.pace.ran_dry(|| self.machines.now()) {
            return Next::Pause(wait);
        }
        if let Some((g, count)) = self.take_global(local, usize::MAX) {
            return self.refilled(seeker, local, g, count);
        }
        if !mem::replace(&mut seeker.polled, true) && self.should_poll() {
            return Next::PollNetwork;
        }
        if self.start_spinning(seeker)
            && let Some(next) = self.steal_pass(seeker, local)
        {
            return next;
        }
        if let Some(next) = self.resume_suspended(seeker, local) {
            return next;
        }
        seeker.passes += 1;
        seeker.polled = false;
        if seeker.spinning && seeker.passes < self.config.spin_passes {
            return Next::Pause(PASS_PAUSE);
        }
        match self.nearest_timer() {
            // Even if it may not spin: as the poller, this M would be sent straight back for it.
            Some((0, proc)) => Next::RunTimers(proc),
            Some((wait @ ..=TIMER_LEAD, _)) if seeker.spinning => Next::Pause(wait.min(PASS_PAUSE)),
            _ => {
                seeker.pace = Pace::default();
                Next::GiveUp
            }
        }
    }

    /// Whether a poll could find anything that the blocked poller will not.
    pub(crate) fn should_poll(&self) -> bool {
        self.machines.has_sockets() && !self.has_poller()
    }

    /// At most half of the Ps that are not idle spin, rounded up, as in Go.
    fn start_spinning(&self, seeker: &mut Seeker) -> bool {
        let has_room = |spinning| 2 * spinning < self.procs() - self.idle_procs();
        if !seeker.spinning && has_room(self.spinning()) {
            // Not a compare-and-swap: when many Ps run dry together, the retries swamp the line.
            seeker.spinning = has_room(self.signals.spinning.fetch_add(1, Relaxed) as usize);
            if !seeker.spinning {
                self.stop_spinning(0);
            }
        }
        seeker.spinning
    }

    /// Visits every other P once, in a random order. Go: `stealWork`.
    fn steal_pass(&self, seeker: &mut Seeker, local: &mut Local<M>) -> Option<Next<M::G>> {
        let (own, now) = (local.id, self.machines.now());
        if let wait @ 1.. = seeker.pace.restraint_left(now) {
            // It still sees to its own timers, the global queue and the network between pauses.
            seeker.polled = false;
            return Some(Next::Pause(wait.min(PASS_PAUSE)));
        }
        for victim in self.victims.order(local.rng.next()).filter(|&victim| victim != own) {
            if let Some((g, count)) = self.steal_from(local, victim, now) {
                self.procs[own].host.record(Event::Stole { victim, count });
                seeker.pace.stole(now);
                return Some(self.refilled(seeker, local, g, count));
            }
            if self.procs[victim].host.next_timer() <= now {
                return Some(Next::RunTimers(victim));
            }
        }
        None
    }

    /// Takes half of `victim`'s queue, or else a `runnext` that it has left waiting.
    /// Go: `runqsteal`.
    pub(crate) fn steal_from(
        &self,
        local: &mut Local<M>,
        victim: ProcId,
        now: Nanos,
    ) -> Option<(M::G, usize)> {
        let proc = &self.procs[victim];
        match proc.stealer.steal_half(&mut local.queue) {
            Steal::Taken { item, count } => Some((item, count)),
            Steal::Empty if self.runnext_outlook(victim, now) == Outlook::Work => {
                Some((proc.next.slot.take()?, 1))
            }
            Steal::Empty | Steal::Retry => None,
        }
    }

    fn refilled(
        &self,
        seeker: &mut Seeker,
        local: &mut Local<M>,
        g: M::G,
        count: usize,
    ) -> Next<M::G> {
        if Self::DISCIPLINE != Discipline::Unqueued {
            seeker.pace.refilled(count, || self.machines.now());
        }
        // The batch was in neither queue for a moment, so an M may have parked without seeing it.
        // A spinner makes up for that as it stops.
        if seeker.spinning {
            self.stop_spinning(count - 1 + self.global.len());
            seeker.spinning = false;
        } else if count > 1 {
            self.announce_work();
        }
        self.dispatch(seeker, local, g)
    }

    /// Notes that the M has found something to run. Go: `resetspinning`.
    ///
    /// Picking a G does this. The host calls it before any other code that may block, such as a
    /// foreign waker, because no P is woken while an M counts as spinning.
    #[inline]
    pub fn end_search(&self, seeker: &mut Seeker) {
        if seeker.searching {
            if seeker.spinning {
                self.stop_spinning(0);
            }
            seeker.restart(false);
        }
    }

    /// How far off the earliest timer is, and whose it is.
    fn nearest_timer(&self) -> Option<(Nanos, ProcId)> {
        let (deadline, proc) =
            self.procs.iter().map(|proc| proc.host.next_timer()).zip(0..).min()?;
        (deadline != NEVER).then(|| (deadline.saturating_sub(self.machines.now()), proc))
    }
}

//! When a P is taken from its M. Go: `retake`.
//!
//! Nothing is taken unless work waits and no P is free to do it, or the P is surplus. Then a P goes if its M has been in
//! one run of user code for two rounds and is asleep, or for a time slice. It also goes from an M that
//! is asleep and has mostly been so of late, in however many runs, or that follows such an M.

use super::cpu_cap::has_cap;
use super::detached::{DetachedHogs, turn_after_waking};
use super::recovery::SleepInScheduler;
use crate::config::Preemption;
use crate::sched::Scheduler;
use crate::status::Status;
use crate::traits::{Host, MachineHandle};
use crate::tuning::{
    BLOCKERS_EXPECTED_FOR, CROWD, HOG_SLICE_DIVISOR, SIGNAL_LIMIT, SLEEPER_LOOK_INTERVAL,
    SYSMON_ROUND, URGENT_SLICE_DIVISOR,
};
use crate::units::{MachineId, Nanos, ProcId};

/// What was last seen of each P.
#[derive(Debug)]
pub(super) struct Retake(Vec<LastSeen>);

#[derive(Clone, Copy, Debug, Default)]
struct LastSeen {
    run: Option<Run>,
    sample: Option<CpuSample>,
    /// Until then, another blocker is likely to follow the one from which the P was taken.
    blockers_until: Nanos,
}

/// What waits for a P, other than its own Gs and timers. Each is asked at most once in a round.
#[derive(Default)]
struct Demand {
    network: Option<bool>,
    elsewhere: Option<bool>,
}

#[derive(Clone, Copy, Debug)]
struct CpuSample {
    machine: MachineId,
    at: Nanos,
    cpu: Nanos,
}

#[derive(Clone, Copy, Debug)]
struct Run {
    proc: ProcId,
    machine: MachineId,
    status: Status,
    since: Nanos,
    /// The P's count of spawns and wakes, at the first look at this run.
    fills: u64,
    signalled_at: Option<Nanos>,
    /// The M's CPU time at the first look at this run, and at the latest.
    cpu: Option<(Nanos, Nanos)>,
    in_scheduler: SleepInScheduler,
}

/// What a round has found.
pub(super) struct Findings {
    /// A P whose M is stuck while one of its timers is due.
    pub overdue: Option<ProcId>,
    pub urgency: Urgency,
}

/// How soon sysmon should look again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Urgency {
    None,
    /// An M was out of reach. A hog that spawns or wakes in a loop is often in the scheduler.
    OneQuickRound,
    /// An M was blocked, and more tend to follow.
    QuickRounds,
}

impl Retake {
    pub fn new(most_procs: usize) -> Self {
        Self(Vec::with_capacity(most_procs))
    }

    /// Takes the Ps that are due to go.
    pub fn round<H: Host>(
        &mut self,
        scheduler: &Scheduler<H>,
        detached: &mut DetachedHogs,
        closing: bool,
        now: Nanos,
    ) -> Findings {
        let mut found = Findings { overdue: None, urgency: Urgency::None };
        let mut demand = Demand::default();
        self.0.resize(scheduler.made_procs(), LastSeen::default());
        for (proc, seen) in self.0.iter_mut().enumerate() {
            let Some((run, is_new)) = current_run(&mut seen.run, scheduler, proc, now) else {
                continue;
            };
            // A guest is not the host's thread to suspend.
            let detach_only = closing || run.status.is_guest();
            let mode = if detach_only { Preemption::Detach } else { scheduler.config().preemption };
            // The P could only come back to this M, and its Gs would have lost their order.
            if !detach_only && scheduler.host().has_only_one_machine() {
                continue;
            }
            let urgency = if is_new {
                let is_wanted = scheduler.idle_procs() == 0
                    && (scheduler.queued(proc) > 0 || scheduler.has_shared_work());
                let blocks = is_wanted
                    && match now < seen.blockers_until {
                        true => scheduler.host().machine(run.machine).is_asleep(),
                        false => run.mostly_sleeps(scheduler, &mut seen.sample, now),
                    };
                if blocks { run.take_from_sleeper(scheduler, mode) } else { Urgency::None }
            } else {
                run.in_scheduler.check(scheduler, run.machine, run.status, now);
                let timer_due = scheduler.next_timer_for(proc).0 <= now;
                found.overdue = found.overdue.or(timer_due.then_some(proc));
                let slice = demand.slice_on(scheduler, run, timer_due);
                slice.map_or(Urgency::None, |it| run.retake(scheduler, detached, mode, it, now))
            };
            if urgency == Urgency::QuickRounds {
                seen.blockers_until = now + BLOCKERS_EXPECTED_FOR;
            }
            found.urgency = found.urgency.max(urgency);
        }
        found
    }
}

impl Demand {
    /// How long `run` may compute, or `None` if nothing waits for its P.
    fn slice_on<H: Host>(
        &mut self,
        scheduler: &Scheduler<H>,
        run: &Run,
        timer_due: bool,
    ) -> Option<Nanos> {
        let slice = scheduler.config().time_slice;
        if scheduler.is_surplus(run.proc) {
            return Some(slice / URGENT_SLICE_DIVISOR);
        }
        if scheduler.idle_procs() != 0 {
            return None;
        }
        let queued = scheduler.queued(run.proc);
        // A G that spawns in a loop makes its own crowd, and would only go on more slowly without a P.
        let is_crowded = queued + scheduler.queued_globally() / scheduler.procs() >= CROWD
            && scheduler.proc(run.proc).fills() == run.fills;
        let poll = || scheduler.should_poll() && scheduler.host().network_ready();
        if timer_due
            || is_crowded
            || scheduler.has_high_work()
            || *self.network.get_or_insert_with(poll)
        {
            return Some(slice / URGENT_SLICE_DIVISOR);
        }
        (queued > 0 || *self.elsewhere.get_or_insert_with(|| work_waits_unsought(scheduler)))
            .then_some(slice)
    }
}

/// Brings `last_seen` up to date. Returns it, and whether that run has begun since the last round.
fn current_run<'a, H: Host>(
    last_seen: &'a mut Option<Run>,
    scheduler: &Scheduler<H>,
    proc: ProcId,
    now: Nanos,
) -> Option<(&'a mut Run, bool)> {
    let earlier = last_seen.take();
    let machine = scheduler.proc(proc).holder()?;
    let status = scheduler.host().machine(machine).status().get();
    if status.proc() != Some(proc) {
        return None;
    }
    if let Some(run) = earlier.filter(|it| it.machine == machine && it.status.run() == status.run())
    {
        return Some((last_seen.insert(Run { status, ..run }), false));
    }
    let in_scheduler = SleepInScheduler::default();
    let run = last_seen.insert(Run {
        proc,
        machine,
        status,
        since: now,
        fills: scheduler.proc(proc).fills(),
        signalled_at: None,
        cpu: None,
        in_scheduler,
    });
    Some((run, true))
}

/// Whether a G waits anywhere, with no spinner on its way to it.
fn work_waits_unsought<H: Host>(scheduler: &Scheduler<H>) -> bool {
    let any_queued = || scheduler.all_procs().any(|proc| proc.queued() > 0);
    // Under a cap, a suspended hog waits for the CPU time that the Ps use.
    let hog_waits = has_cap(scheduler) && scheduler.has_suspended();
    scheduler.spinning() == 0 && (hog_waits || scheduler.has_shared_work() || any_queued())
}

impl Run {
    /// Takes the P, for which work waits, if its M is asleep or has computed for `limit`.
    fn retake<H: Host>(
        &mut self,
        scheduler: &Scheduler<H>,
        detached: &mut DetachedHogs,
        mode: Preemption,
        limit: Nanos,
        now: Nanos,
    ) -> Urgency {
        let machine = scheduler.host().machine(self.machine);
        let (before, clock) = (self.cpu, machine.cpu_time());
        self.cpu = clock.map(|clock| (before.map_or(clock, |(first, _)| first), clock));
        // Asking whether it sleeps is dear, and needless if its clock has moved for half a round.
        let is_computing = matches!((before, clock), (Some((_, last)), Some(clock))
            if clock.saturating_sub(last) > SYSMON_ROUND / 2);
        if !is_computing && machine.is_asleep() {
            return self.take_from_sleeper(scheduler, mode);
        }
        // An M that only waits for a core is no hog, and another M would have to wait too.
        let least = scheduler.config().time_slice / HOG_SLICE_DIVISOR;
        let has_computed = self.cpu.is_none_or(|(first, last)| last.saturating_sub(first) >= least);
        if !has_computed || now - self.since < limit {
            return Urgency::None;
        }
        match mode {
            Preemption::Off => Urgency::None,
            Preemption::Detach => self.detach(scheduler),
            Preemption::Adaptive if detached.ask_for_room(scheduler, now) => {
                let urgency = self.detach(scheduler);
                if urgency == Urgency::None {
                    detached.add(scheduler, self.machine, self.status, false);
                }
                urgency
            }
            Preemption::Adaptive => {
                let was_signalled = self.signalled_at.is_some();
                let urgency =
                    self.ask_to_suspend(scheduler, !detached.are_slow_to_stop(scheduler), now);
                if !was_signalled && self.signalled_at.is_some() {
                    detached.add(scheduler, self.machine, self.status, true);
                }
                urgency
            }
            Preemption::Suspend => self.ask_to_suspend(scheduler, false, now),
        }
    }

    /// Whether the M is asleep, and has computed for under half of the time since the last `sample`.
    fn mostly_sleeps<H: Host>(
        &self,
        scheduler: &Scheduler<H>,
        sample: &mut Option<CpuSample>,
        now: Nanos,
    ) -> bool {
        if sample.is_some_and(|last| now - last.at < SLEEPER_LOOK_INTERVAL) {
            return false;
        }
        let machine = scheduler.host().machine(self.machine);
        let Some(cpu) = machine.cpu_time() else { return false };
        let last = sample.replace(CpuSample { machine: self.machine, at: now, cpu });
        // An older sample may span a time in which the M was idle.
        let is_comparable = |last: &CpuSample| {
            last.machine == self.machine && now - last.at < 2 * SLEEPER_LOOK_INTERVAL
        };
        let has_slept = |last: CpuSample| 2 * cpu.saturating_sub(last.cpu) < now - last.at;
        last.filter(is_comparable).is_some_and(has_slept) && machine.is_asleep()
    }

    /// The M may wake and compute without a P, so in the modes that suspend it gets a limit on its
    /// CPU time.
    fn take_from_sleeper<H: Host>(&self, scheduler: &Scheduler<H>, mode: Preemption) -> Urgency {
        if self.status.in_scheduler() {
            return Urgency::None;
        }
        let cpu_limit = match mode {
            Preemption::Adaptive | Preemption::Suspend => Some(turn_after_waking(scheduler)),
            Preemption::Detach | Preemption::Off => None,
        };
        let status = if cpu_limit.is_some() { self.status.wanting_suspend() } else { self.status };
        if !self.take(scheduler, status) {
            return Urgency::OneQuickRound;
        }
        scheduler.handoff(self.proc);
        if let Some(after) = cpu_limit {
            scheduler.host().machine(self.machine).interrupt(after);
        }
        Urgency::QuickRounds
    }

    /// Lets a hog run on without its P. Any urgency means that it was out of reach.
    fn detach<H: Host>(&self, scheduler: &Scheduler<H>) -> Urgency {
        if !self.take(scheduler, self.status) {
            return Urgency::OneQuickRound;
        }
        scheduler.pass_on_from_hog(self.proc);
        scheduler.host().machine(self.machine).mark_hog();
        Urgency::None
    }

    /// Unless it `may_run_on` without its P, the M keeps that until the signal arrives, so that no
    /// further G starts meanwhile. If none can be sent, or it does not arrive, the hog is detached.
    fn ask_to_suspend<H: Host>(
        &mut self,
        scheduler: &Scheduler<H>,
        may_run_on: bool,
        now: Nanos,
    ) -> Urgency {
        let machine = scheduler.host().machine(self.machine);
        let signal_failed = match self.signalled_at {
            Some(at) => now - at >= SIGNAL_LIMIT,
            None => {
                let wanted = self.status.wanting_suspend();
                if !machine.status().try_change(self.status, wanted) {
                    return Urgency::OneQuickRound;
                }
                machine.mark_hog();
                (self.status, self.signalled_at) = (wanted, machine.interrupt(0).then_some(now));
                self.signalled_at.is_none()
            }
        };
        if may_run_on || signal_failed { self.detach(scheduler) } else { Urgency::None }
    }

    /// Leaves the M with `status` and no P, unless the run has moved on. The caller passes the P on.
    fn take<H: Host>(&self, scheduler: &Scheduler<H>, status: Status) -> bool {
        let machine = scheduler.host().machine(self.machine);
        machine.status().try_change(self.status, status.with_proc(None))
    }
}

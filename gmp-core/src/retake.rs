//! When a P is taken from its M. Go: `retake`.
//!
//! Nothing is taken unless work waits and no P is free to do it. Then a P goes if its M has been in
//! one run of user code for two rounds and is asleep, or for a time slice.

use crate::sysmon::ROUND;
use crate::{
    AtomicWord, Event, MachineId, Monitored, NEVER, Nanos, Preemption, ProcId, Processor,
    Scheduler, Status, Sysmon,
};
use std::sync::atomic::Ordering::Relaxed;

/// How long a signal may take. The kernel checks CPU timers once a tick, every 10 ms at worst.
pub(crate) const SIGNAL_LIMIT: Nanos = 20_000_000;

/// A due timer or a ready socket divides the time slice by this.
const URGENCY: Nanos = 5;

/// The run of user code that a P was last seen in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub machine: MachineId,
    pub status: Status,
    pub since: Nanos,
    signalled_at: Nanos,
    /// Since when each round has found the M asleep in the scheduler.
    pub blocked_since: Nanos,
    /// The M's CPU time at the first look at this run, and at the latest.
    cpu: Option<(Nanos, Nanos)>,
}

impl Run {
    /// Stands for no run at all.
    pub fn none() -> Self {
        Self {
            machine: 0,
            status: Status::default(),
            since: NEVER,
            signalled_at: NEVER,
            blocked_since: NEVER,
            cpu: None,
        }
    }
}

impl<M: Monitored> Scheduler<M> {
    /// Takes the Ps that are due to go. Returns a P whose M is stuck while a timer is due.
    pub(crate) fn retake_procs(&self, sysmon: &mut Sysmon, now: Nanos) -> Option<ProcId> {
        let mut overdue = None;
        let (mut network_ready, mut any_queued) = (None, None);
        for proc in 0..self.procs() {
            if !self.is_stuck(&mut sysmon.runs[proc], proc, now) {
                continue;
            }
            self.free_scheduler(&mut sysmon.runs[proc], now);
            let timer_due = self.procs[proc].host.next_timer() <= now;
            overdue = overdue.or(timer_due.then_some(proc));
            if self.idle_procs() != 0 {
                continue;
            }
            let poll = || self.should_poll() && self.machines.network_ready();
            if timer_due || *network_ready.get_or_insert_with(poll) {
                self.retake(sysmon, proc, self.config.time_slice / URGENCY, now);
            } else if self.queued(proc) > 0
                || *any_queued.get_or_insert_with(|| self.work_is_unsought())
            {
                self.retake(sysmon, proc, self.config.time_slice, now);
            }
        }
        overdue
    }

    /// Updates `run`, and says whether the P is held in the same run as in the last round.
    fn is_stuck(&self, run: &mut Run, proc: ProcId, now: Nanos) -> bool {
        let holder = self.procs[proc].holder.load(Relaxed) as MachineId;
        let Some(machine) = holder.checked_sub(1) else {
            run.since = NEVER;
            return false;
        };
        let status = self.machines.tenure(machine).observe();
        let same = run.machine == machine && run.status.run() == status.run() && run.since != NEVER;
        if !same {
            *run = Run { machine, status, since: now, ..Run::none() };
        }
        run.status = status;
        if status.proc() != Some(proc) {
            run.since = NEVER;
            return false;
        }
        same
    }

    /// Whether a G waits anywhere, with no spinner on its way to it.
    fn work_is_unsought(&self) -> bool {
        self.spinning() == 0
            && (self.has_shared_work() || (0..self.procs()).any(|proc| self.queued(proc) > 0))
    }

    /// Takes `proc`, for which work waits, if its M is asleep or has computed for `limit`.
    fn retake(&self, sysmon: &mut Sysmon, proc: ProcId, limit: Nanos, now: Nanos) {
        let run = sysmon.runs[proc];
        let clock = self.machines.cpu_time(run.machine);
        let cpu = clock.map(|clock| (run.cpu.map_or(clock, |(first, _)| first), clock));
        sysmon.runs[proc].cpu = cpu;
        // One that is computing needs no dearer question. One that has just stopped is caught next.
        let computing = run
            .cpu
            .zip(clock)
            .is_some_and(|((_, last), clock)| clock.saturating_sub(last) > ROUND / 2);
        if !computing && self.machines.is_asleep(run.machine) {
            if !run.status.in_scheduler() && self.take(sysmon, proc, Event::HandedOff) {
                sysmon.hurry();
            }
            return;
        }
        let mode = match sysmon.closing || run.status.is_guest() {
            true => Preemption::Detach,
            false => self.config.preemption,
        };
        // An M that only waits for a core is no hog, and another M would have to wait too.
        let least = self.config.time_slice / 20;
        let has_computed = cpu.is_none_or(|(first, latest)| latest.saturating_sub(first) >= least);
        if mode == Preemption::Off || !has_computed || now - run.since < limit {
            return;
        }
        let adaptive = mode == Preemption::Adaptive;
        if mode == Preemption::Detach
            || (adaptive && self.ask_for_place(&mut sysmon.allowance, now))
        {
            if self.take(sysmon, proc, Event::Preempted) && adaptive {
                sysmon.allowance.admit(run.machine, run.status);
            }
        } else {
            self.ask_to_suspend(sysmon, proc, now);
        }
    }

    /// The M keeps its P until the signal arrives, so that CPU use never exceeds the Ps. If none
    /// can be sent, or it does not arrive, the hog is detached instead.
    fn ask_to_suspend(&self, sysmon: &mut Sysmon, proc: ProcId, now: Nanos) {
        let run = &mut sysmon.runs[proc];
        let detach = if run.signalled_at == NEVER {
            let wanted = run.status.wanting_suspend();
            if !self.machines.tenure(run.machine).revise(run.status, wanted) {
                return sysmon.retry_soon();
            }
            (run.status, run.signalled_at) = (wanted, now);
            self.machines.mark_hog(run.machine);
            !self.machines.interrupt(run.machine, 0)
        } else {
            now - run.signalled_at >= SIGNAL_LIMIT
        };
        if detach {
            let _ = self.take(sysmon, proc, Event::Preempted);
        }
    }

    /// Takes `proc` and passes it on. An M that was asleep must find a P should it go on to compute
    /// for long.
    fn take(&self, sysmon: &mut Sysmon, proc: ProcId, why: Event) -> bool {
        let Run { machine, status, .. } = sysmon.runs[proc];
        let leash = self.leash(sysmon, status).filter(|_| why == Event::HandedOff);
        let loose = if leash.is_some() { status.wanting_suspend() } else { status };
        if !self.machines.tenure(machine).revise(status, loose.with_proc(None)) {
            // A hog that spawns or wakes in a loop is often in the scheduler, and out of reach.
            sysmon.retry_soon();
            return false;
        }
        self.pass_on(proc, why);
        if let Some(after) = leash {
            self.machines.interrupt(machine, after);
        } else if why == Event::Preempted {
            self.machines.mark_hog(machine);
        }
        true
    }

    /// How much CPU time a thread that wakes without a P may use, if there is a limit.
    fn leash(&self, sysmon: &Sysmon, status: Status) -> Option<Nanos> {
        match self.config.preemption {
            _ if sysmon.closing || status.is_guest() => None,
            Preemption::Adaptive => Some(self.config.time_slice),
            Preemption::Suspend => Some(self.config.time_slice / 10),
            Preemption::Detach | Preemption::Off => None,
        }
    }
}

//! When a P is taken from its M. Go: `sysmon` and `retake`.
//!
//! Nothing is taken unless work waits and no P is free to do it. Then a P goes if its M has been in
//! one run of user code for two rounds and is asleep, or for a time slice.
//!
//! A round never allocates, creates a thread, calls a waker or takes a lock other than the
//! roster's, because a suspended thread may hold anything else.

use crate::allowance::Allowance;
use crate::pick::encode_nudge;
use crate::{
    AtomicWord, Event, Lock, MachineId, Monitored, NEVER, Nanos, Preemption, ProcId, Processor,
    Scheduler, Status,
};
use std::sync::atomic::Ordering::Relaxed;

/// The usual time between rounds, and between nudges.
const ROUND: Nanos = 1_000_000;

/// The time between rounds after a blocked M was found, since more tend to follow. Go's is 20 µs.
const QUICK_ROUND: Nanos = 25_000;

/// How many quick rounds come before the time starts to double: enough to start a thread.
const QUICK_ROUNDS: u32 = 8;

/// Sysmon stays up this long after the last P goes idle, so that a program that works in short
/// bursts does not pay to wake it for each.
const LINGER: Nanos = 10_000_000;

/// How long a P may wait for a new thread before a pinned M gets it.
const UNSERVED_LIMIT: Nanos = 3_000_000;

/// How long a signal may take. The kernel checks CPU timers once a tick, every 10 ms at worst.
const SIGNAL_LIMIT: Nanos = 20_000_000;

/// How long one M may stay first among the suspended, on top of the slices that it has to wait.
const LINE_LIMIT: Nanos = 500_000_000;

/// Sysmon's memory between rounds.
#[derive(Debug)]
pub struct Sysmon {
    runs: Box<[Run]>,
    allowance: Allowance,
    calm_rounds: u32,
    nudged_at: Nanos,
    busy_at: Nanos,
    unserved_since: Nanos,
    /// The same, except that serving a P with a pinned M does not reset it.
    short_handed_since: Nanos,
    /// The M that has been suspended for longest, its run, and since when it has been first.
    first_in_line: (Option<(MachineId, u64)>, Nanos),
    closing: bool,
}

/// The run of user code that a P was last seen in.
#[derive(Clone, Copy, Debug)]
struct Run {
    machine: MachineId,
    status: Status,
    since: Nanos,
    signalled_at: Nanos,
    /// The M's CPU time at the first look at this run, and at the latest.
    cpu: Option<(Nanos, Nanos)>,
}

/// Whether work waits, and what kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Demand {
    None,
    Queued,
    /// A timer is due or a socket is ready.
    Urgent,
}

impl Sysmon {
    /// The state for a scheduler with `procs` Ps.
    pub fn new(procs: usize) -> Self {
        let run = Run {
            machine: 0,
            status: Status::default(),
            since: NEVER,
            signalled_at: NEVER,
            cpu: None,
        };
        Self {
            runs: vec![run; procs].into(),
            allowance: Allowance::new(2 * procs),
            calm_rounds: u32::MAX,
            nudged_at: 0,
            busy_at: 0,
            unserved_since: NEVER,
            short_handed_since: NEVER,
            first_in_line: (None, 0),
            closing: false,
        }
    }

    /// From now on detaches every hog and suspends none, so that shutdown is not held up.
    pub fn close(&mut self) {
        self.closing = true;
    }
}

impl<M: Monitored> Scheduler<M> {
    /// One round of sysmon. It returns when the next is due; [`NEVER`] means that it is due on
    /// [`wake_sysmon`](crate::Machine::wake_sysmon).
    pub fn monitor(&self, sysmon: &mut Sysmon) -> Nanos {
        let now = self.machines.now();
        sysmon.calm_rounds = sysmon.calm_rounds.saturating_add(1);
        if self.idle_procs() < self.procs() {
            sysmon.busy_at = now;
            self.watch_procs(sysmon, now);
        } else if self.has_suspended() {
            sysmon.busy_at = now;
        } else if now.saturating_sub(sysmon.busy_at) >= LINGER && self.try_sleep() {
            sysmon.busy_at = NEVER;
            return NEVER;
        }
        sysmon.busy_at = sysmon.busy_at.min(now);
        if sysmon.closing {
            self.release_suspended();
        } else if self.config.preemption == Preemption::Adaptive
            && self.rotate_hogs(&mut sysmon.allowance, now)
        {
            sysmon.calm_rounds = 0;
        }
        if self.has_suspended() {
            self.keep_line_moving(sysmon, now);
        } else {
            sysmon.first_in_line = (None, now);
        }
        self.appoint_poller();
        let doublings = sysmon.calm_rounds.saturating_sub(QUICK_ROUNDS).min(8);
        now + ROUND.min(QUICK_ROUND << doublings).min(self.config.time_slice.max(QUICK_ROUND))
    }

    /// Sleeping is safe when no G runs and a poller is there to notice timers and sockets.
    fn try_sleep(&self) -> bool {
        let asleep = self.roster.with(|roster| {
            roster.sysmon_asleep = roster.idle_procs.len() == self.procs()
                && roster.poller.is_some()
                && roster.machines.suspended.is_empty();
            roster.sysmon_asleep
        });
        if !asleep {
            self.wake_proc(None);
        }
        asleep
    }

    fn watch_procs(&self, sysmon: &mut Sysmon, now: Nanos) {
        let mut overdue = None;
        let (mut network_ready, mut any_queued) = (None, None);
        for proc in 0..self.procs() {
            if !self.is_stuck(&mut sysmon.runs[proc], proc, now) {
                continue;
            }
            self.free_scheduler(&sysmon.runs[proc], now);
            let timer_due = self.procs[proc].host.next_timer() <= now;
            overdue = overdue.or(timer_due.then_some(proc));
            if self.idle_procs() == 0 {
                let urgent = timer_due
                    || *network_ready
                        .get_or_insert_with(|| self.should_poll() && self.machines.network_ready());
                let demand = if urgent {
                    Demand::Urgent
                } else if self.queued(proc) > 0
                    || *any_queued.get_or_insert_with(|| self.work_is_unsought())
                {
                    Demand::Queued
                } else {
                    Demand::None
                };
                self.retake(sysmon, proc, demand, now);
            }
        }
        if now.saturating_sub(sysmon.short_handed_since) >= UNSERVED_LIMIT {
            overdue = overdue.or_else(|| self.neglected_proc(now));
        }
        // Rounds wake a little late or early, which must not cost every other nudge.
        if now - sysmon.nudged_at >= ROUND / 2 {
            sysmon.nudged_at = now;
            for proc in &self.procs {
                proc.next.nudge.store(encode_nudge(overdue), Relaxed);
            }
        }
        let all_served = self.unserved() == 0;
        sysmon.short_handed_since =
            if all_served { NEVER } else { sysmon.short_handed_since.min(now) };
        if all_served {
            sysmon.unserved_since = NEVER;
        } else if now.saturating_sub(sysmon.unserved_since) >= UNSERVED_LIMIT {
            sysmon.unserved_since = now;
            self.serve_with_pinned();
        } else {
            sysmon.unserved_since = sysmon.unserved_since.min(now);
        }
    }

    /// The scheduler sleeps only on a lock, such as the allocator's, which a suspended M may hold.
    /// Other Ps being idle is no help: if the sleeper is a spinner, nobody wakes them.
    fn free_scheduler(&self, run: &Run, now: Nanos) {
        if run.status.in_scheduler()
            && self.has_suspended()
            && now - run.since >= self.config.time_slice.min(SIGNAL_LIMIT)
            && self.machines.is_asleep(run.machine)
        {
            self.release_suspended();
        }
    }

    /// The last resort: whatever keeps the line of suspended Ms from moving may be waiting for one.
    fn keep_line_moving(&self, sysmon: &mut Sysmon, now: Nanos) {
        let first = self.roster.with(|roster| roster.machines.suspended.front().copied());
        let first = first.map(|machine| (machine, self.machines.tenure(machine).observe().run()));
        let limit = self.config.time_slice.saturating_mul(4).saturating_add(LINE_LIMIT);
        if first != sysmon.first_in_line.0 {
            sysmon.first_in_line = (first, now);
        } else if now - sysmon.first_in_line.1 >= limit {
            sysmon.first_in_line = (None, now);
            self.release_suspended();
        }
    }

    /// A P that has work and no M. Busy Ps must help it, since none may ever run dry and steal.
    fn neglected_proc(&self, now: Nanos) -> Option<ProcId> {
        (0..self.procs()).find(|&proc| {
            let has_work = self.queued(proc) > 0 || self.procs[proc].host.next_timer() <= now;
            has_work && self.procs[proc].holder.load(Relaxed) == 0
        })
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
            *run = Run { machine, status, since: now, signalled_at: NEVER, cpu: None };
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

    fn retake(&self, sysmon: &mut Sysmon, proc: ProcId, demand: Demand, now: Nanos) {
        let run = sysmon.runs[proc];
        let (held_for, slice) = (now - run.since, self.config.time_slice);
        if demand == Demand::None {
            return;
        }
        let clock = self.machines.cpu_time(run.machine);
        let cpu = clock.map(|clock| (run.cpu.map_or(clock, |(first, _)| first), clock));
        sysmon.runs[proc].cpu = cpu;
        // One that is computing needs no dearer question. One that has just stopped is caught next.
        let computing = run
            .cpu
            .zip(clock)
            .is_some_and(|((_, last), clock)| clock.saturating_sub(last) > ROUND / 2);
        if !computing && self.machines.is_asleep(run.machine) {
            if !run.status.in_scheduler() && self.take(sysmon, proc, Event::HandedOff, true) {
                sysmon.calm_rounds = 0;
            }
            return;
        }
        let mode = match sysmon.closing || run.status.is_guest() {
            true => Preemption::Detach,
            false => self.config.preemption,
        };
        // An M that only waits for a core is no hog, and another M would have to wait too.
        if cpu.is_some_and(|(first, latest)| latest.saturating_sub(first) < slice / 20) {
            return;
        }
        let slice = if demand == Demand::Urgent { slice / 5 } else { slice };
        if mode == Preemption::Off || held_for < slice {
            return;
        }
        let adaptive = mode == Preemption::Adaptive;
        if mode == Preemption::Detach
            || (adaptive && self.ask_for_place(&mut sysmon.allowance, now))
        {
            if self.take(sysmon, proc, Event::Preempted, false) && adaptive {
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
                return self.retry_soon(sysmon);
            }
            (run.status, run.signalled_at) = (wanted, now);
            self.machines.mark_hog(run.machine);
            !self.machines.interrupt(run.machine, 0)
        } else {
            now - run.signalled_at >= SIGNAL_LIMIT
        };
        if detach {
            let _ = self.take(sysmon, proc, Event::Preempted, false);
        }
    }

    /// Takes `proc` and passes it on. If `leash` is set, the M must find a P should it go on to
    /// compute for long.
    fn take(&self, sysmon: &mut Sysmon, proc: ProcId, why: Event, leash: bool) -> bool {
        let Run { machine, status, .. } = sysmon.runs[proc];
        let leash = self.leash(sysmon, status).filter(|_| leash);
        let loose = if leash.is_some() { status.wanting_suspend() } else { status };
        if !self.machines.tenure(machine).revise(status, loose.with_proc(None)) {
            self.retry_soon(sysmon);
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

    /// A hog that spawns or wakes in a loop is often inside the scheduler, where it is out of reach.
    fn retry_soon(&self, sysmon: &mut Sysmon) {
        sysmon.calm_rounds = sysmon.calm_rounds.min(QUICK_ROUNDS);
    }
}

//! The scheduler's decisions, and the loop in which every M carries them out.
//!
//! Start with `run.rs`, which is that loop. Each other file holds one of its steps.

mod backoff;
mod burst;
mod fairness;
mod find_runnable;
mod handoff;
mod new_machine;
mod park;
mod priority;
mod ready;
mod resize;
mod run;
mod steal;
mod wake;

pub use find_runnable::Next;
pub use new_machine::{NewMachine, ThreadCounts, most_gs_keeping_machines};
pub use park::{Arrival, WithoutProc};
pub use run::LoopState;

use crate::config::{Config, MAX_PROCS, Preemption};
use crate::primitives::Exclusive;
use crate::proc_table::ProcTable;
use crate::state::{Backlog, End, Idle, IdleLists, Local, Padded, Proc, QueueOf, Shards, Spinning};
use crate::traits::{GlobalQueue, Host, MachineHandle, Owner, RunQueue, Steal};
use crate::units::{MachineId, NEVER, Nanos, ProcId};
use burst::Burst;
use fairness::Fairness;
use priority::{PriorityQueues, Turns};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::{fmt, iter};

/// The Ps, the global queue and the idle lists of one scheduler. Go: `sched`.
///
/// A host needs only [`run`](Self::run) and the methods that take its [`Machine`](crate::Machine).
/// The steps that those are made of never block, and are public so that tests can take one at a
/// time. A step that is given a P requires that its caller holds that P and is in the scheduler.
pub struct Scheduler<H: Host> {
    host: H,
    config: Config,
    procs: ProcTable<WholeProc<H>>,
    wanted_procs: AtomicUsize,
    cpus: AtomicUsize,
    global: Shards<H>,
    backlog: Padded<Backlog<H>>,
    priorities: PriorityQueues<H>,
    spinning: Spinning<H::Word>,
    idle: Idle<H>,
}

struct WholeProc<H: Host> {
    shared: Arc<Proc<H>>,
    held: Box<H::HolderOnly<Held<H>>>,
}

fn new_proc<H: Host>(id: ProcId, processor: H::P, config: &Config) -> WholeProc<H> {
    let (owner, stealer) = <QueueOf<H>>::queue();
    let shared = Arc::new(Proc::new(processor, stealer));
    let local = Local::new(id, Arc::clone(&shared), owner, config.seed);
    let held =
        Held { local, fairness: Fairness::new(), burst: Burst::new(), turns: Turns::default() };
    WholeProc { shared, held: Box::new(H::HolderOnly::new(held)) }
}

/// The part of a P that only its holder touches.
#[repr(align(128))]
struct Held<H: Host> {
    local: Local<H>,
    fairness: Fairness,
    burst: Burst,
    turns: Turns,
}

/// How many Ps, Ms and Gs are in each state, as an estimate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Ps that no M holds or is about to hold.
    pub idle_procs: usize,
    /// Ms that are looking for work.
    pub spinning: usize,
    /// Ms that are parked with nothing to do.
    pub idle_machines: usize,
    /// Ms that are parked in the middle of a preempted G.
    pub suspended: usize,
    /// Gs in the global queue, High and Low Gs, and those that are set aside as likely hogs.
    pub global_queue: usize,
}

impl<H: Host> Scheduler<H> {
    /// Makes a scheduler with one idle P for each of `processors`, and no M yet.
    ///
    /// # Panics
    /// If there are no processors, or more than [`MAX_PROCS`].
    pub fn new(host: H, processors: Vec<H::P>, mut config: Config) -> Self {
        let count = processors.len();
        config.most_procs = config.most_procs.clamp(count.min(MAX_PROCS), MAX_PROCS);
        assert!((1..=MAX_PROCS).contains(&count), "{count} Ps is outside 1 to {MAX_PROCS}");
        let procs = ProcTable::with_capacity(config.most_procs);
        let mut processors = processors.into_iter();
        procs.grow_to(count, |id| new_proc(id, processors.next().expect("one for each"), &config));
        Self {
            host,
            config,
            procs,
            wanted_procs: AtomicUsize::new(count),
            cpus: AtomicUsize::new(config.cpus),
            global: Shards::new(count),
            backlog: Padded(Backlog::new()),
            priorities: PriorityQueues::new(),
            spinning: Spinning::new(),
            idle: Idle::new(count, config.most_procs),
        }
    }

    /// What it runs on.
    pub fn host(&self) -> &H {
        &self.host
    }

    /// The P with that number.
    pub fn processor(&self, proc: ProcId) -> &H::P {
        self.proc(proc).processor()
    }

    /// The number of Ps in service. For a moment after a cut, it is above
    /// [`wanted_procs`](Self::wanted_procs).
    #[inline]
    pub fn procs(&self) -> usize {
        self.idle.procs_in_service()
    }

    /// How many Gs wait on `proc`, `runnext` included, as an estimate.
    pub fn queued(&self, proc: ProcId) -> usize {
        self.proc(proc).queued()
    }

    /// About how many Gs wait in the global queue.
    pub fn queued_globally(&self) -> usize {
        self.global.len()
    }

    /// How many Ps wait for an M that does not exist yet.
    pub fn unserved(&self) -> usize {
        self.with_idle(|lists| lists.unserved())
    }

    /// Counts the Ps, Ms and Gs.
    pub fn counts(&self) -> Counts {
        Counts {
            idle_procs: self.idle_procs(),
            spinning: self.spinning(),
            idle_machines: self.with_idle(|lists| lists.idle_machines()),
            suspended: self.idle.suspended(),
            global_queue: self.queued_globally() + self.backlog.len() + self.priorities.len(),
        }
    }

    /// Numbers a new M.
    pub fn add_machine(&self) -> MachineId {
        self.idle.add_machine()
    }

    /// Frees the number of an M that holds no P and waits for none.
    pub fn remove_machine(&self, machine: MachineId) {
        self.with_idle(|lists| lists.remove_machine(machine));
    }

    /// Tells every parked M, and every M that would park from now on, to go without a P.
    pub fn stop(&self) {
        self.with_idle(|lists| lists.stop(|machine| self.host.machine(machine).unpark()));
    }

    /// Takes some G out of any queue, to empty them after [`stop`](Self::stop).
    pub fn drain_one(&self) -> Option<H::G> {
        let mut batch = Vec::new();
        self.global.pop_batch(&mut 0, |_| 1, &mut batch);
        if batch.is_empty() {
            self.priorities.drain_one(&mut batch);
        }
        let queued = batch.pop().or_else(|| self.all_procs().find_map(|it| self.drain_proc(it)));
        queued.or_else(|| self.backlog.take(0, End::Front))
    }

    fn drain_proc(&self, proc: &Proc<H>) -> Option<H::G> {
        while !proc.queue_is_empty() {
            let (mut stolen, _) = <QueueOf<H>>::queue();
            if let Steal::Taken { item, .. } = proc.steal_half(&mut stolen) {
                self.global.of(0).push_all(&mut iter::from_fn(|| stolen.pop_oldest()).collect());
                return Some(item);
            }
        }
        proc.take_runnext()
    }

    /// Lends the queue of a P that the caller holds.
    #[inline(always)]
    fn with_local<R>(&self, proc: ProcId, f: impl FnOnce(&mut Local<H>) -> R) -> R {
        self.held(proc).with(
            #[inline(always)]
            move |held| f(&mut held.local),
        )
    }

    pub(crate) fn with_idle<R>(&self, f: impl FnOnce(&mut IdleLists) -> R) -> R {
        self.idle.with(&self.host, f)
    }

    pub(crate) fn config(&self) -> &Config {
        &self.config
    }

    pub(crate) fn proc(&self, proc: ProcId) -> &Proc<H> {
        &self.procs[proc].shared
    }

    #[inline]
    fn held(&self, proc: ProcId) -> &H::HolderOnly<Held<H>> {
        &self.procs[proc].held
    }

    /// Every P that has been made, in service or not.
    pub(crate) fn all_procs(&self) -> impl Iterator<Item = &Proc<H>> {
        self.procs.iter().map(|proc| &*proc.shared)
    }

    #[inline]
    pub(crate) fn busy_procs(&self) -> usize {
        self.procs().saturating_sub(self.idle_procs())
    }

    /// How many Ps no M holds or is about to hold, as an estimate.
    #[inline]
    pub fn idle_procs(&self) -> usize {
        self.idle.procs()
    }

    #[inline]
    pub(crate) fn spinning(&self) -> usize {
        self.spinning.count()
    }

    pub(crate) fn has_suspended(&self) -> bool {
        self.idle.suspended() != 0
    }

    /// Whether a suspended G waits for a P. Under `Adaptive` they wait for sysmon instead.
    fn suspended_need_procs(&self) -> bool {
        self.config.preemption != Preemption::Adaptive && self.has_suspended()
    }

    /// Whether work waits that belongs to no P.
    pub(crate) fn has_shared_work(&self) -> bool {
        !self.global.is_empty()
            || self.suspended_need_procs()
            || self.has_open_backlog()
            || self.priorities.len() != 0
    }

    /// Whether a poll could find anything that the blocked poller will not.
    pub(crate) fn should_poll(&self) -> bool {
        self.host.has_sockets() && self.idle.poll_until().is_none()
    }

    /// The deadline of the earliest timer, which may be [`NEVER`], and whose it is.
    fn earliest_timer(&self) -> (Nanos, ProcId) {
        self.all_procs().map(Proc::next_timer).zip(0..).min().unwrap_or((NEVER, 0))
    }
}

impl<H: Host> fmt::Debug for Scheduler<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scheduler")
            .field("queue", &<QueueOf<H>>::NAME)
            .field("procs", &self.procs())
            .finish_non_exhaustive()
    }
}

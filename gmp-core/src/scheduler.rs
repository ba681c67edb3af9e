//! The state that all Ms share.

use crate::roster::Roster;
use crate::victims::Victims;
use crate::{
    AtomicWord, Config, Discipline, GlobalQueue, Local, Lock, MAX_PROCS, Machine, NEVER, Nanos,
    NextSlot, Preemption, ProcId, Processor, RunQueue, Stealer,
};
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

pub(crate) type QueueOf<M> = <<M as Machine>::P as Processor<<M as Machine>::G>>::Queue;
pub(crate) type OwnerOf<M> = <QueueOf<M> as RunQueue<<M as Machine>::G>>::Owner;
type StealerOf<M> = <QueueOf<M> as RunQueue<<M as Machine>::G>>::Stealer;
type SlotOf<M> = <<M as Machine>::P as Processor<<M as Machine>::G>>::Slot;

/// The policy and its shared state. Go: `sched`.
pub struct Scheduler<M: Machine> {
    pub(crate) machines: M,
    pub(crate) config: Config,
    pub(crate) procs: Box<[Arc<Proc<M>>]>,
    pub(crate) victims: Victims,
    pub(crate) global: Padded<M::Global>,
    pub(crate) signals: Padded<Signals<M::Word>>,
    pub(crate) roster: Padded<M::Lock<Roster>>,
}

/// The part of a P that other threads see. Words are grouped by who writes them.
pub(crate) struct Proc<M: Machine> {
    pub host: Padded<M::P>,
    pub stealer: StealerOf<M>,
    pub next: Padded<Runnext<M>>,
    pub sighting: Padded<Sighting<M::Word>>,
    /// The number of the M that has this P plus one, or zero while it is idle or on its way.
    pub holder: M::Word,
}

pub(crate) struct Runnext<M: Machine> {
    pub slot: SlotOf<M>,
    /// How many times the slot has been filled, so that an onlooker can tell one G from the next.
    pub fills: M::Word,
    /// Not zero when sysmon asks for the timed chores. It shares the line that each pick reads.
    pub nudge: M::Word,
}

/// The last value of [`Runnext::fills`] that an onlooker saw, and when it first saw it.
pub(crate) struct Sighting<W> {
    pub fills: W,
    pub since: W,
}

/// The words of the spinning protocol, which `wake.rs` describes.
pub(crate) struct Signals<W> {
    /// Ms that are looking for work, or have been woken to look. It changes with every steal, so
    /// it is kept from the line that every spawn and wake reads.
    pub spinning: Padded<W>,
    /// The length of the roster's list of idle Ps.
    pub idle_procs: W,
    /// The length of the roster's list of suspended Ms.
    pub suspended: W,
    /// One while a parked M looks at the `runnext` slots at intervals.
    pub watched: W,
    /// When the poller will wake by itself, or zero if there is no poller.
    pub poll_until: W,
}

/// Keeps a value on cache lines of its own. Intel and Apple cores fetch 128 bytes at a time.
#[repr(align(128))]
pub(crate) struct Padded<T>(T);

impl<T> Deref for Padded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// How many Ps, Ms and Gs are in each state, as an estimate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Census {
    /// Ps that no M holds or is about to hold.
    pub idle_procs: usize,
    /// Ms that are looking for work.
    pub spinning: usize,
    /// Ms that are parked with nothing to do.
    pub idle_machines: usize,
    /// Ms that are parked in the middle of a preempted G.
    pub suspended: usize,
    /// Gs in the global queue.
    pub global_queue: usize,
}

impl<M: Machine> Scheduler<M> {
    pub(crate) const DISCIPLINE: Discipline = <QueueOf<M>>::DISCIPLINE;

    /// Makes a scheduler with one idle P for each of `processors`, and no M yet.
    ///
    /// It also returns each P's [`Local`] part. The host must let only the P's holder use it.
    ///
    /// # Panics
    /// If there are no processors, or more than [`MAX_PROCS`].
    pub fn new(machines: M, processors: Vec<M::P>, config: Config) -> (Self, Vec<Local<M>>) {
        let count = processors.len();
        assert!((1..=MAX_PROCS).contains(&count), "{count} Ps is outside 1 to {MAX_PROCS}");
        let zero = || M::Word::new(0);
        let mut locals = Vec::with_capacity(count);
        let procs = processors.into_iter().enumerate().map(|(id, host)| {
            let (owner, stealer) = <QueueOf<M>>::queue();
            let proc = Arc::new(Proc {
                host: Padded(host),
                stealer,
                next: Padded(Runnext { slot: Default::default(), fills: zero(), nudge: zero() }),
                sighting: Padded(Sighting { fills: zero(), since: zero() }),
                holder: zero(),
            });
            locals.push(Local::new(id, Arc::clone(&proc), owner, config.seed));
            proc
        });
        let scheduler = Self {
            machines,
            config,
            procs: procs.collect(),
            victims: Victims::new(count),
            global: Padded(M::Global::default()),
            signals: Padded(Signals {
                spinning: Padded(zero()),
                idle_procs: M::Word::new(count as u64),
                suspended: zero(),
                watched: zero(),
                poll_until: zero(),
            }),
            roster: Padded(M::Lock::new(Roster::new(count))),
        };
        (scheduler, locals)
    }

    /// The host's Ms.
    pub fn machines(&self) -> &M {
        &self.machines
    }

    /// The host's part of `proc`.
    pub fn processor(&self, proc: ProcId) -> &M::P {
        &self.procs[proc].host
    }

    /// The number of Ps.
    pub fn procs(&self) -> usize {
        self.procs.len()
    }

    /// How many Gs wait on `proc`, `runnext` included, as an estimate.
    pub fn queued(&self, proc: ProcId) -> usize {
        let proc = &self.procs[proc];
        // Acquire: keeps the reads below after this one.
        let fills = proc.next.fills.load(Acquire);
        // The slot comes first: a G that it displaces is on its way to the queue.
        match usize::from(proc.next.slot.is_occupied()) + proc.stealer.len() {
            // The holder may have filled the slot and emptied the queue between the two reads.
            0 => usize::from(proc.next.fills.load(Relaxed) != fills),
            count => count,
        }
    }

    /// About how many Gs wait in the global queue.
    pub fn queued_globally(&self) -> usize {
        self.global.len()
    }

    /// Counts the Ps, Ms and Gs.
    pub fn census(&self) -> Census {
        Census {
            idle_procs: self.idle_procs(),
            spinning: self.spinning(),
            idle_machines: self.roster.with(|roster| roster.idle_machines()),
            suspended: self.signals.suspended.load(Relaxed) as usize,
            global_queue: self.queued_globally(),
        }
    }

    /// Takes some G out of any queue, to empty them after [`stop`](Self::stop).
    pub fn drain_one(&self) -> Option<M::G> {
        let mut batch = Vec::new();
        self.global.pop_batch(|_| 1, &mut batch);
        batch.pop().or_else(|| self.procs.iter().find_map(|proc| self.drain_proc(proc)))
    }

    fn drain_proc(&self, proc: &Proc<M>) -> Option<M::G> {
        use crate::{Owner, Steal};
        while !proc.stealer.is_empty() {
            let (mut loot, _) = <QueueOf<M>>::queue();
            if let Steal::Taken { item, .. } = proc.stealer.steal_half(&mut loot) {
                self.global.push_all(&mut std::iter::from_fn(|| loot.pop_oldest()).collect());
                return Some(item);
            }
        }
        proc.next.slot.take()
    }

    #[inline]
    pub(crate) fn idle_procs(&self) -> usize {
        self.signals.idle_procs.load(Relaxed) as usize
    }

    #[inline]
    pub(crate) fn spinning(&self) -> usize {
        self.signals.spinning.load(Relaxed) as usize
    }

    pub(crate) fn has_suspended(&self) -> bool {
        self.signals.suspended.load(Relaxed) != 0
    }

    /// Whether a suspended G waits for a P. Under `Adaptive` they wait for sysmon instead.
    pub(crate) fn suspended_need_procs(&self) -> bool {
        self.config.preemption != Preemption::Adaptive && self.has_suspended()
    }

    pub(crate) fn has_poller(&self) -> bool {
        self.signals.poll_until.load(Relaxed) != 0
    }

    /// Whether work waits that belongs to no P.
    pub(crate) fn has_shared_work(&self) -> bool {
        !self.global.is_empty() || self.suspended_need_procs()
    }

    pub(crate) fn earliest_timer(&self) -> Nanos {
        self.procs.iter().map(|proc| proc.host.next_timer()).min().unwrap_or(NEVER)
    }

    /// Whether a timer of `proc` is due. It reads the clock only if there are timers.
    pub(crate) fn timer_is_due(&self, proc: ProcId) -> bool {
        let deadline = self.procs[proc].host.next_timer();
        deadline != NEVER && deadline <= self.machines.now()
    }
}

impl<M: Machine> fmt::Debug for Scheduler<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scheduler")
            .field("queue", &<QueueOf<M>>::NAME)
            .field("procs", &self.procs())
            .finish_non_exhaustive()
    }
}

//! One running runtime.

use super::erased::AnyScheduler;
use super::flags::Flags;
use super::idle_hint::IdleHint;
use super::outside::Outside;
use super::resize::Resizer;
use super::threads::{ClosureLimit, Threads};
use super::wait_clock::WaitClock;
use super::{Deterministic, Settings, Worker, after_stop};
use crate::context::{NoPreemptGuard, ThreadContext};
use crate::driver::{Alert, Drivers, Netpoll};
use crate::events::{Events, ProcStats, RecordKind};
use crate::g::{GPool, IdSource, JoinError, Runnable, Schedule, Site};
use crate::stack::StackPool;
use gmp_core::{Cause, Counts, MAX_PROCS, Nanos, ProcId};
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{Arc, Weak};

/// What a runtime's threads share. A `Handle` is a reference to one. Each part keeps its own state
/// private.
pub(crate) struct Shared {
    pub(super) scheduler: Box<dyn AnyScheduler>,
    pub settings: Settings,
    pub flags: Flags,
    pub gs: GPool,
    pub outside: Outside,
    pub stacks: StackPool,
    pub drivers: Arc<Drivers>,
    pub events: Events,
    pub threads: Arc<Threads>,
    pub closures: ClosureLimit,
    pub idle_hint: IdleHint,
    pub wait_clock: WaitClock,
    pub(super) resizer: Resizer,
}

// No panic leaves a part half changed: one inside the scheduler aborts.
impl UnwindSafe for Shared {}
impl RefUnwindSafe for Shared {}

impl Shared {
    /// It has no threads yet.
    pub(super) fn new(procs: usize, mut settings: Settings) -> Arc<Self> {
        Arc::new_cyclic(|this: &Weak<Self>| {
            let deterministic = settings.seed.map(|it| Deterministic::new(it, this, &mut settings));
            let ids = settings.seed.map_or_else(IdSource::default, |_| IdSource::deterministic());
            let (clock, alert): (_, Weak<dyn Alert>) = (settings.clock.clone(), this.clone());
            let io = settings.driver.clone().unwrap_or_else(|| Arc::new(Netpoll::default()));
            let most_procs = if deterministic.is_some() { procs } else { MAX_PROCS };
            settings.config.most_procs = most_procs;
            let drivers = Arc::new(Drivers::new(most_procs, clock, io, alert));
            drivers.grow_to(procs);
            let (threads, events) = (Arc::default(), Events::new(procs, most_procs));
            Self {
                scheduler: match deterministic {
                    Some(scheduler) => Box::new(scheduler),
                    None => (settings.new_scheduler)(&settings, &threads, &drivers, &events),
                },
                flags: Flags::default(),
                gs: GPool::new(this.clone(), ids),
                outside: Outside::default(),
                stacks: StackPool::new(settings.stack_size),
                closures: ClosureLimit::new(Arc::clone(&threads), settings.max_threads, procs),
                idle_hint: IdleHint::default(),
                wait_clock: WaitClock::new(drivers.clock.now()),
                resizer: Resizer::new(settings.cpu_limits.take()),
                settings,
                drivers,
                events,
                threads,
            }
        })
    }

    #[inline]
    pub fn deterministic(&self) -> Option<&Deterministic> {
        self.settings.seed.as_ref().and_then(|_| self.scheduler.deterministic())
    }

    pub fn procs(&self) -> usize {
        self.scheduler.wanted_procs()
    }

    /// How many Ps it has ever had at once.
    pub fn made_procs(&self) -> usize {
        self.scheduler.made_procs()
    }

    pub fn queue_name(&self) -> &'static str {
        self.scheduler.queue_name()
    }

    pub fn counts(&self) -> Counts {
        self.scheduler.counts()
    }

    pub fn proc_stats(&self, proc: ProcId) -> ProcStats {
        // A backend may take a lock here that sysmon needs.
        let _no_preempt = NoPreemptGuard::new();
        self.scheduler.proc_stats(proc)
    }

    /// Queues a G from any thread, without using that thread's P.
    #[inline(never)]
    pub fn ready_global(&self, mut g: Runnable) {
        if self.flags.is_stopped() {
            return after_stop::cancel(g);
        }
        if self.flags.is_sampling() {
            ThreadContext::with(|context| self.events.latencies.on_ready(context, &mut g));
        }
        if self.flags.wants_events() && g.pinned_to().is_none() {
            self.events.record_outside(RecordKind::Wake(g.id()));
        }
        let no_preempt = NoPreemptGuard::new();
        self.scheduler.ready_global(g);
        drop(no_preempt);
        // The scheduler has fenced since it queued the G, as `drain` would.
        if self.flags.is_stopped() {
            after_stop::drain(self);
        }
    }
}

impl Schedule for Shared {
    fn pool(&self) -> &GPool {
        &self.gs
    }

    fn schedule(&self, g: Runnable, cause: Cause, context: &ThreadContext) {
        Worker::with_that_of(context, |worker| match worker {
            Some(worker) if worker.works_for(self) => match cause {
                Cause::Join => self.scheduler.ready_joiner(worker, g),
                _ => self.scheduler.ready_woken(worker, g),
            },
            _ => self.ready_global(g),
        });
    }

    fn request_trim(&self) {
        self.threads.wake_spawner();
    }

    fn note_unjoined_panic(&self, error: &JoinError, site: Site) {
        self.settings.on_unjoined_panic.iter().for_each(|hook| hook(error, site));
    }
}

impl Alert for Shared {
    fn alert(&self, deadline: Nanos) {
        let _no_preempt = NoPreemptGuard::new();
        self.scheduler.alert_poller(deadline);
    }
}

impl fmt::Debug for Shared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle")
            .field("procs", &self.procs())
            .field("queue", &self.queue_name())
            .finish_non_exhaustive()
    }
}

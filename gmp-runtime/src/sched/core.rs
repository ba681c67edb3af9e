//! The scheduler for one backend, and the ways into its queues.

use super::engine::{Engine, Shared};
use super::host::{Counters, Host, Proc};
use super::worker::Delivery;
use super::{Settings, Worker};
use crate::driver::Alert;
use crate::driver::trace::Chore;
use crate::g::unwind::{AbortOnUnwind, abort_on_panic};
use crate::g::{Home, Runnable, Schedule, StayPut, ThreadState};
use crate::lock::Shield;
use gmp_core::{Census, Claim, Local, MachineId, Nanos, ProcId, RunQueue, Scheduler, Status};
use std::cell::{Cell, UnsafeCell};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::fence;
use std::sync::{Arc, Weak};
use std::{iter, ptr};

pub(super) struct Core<Q: RunQueue<Runnable>> {
    pub scheduler: Scheduler<Host<Q>>,
    locals: Box<[LocalCell<Q>]>,
}

/// The part of a P that only its holder touches.
pub(super) struct LocalCell<Q: RunQueue<Runnable>>(UnsafeCell<Local<Host<Q>>>);

// SAFETY: a `Local` is `Send`, and only its P's holder touches it. A P changes hands under the
// roster's lock, or through the tenure word's release and acquire.
unsafe impl<Q: RunQueue<Runnable>> Sync for LocalCell<Q> {}

impl<Q: RunQueue<Runnable>> LocalCell<Q> {
    /// # Safety
    /// The caller holds this P and is in the scheduler, so it has no other such loan. It stops using
    /// the result before it leaves the scheduler or gives the P up.
    #[inline(always)]
    #[allow(clippy::mut_from_ref, reason = "holding the P is what makes it exclusive")]
    pub unsafe fn get(&self) -> &mut Local<Host<Q>> {
        // SAFETY: as the caller promises.
        unsafe { &mut *self.0.get() }
    }
}

/// What made a G runnable.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    Spawn,
    Wake,
    /// The end of a G that it joins.
    Join,
}

impl<Q: RunQueue<Runnable>> Core<Q> {
    pub fn new(procs: usize, settings: Settings) -> Arc<Self> {
        Arc::new_cyclic(|this: &Weak<Self>| {
            let config = settings.policy;
            let shared = Shared::new(Home::new(this.clone()), this.clone(), settings, procs);
            let procs = (0..procs).map(|id| Proc::new(&shared, id)).collect();
            let (scheduler, locals) = Scheduler::new(Host::new(shared), procs, config);
            let locals = locals.into_iter().map(|local| LocalCell(UnsafeCell::new(local)));
            Self { scheduler, locals: locals.collect() }
        })
    }

    /// The private part of `proc`.
    #[inline]
    pub fn local(&self, proc: ProcId) -> &LocalCell<Q> {
        &self.locals[proc]
    }

    /// Queues `g` on the P of `worker`, which works for this runtime, or else globally.
    #[inline(always)]
    fn enqueue(&self, worker: &Worker<'_>, g: Runnable, cause: Cause) {
        let tenure = &worker.machine.tenure;
        // Only a backend or an allocator that spawns or wakes can get here from the scheduler.
        if tenure.observe().in_scheduler() {
            return self.enqueue_global(g);
        }
        let status = tenure.enter();
        match status.proc() {
            Some(proc) if !self.shared().is_unusual() && worker.delivery.get() == Delivery::No => {
                let unwinding = AbortOnUnwind;
                // SAFETY: we have just entered the scheduler, and found that we hold `proc`.
                self.ready(unsafe { self.local(proc).get() }, g, cause);
                unwinding.disarm();
                tenure.leave(status);
            }
            _ => self.enqueue_in_full(worker, g, cause, status),
        }
    }

    /// The rest of `enqueue`, in every case. The caller entered the scheduler at `status`.
    #[inline(never)]
    fn enqueue_in_full(&self, worker: &Worker<'_>, g: Runnable, cause: Cause, mut status: Status) {
        let (tenure, g) = (&worker.machine.tenure, worker.sample(g));
        if status.proc().is_none() && cause == Cause::Spawn && worker.is_eager_guest(status) {
            status = status.next_run().with_proc(self.scheduler.try_acquire(worker.id));
            self.trace_chore(status.proc(), Chore::Guest);
        }
        let Some(proc) = status.proc() else {
            tenure.leave(status);
            return self.enqueue_global(g);
        };
        if self.shared().is_unusual() {
            self.trace_wake(Some(proc), g.id());
        }
        // SAFETY: we are in the scheduler, and `status` says that we hold `proc`.
        let local = unsafe { self.local(proc).get() };
        abort_on_panic(|| match worker.delivery.get() {
            Delivery::No => self.ready(local, g, cause),
            delivery => {
                worker.delivery.set(Delivery::Later);
                self.scheduler.ready_event(local, g, delivery == Delivery::First);
            }
        });
        tenure.leave(status);
    }

    #[inline(always)]
    fn ready(&self, local: &mut Local<Host<Q>>, g: Runnable, cause: Cause) {
        match cause {
            Cause::Spawn | Cause::Wake => self.scheduler.ready(local, g),
            Cause::Join => self.scheduler.ready_joiner(local, g),
        }
    }

    /// Queues `g` from any thread.
    #[inline(always)]
    fn enqueue_from(&self, thread: &ThreadState, g: Runnable, cause: Cause) {
        Worker::with_that_of(
            thread,
            #[inline(always)]
            |worker| match worker {
                Some(worker) if ptr::eq(worker.shared, self.shared()) => {
                    self.enqueue(worker, g, cause)
                }
                _ => self.enqueue_from_outside(g),
            },
        );
    }
}

impl<Q: RunQueue<Runnable>> Schedule for Core<Q> {
    fn home(&self) -> &Home {
        &self.shared().home
    }

    fn schedule(&self, g: Runnable, thread: &ThreadState) {
        self.enqueue_from(thread, g, Cause::Wake);
    }

    fn schedule_joiner(&self, g: Runnable, thread: &ThreadState) {
        self.enqueue_from(thread, g, Cause::Join);
    }

    fn request_trim(&self) {
        self.shared().threads.keeper.unpark();
    }
}

impl<Q: RunQueue<Runnable>> Alert for Core<Q> {
    fn alert(&self, deadline: Nanos) {
        self.alert_poller(deadline);
    }
}

impl<Q: RunQueue<Runnable>> Engine for Core<Q> {
    #[inline]
    fn shared(&self) -> &Shared {
        &self.scheduler.machines().shared
    }

    fn queue_name(&self) -> &'static str {
        Q::NAME
    }

    fn census(&self) -> Census {
        self.scheduler.census()
    }

    fn proc_counters(&self, proc: ProcId) -> (usize, &Counters) {
        // A user's backend may take a lock here that sysmon needs, or may even wait.
        let (_stay, _shield) = (StayPut::new(), Shield::new());
        (self.scheduler.queued(proc), &self.scheduler.processor(proc).counters)
    }

    fn enqueue_spawned(&self, worker: &Worker<'_>, g: Runnable) {
        debug_assert!(ptr::eq(worker.shared, self.shared()));
        self.enqueue(worker, g, Cause::Spawn);
    }

    #[inline(never)]
    fn enqueue_from_outside(&self, g: Runnable) {
        self.enqueue_global(self.shared().sample_from_outside(g));
    }

    #[inline(never)]
    fn enqueue_global(&self, g: Runnable) {
        if self.shared().is_stopped() {
            return super::shutdown::cancel(g);
        }
        if self.shared().is_unusual() {
            self.trace_wake(None, g.id());
        }
        let shield = Shield::new();
        self.scheduler.ready_global(g);
        drop(shield);
        // `ready_global` fences after it queues, as `drain_if_stopped` would.
        if self.shared().is_stopped() {
            self.drain_if_stopped();
        }
    }

    fn alert_poller(&self, deadline: Nanos) {
        let _shield = Shield::new();
        self.scheduler.alert_poller(deadline);
    }

    fn add_machine(&self) -> MachineId {
        self.scheduler.add_machine()
    }

    fn remove_machine(&self, machine: MachineId) {
        self.scheduler.remove_machine(machine);
    }

    fn handoff(&self, proc: ProcId) {
        abort_on_panic(|| self.scheduler.handoff(proc));
    }

    fn reacquire(&self, machine: MachineId, old: Option<ProcId>) -> Claim {
        abort_on_panic(|| self.scheduler.reacquire(machine, old))
    }

    fn suspend(&self, machine: MachineId, held: Option<ProcId>) -> Claim {
        self.scheduler.suspend(machine, held)
    }

    fn claim(&self, machine: MachineId, give_up: bool) -> Claim {
        let scheduler = &self.scheduler;
        abort_on_panic(
            || if give_up { scheduler.withdraw(machine) } else { scheduler.claim(machine) },
        )
    }

    fn stop(&self) {
        let shared = self.shared();
        shared.flags.stopped.store(true, Relaxed);
        self.scheduler.stop();
        shared.threads.sysmon.unpark();
        shared.threads.keeper.unpark();
        shared.threads.dismiss_onlookers();
    }

    #[inline(never)]
    fn drain_if_stopped(&self) {
        thread_local! {
            /// The runtime that this thread is draining. A destructor that waits must not recurse.
            static DRAINING: Cell<*const ()> = const { Cell::new(ptr::null()) };
        }
        // Either this sees the flag, or the drain that follows `stop` sees what the caller queued.
        fence(SeqCst);
        let this = ptr::from_ref(self).cast();
        if self.shared().is_stopped() && DRAINING.get() != this {
            let (_stay, outer) = (StayPut::new(), DRAINING.replace(this));
            iter::from_fn(|| abort_on_panic(|| self.scheduler.drain_one())).for_each(drop);
            DRAINING.set(outer);
        }
    }
}

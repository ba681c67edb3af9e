//! The scheduler for one backend, and the ways into its queues.

use super::engine::{Engine, Shared};
use super::host::{Counters, Host, Proc};
use super::worker::Delivery;
use super::{Settings, Worker};
use crate::driver::Alert;
use crate::driver::trace::Chore;
use crate::g::unwind::abort_on_panic;
use crate::g::{Home, Runnable, Schedule};
use crate::lock::Shield;
use gmp_core::{Census, Claim, Local, MachineId, Nanos, ProcId, RunQueue, Scheduler};
use std::cell::{Cell, UnsafeCell};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::fence;
use std::sync::{Arc, Weak};
use std::{iter, ptr};

pub(super) struct Core<Q: RunQueue<Runnable>> {
    pub scheduler: Scheduler<Host<Q>>,
    locals: Locals<Q>,
}

struct Locals<Q: RunQueue<Runnable>>(Box<[UnsafeCell<Local<Host<Q>>>]>);

// SAFETY: a `Local` is `Send`, and only its P's holder touches it. A P changes hands under the
// roster's lock, or through the tenure word's release and acquire.
unsafe impl<Q: RunQueue<Runnable>> Sync for Locals<Q> {}

impl<Q: RunQueue<Runnable>> Core<Q> {
    pub fn new(procs: usize, settings: Settings) -> Arc<Self> {
        Arc::new_cyclic(|this: &Weak<Self>| {
            let config = settings.policy;
            let shared = Shared::new(Home::new(this.clone()), this.clone(), settings, procs);
            let procs = (0..procs).map(|id| Proc::new(&shared, id)).collect();
            let (scheduler, locals) = Scheduler::new(Host::new(shared), procs, config);
            Self { scheduler, locals: Locals(locals.into_iter().map(UnsafeCell::new).collect()) }
        })
    }

    /// Lends the private part of `proc`.
    ///
    /// # Safety
    /// The caller holds `proc` and is in the scheduler, so it has no other such loan.
    #[inline]
    pub unsafe fn with_local<R>(
        &self,
        proc: ProcId,
        f: impl FnOnce(&mut Local<Host<Q>>) -> R,
    ) -> R {
        // SAFETY: as the caller promises.
        f(unsafe { &mut *self.locals.0[proc].get() })
    }

    /// Queues `g` on the P of `worker`, which works for this runtime, or else globally.
    #[inline]
    fn enqueue(&self, worker: &Worker<'_>, g: Runnable, may_take_proc: bool) {
        let unusual = self.shared().is_unusual();
        let g = if unusual { worker.sample(g) } else { g };
        let tenure = &worker.machine.tenure;
        // Only a backend or an allocator that spawns or wakes can get here from the scheduler.
        if tenure.observe().in_scheduler() {
            return self.enqueue_global(g);
        }
        let mut status = tenure.enter();
        if status.proc().is_none() && may_take_proc && worker.is_eager_guest(status) {
            status = status.next_run().with_proc(self.scheduler.try_acquire(worker.id));
            self.trace_chore(status.proc(), Chore::Guest);
        }
        let Some(proc) = status.proc() else {
            tenure.leave(status);
            return self.enqueue_global(g);
        };
        if unusual {
            self.trace_wake(Some(proc), g.id());
        }
        let ready = |local: &mut _| match worker.delivery.get() {
            Delivery::No => self.scheduler.ready(local, g),
            delivery => {
                worker.delivery.set(Delivery::Later);
                self.scheduler.ready_event(local, g, delivery == Delivery::First);
            }
        };
        // SAFETY: we have just entered the scheduler, and found that we hold `proc`.
        abort_on_panic(|| unsafe { self.with_local(proc, ready) });
        tenure.leave(status);
    }
}

impl<Q: RunQueue<Runnable>> Schedule for Core<Q> {
    fn home(&self) -> &Home {
        &self.shared().home
    }

    fn schedule(&self, g: Runnable) {
        Worker::with_current(|worker| match worker {
            Some(worker) if ptr::eq(worker.shared, self.shared()) => self.enqueue(worker, g, false),
            _ => self.enqueue_global(self.shared().sample_from_outside(g)),
        });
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
        // A user's backend may take a lock here that sysmon and the signal handler need.
        let _shield = Shield::new();
        (self.scheduler.queued(proc), &self.scheduler.processor(proc).counters)
    }

    fn enqueue_spawned(&self, worker: &Worker<'_>, g: Runnable) {
        debug_assert!(ptr::eq(worker.shared, self.shared()));
        self.enqueue(worker, g, true);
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
            let outer = DRAINING.replace(this);
            iter::from_fn(|| abort_on_panic(|| self.scheduler.drain_one())).for_each(drop);
            DRAINING.set(outer);
        }
    }
}

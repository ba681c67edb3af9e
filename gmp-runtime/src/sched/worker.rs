//! A thread's own view of the runtime that it works for.
//!
//! The thread is one of the runtime's Ms, or a *guest*: a caller of `block_on`. A guest runs no G
//! but its own future, and borrows an idle P while it spawns.

use super::Handle;
use super::engine::{Engine, Shared};
use super::latency::Sampler;
use super::machine::Machine;
use crate::g::{self, CellCache, JoinHandle, Kind, Runnable, Site, Stack, ThreadState};
use crate::sys::OsThread;
use gmp_core::{MachineId, Nanos, ProcId, Status};
use std::cell::{Cell, RefCell};
use std::ptr;

pub(crate) struct Worker<'a> {
    pub handle: &'a Handle,
    pub shared: &'a Shared,
    pub(super) engine: &'a dyn Engine,
    pub(super) id: MachineId,
    pub(super) machine: &'a Machine,
    pub(super) cache: CellCache,
    pub(super) sampler: Sampler,
    pub(super) delivery: Cell<Delivery>,
    /// Cleared inside `without_proc`.
    wants_proc: Cell<bool>,
    pub(super) stacks: RefCell<Vec<Stack>>,
    /// A stackful G may have cached the address of one of this thread's thread-locals.
    pub(super) ran_stackful: Cell<bool>,
    /// When a `wait` that runs out of budget next yields.
    pub(super) next_yield: Cell<Nanos>,
}

/// Whether the wakes on this thread come from a batch of timer or network events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Delivery {
    No,
    First,
    Later,
}

impl Worker<'_> {
    /// Runs `f`, in user code and with no P, with this thread working for `handle`'s runtime.
    pub(super) fn enlist<R>(handle: &Handle, guest: bool, f: impl FnOnce(&Worker<'_>) -> R) -> R {
        let engine = handle.engine();
        let (shared, id) = (engine.shared(), engine.add_machine());
        let worker = Worker {
            handle,
            shared,
            engine,
            id,
            machine: shared.machines.get_or_create(id),
            cache: CellCache::new(handle.as_schedule()),
            sampler: Sampler::new(),
            delivery: Cell::new(Delivery::No),
            wants_proc: Cell::new(true),
            stacks: RefCell::default(),
            ran_stackful: Cell::new(false),
            next_yield: Cell::new(0),
        };
        worker.machine.attach(OsThread::current());
        worker.machine.tenure.leave(if guest { Status::GUEST } else { Status::default() });
        let address = ptr::from_ref(&worker).cast();
        let (mut f, mut result) = (Some(f), None);
        let work: &mut dyn FnMut() = &mut || result = f.take().map(|f| f(&worker));
        ThreadState::with(|thread| {
            thread.working_as(address, &worker.cache, &worker.machine.doing, || {
                match &shared.settings.around_work {
                    Some(around) => around(work),
                    None => work(),
                }
            });
        });
        result.expect("the work is done once")
    }

    /// Lends the calling thread's worker, if it has one. `f` must not move to another thread.
    #[inline]
    pub fn with_current<R>(f: impl FnOnce(Option<&Worker<'_>>) -> R) -> R {
        ThreadState::with(|thread| Self::with_that_of(thread, f))
    }

    /// The same, with the calling thread's state at hand.
    #[inline(always)]
    pub(super) fn with_that_of<R>(
        thread: &ThreadState,
        f: impl FnOnce(Option<&Worker<'_>>) -> R,
    ) -> R {
        // SAFETY: the pointer is set only while `enlist`, further up this thread's stack, has it.
        f(unsafe { thread.worker().cast::<Worker<'_>>().as_ref() })
    }

    #[inline]
    pub(super) fn spawn<F, K: Kind<F>>(&self, future: F, site: Site) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let (g, handle) = g::create::<F, K>(future, site, &self.shared.home, Some(&self.cache));
        self.engine.enqueue_spawned(self, g);
        handle
    }

    /// The P that this thread held a moment ago.
    #[inline]
    pub fn proc(&self) -> Option<ProcId> {
        self.machine.tenure.observe().proc()
    }

    /// Passes on a G that this thread has made ready, and sometimes times it.
    #[inline]
    pub(super) fn sample(&self, g: Runnable) -> Runnable {
        if self.shared.is_sampling() { self.sampler.pass(g, &self.shared.latencies) } else { g }
    }

    /// Runs `f` on a thread that holds no P. It takes none, even if `f` waits or spawns.
    pub(super) fn without_proc<R>(&self, f: impl FnOnce() -> R) -> R {
        struct Restore<'a>(&'a Cell<bool>, bool);
        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                self.0.set(self.1);
            }
        }
        let _restore = Restore(&self.wants_proc, self.wants_proc.replace(false));
        f()
    }

    #[inline]
    pub(super) fn wants_proc(&self) -> bool {
        self.wants_proc.get()
    }

    /// Whether this is an M, and not a guest.
    pub(super) fn is_machine(&self) -> bool {
        !self.machine.tenure.observe().is_guest()
    }

    /// Whether this is a guest that should take an idle P in order to spawn.
    #[inline]
    pub(super) fn is_eager_guest(&self, status: Status) -> bool {
        status.is_guest() && self.wants_proc() && !self.shared.is_closing()
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        self.release_proc();
        self.release_stacks(0);
        self.machine.detach();
        self.engine.remove_machine(self.id);
    }
}

//! A thread's own view of the runtime that it works for.
//!
//! The thread is one of the runtime's Ms, or a *guest*: a caller of `block_on`. A guest runs no G
//! but its own future, and borrows an idle P while it spawns.

use super::MachineRecord;
use crate::context::ThreadContext;
use crate::g::{CellCache, Runnable, Schedule};
use crate::sched::wait_spin::WaitSpin;
use crate::sched::{Shared, after_stop};
use crate::stack::{self, Stack};
use crate::sys::{self, OsThread};
use gmp_core::tuning::{CACHED_STACKS, SAFE_POINT_TRIES, WAIT_YIELD_INTERVAL};
use gmp_core::{MachineLocal, Nanos, ProcId, Status};
use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, ptr};

pub(crate) struct Worker<'a> {
    runtime: &'a Arc<Shared>,
    /// The same, without a step through the `Arc`.
    pub(super) shared: &'a Shared,
    pub(super) context: &'a ThreadContext,
    pub(super) record: &'a MachineRecord,
    pub(super) local: MachineLocal,
    cells: CellCache,
    /// Whether it is parked in the driver, and the Gs that the driver has woken there.
    pub(super) is_in_driver: Cell<bool>,
    pub(super) woken_in_driver: RefCell<Vec<Runnable>>,
    stacks: RefCell<Vec<Stack>>,
    ran_stackful: Cell<bool>,
    next_yield: Cell<Nanos>,
    pub(in crate::sched) wait_spin: WaitSpin,
    stack_top: usize,
    /// Signals in a row that have found the thread at no safe point. Only the handler uses this.
    put_off: Cell<u32>,
}

impl<'a> Worker<'a> {
    /// Runs `f` with this thread working for `runtime`, in user code, with `status` and no P.
    pub(in crate::sched) fn work_for<R>(
        runtime: &Arc<Shared>,
        status: Status,
        f: impl FnOnce(&Worker<'_>) -> R,
    ) -> R {
        ThreadContext::with(|context| {
            let worker = Worker::new(runtime, context, status);
            let _entered = worker.enter();
            let (mut f, mut result) = (Some(f), None);
            let work: &mut dyn FnMut() = &mut || result = f.take().map(|f| f(&worker));
            match &runtime.settings.around_work {
                Some(around) => around(work),
                None => work(),
            }
            result.expect("the work is done once")
        })
    }

    fn new(runtime: &'a Arc<Shared>, context: &'a ThreadContext, status: Status) -> Self {
        let id = runtime.scheduler.add_machine();
        let record = runtime.threads.machines.get_or_create(id);
        record.attach(OsThread::current());
        record.status.leave(status);
        record.stack.set_top(sys::stack_pointer());
        Self {
            runtime,
            shared: runtime,
            context,
            record,
            local: MachineLocal::new(id),
            cells: CellCache::new(runtime.clone()),
            is_in_driver: Cell::new(false),
            woken_in_driver: RefCell::default(),
            stacks: RefCell::default(),
            ran_stackful: Cell::new(false),
            next_yield: Cell::new(0),
            wait_spin: WaitSpin::default(),
            put_off: Cell::new(0),
            stack_top: sys::stack_pointer(),
        }
    }

    /// Makes this the thread's worker until the guard is dropped, and then restores the one before.
    fn enter(&self) -> impl Sized {
        let context = self.context;
        (context.worker.enter(self), self.cells.enter(context), self.record.activity.enter(context))
    }

    /// Lends the calling thread's worker, if it has one. `f` must not move to another thread.
    #[inline]
    pub fn with_current<R>(f: impl FnOnce(Option<&Worker<'_>>) -> R) -> R {
        ThreadContext::with(|context| Self::with_that_of(context, f))
    }

    /// The same, with the calling thread's context at hand.
    #[inline(always)]
    pub fn with_that_of<R>(context: &ThreadContext, f: impl FnOnce(Option<&Worker<'_>>) -> R) -> R {
        // SAFETY: only `work_for` enters this slot, and it is further up this thread's stack.
        f(unsafe { context.worker.get() })
    }

    /// The same, but only a worker that works for `runtime`.
    #[inline]
    pub fn with_own<R>(runtime: &Shared, f: impl FnOnce(Option<&Worker<'_>>) -> R) -> R {
        Self::with_current(|worker| f(worker.filter(|worker| worker.works_for(runtime))))
    }

    #[inline]
    pub fn works_for(&self, runtime: &Shared) -> bool {
        ptr::eq(self.shared, runtime)
    }

    pub fn runtime(&self) -> &'a Arc<Shared> {
        self.runtime
    }

    #[inline]
    pub fn shared(&self) -> &'a Shared {
        self.shared
    }

    #[inline]
    pub fn record(&self) -> &'a MachineRecord {
        self.record
    }

    pub(in crate::sched) fn context(&self) -> &'a ThreadContext {
        self.context
    }

    pub(in crate::sched) fn local(&self) -> &MachineLocal {
        &self.local
    }

    #[inline]
    pub fn cells(&self) -> &CellCache {
        &self.cells
    }

    /// The P that this thread held a moment ago.
    #[inline]
    pub fn proc(&self) -> Option<ProcId> {
        self.record.status.get().proc()
    }

    /// How deep the thread's stack is. On a stackful G's, this is `None` or more than any depth.
    pub(in crate::sched) fn stack_used(&self) -> Option<usize> {
        self.stack_top.checked_sub(sys::stack_pointer())
    }

    /// Queues a G that this thread has made.
    #[inline]
    pub fn ready_spawned(&self, g: Runnable) {
        self.record.spawned.store(self.record.spawned.load(Relaxed) + 1, Relaxed);
        self.shared.scheduler.ready_spawned(self, g);
    }

    /// Gives up the P, and returns which it was.
    pub(in crate::sched) fn release_proc(&self) -> Option<ProcId> {
        let proc = self.shared.scheduler.release_proc(self);
        // Even with no P: sysmon's last round may have taken it, with Gs that no M will come for.
        after_stop::drain(self.shared);
        proc
    }

    /// Waits for a P, `old` if possible.
    pub(in crate::sched) fn regain_proc(&self, old: Option<ProcId>) {
        self.shared.scheduler.regain_proc(self, old);
    }

    /// Whether a wait that has run out of budget should yield now, which costs two thread switches.
    pub(in crate::sched) fn take_turn_to_yield(&self) -> bool {
        let now = self.shared.drivers.clock.now();
        let is_due = now >= self.next_yield.get();
        if is_due {
            self.next_yield.set(now + WAIT_YIELD_INTERVAL);
        }
        is_due
    }

    /// Counts a signal that has found no safe point, unless there have been too many.
    pub(in crate::sched) fn may_put_off_suspension(&self) -> bool {
        self.put_off.replace(self.put_off.get() + 1) < SAFE_POINT_TRIES
    }

    pub(in crate::sched) fn forget_put_off_suspensions(&self) {
        self.put_off.set(0);
    }

    /// Call this before each run of a stackful G.
    #[inline]
    pub fn prepare_for_stackful(&self) {
        if !self.ran_stackful.replace(true) {
            stack::watch_for_overflow();
        }
    }

    /// Whether some G's stack may hold the address of one of this thread's thread-locals.
    pub(super) fn ran_stackful(&self) -> bool {
        self.ran_stackful.get()
    }

    #[inline]
    pub fn take_stack(&self) -> io::Result<Stack> {
        let cached = self.stacks.borrow_mut().pop();
        cached.map_or_else(|| self.shared.stacks.take(), Ok)
    }

    #[inline]
    pub fn put_stack(&self, stack: Stack) {
        if self.stacks.borrow().len() == CACHED_STACKS {
            self.release_stacks(CACHED_STACKS / 2);
        }
        self.stacks.borrow_mut().push(stack);
    }

    /// Gives all but `keep` of this M's free stacks to the pool, where they can be trimmed.
    pub(super) fn release_stacks(&self, keep: usize) {
        let mut stacks = self.stacks.borrow_mut();
        let count = stacks.len().saturating_sub(keep);
        if count > 0 && self.shared.stacks.put_all(stacks.drain(..count)) {
            self.shared.request_trim();
        }
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        self.release_proc();
        self.release_stacks(0);
        self.record.detach();
        self.shared.scheduler.remove_machine(self.local.id());
    }
}

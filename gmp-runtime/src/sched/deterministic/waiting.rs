//! A thread that waits in the middle of a G, or of `block_on`.

use super::state::{Asleep, Holder, State};
use super::{Deterministic, unpark};
use crate::context::{budget, seed_random};
use crate::events::RecordKind;
use crate::g::{self, BlockReason, Cancellation, Runnable};
use crate::sched::{LastThread, Shared, Worker};
use crate::util::lock::Guard;
use gmp_core::{Event, MachineId, ProcActivity};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;

/// The waker of one wait. It makes the thread ready at once, in the order of the program. A parker
/// would leave that to the kernel.
struct ThreadWait {
    runtime: Weak<Shared>,
    thread: MachineId,
    /// It was woken while the thread did not sleep. This changes only under the scheduler's lock.
    is_woken: AtomicBool,
}

impl Wake for ThreadWait {
    fn wake(self: Arc<Self>) {
        let Some(runtime) = self.runtime.upgrade() else { return };
        let scheduler = runtime.deterministic().expect("no other runtime makes such a waker");
        let mut state = scheduler.state.lock();
        if state.is_stopped {
            self.is_woken.store(true, Relaxed);
            drop(state);
            unpark(&runtime, self.thread);
        } else if state.wake(self.thread, Arc::as_ptr(&self).addr()) {
            state.has_work_from_outside |= state.holder() == Holder::Nobody;
            scheduler.alert(state);
        } else {
            self.is_woken.store(true, Relaxed);
        }
    }
}

/// In a deterministic runtime, this is a point at which other Gs may run.
#[inline]
pub(crate) fn offer_proc() {
    Worker::with_current(|worker| {
        let worker = worker?;
        worker.deterministic()?.wait(worker, LastThread::MaySleep, &mut |_| Poll::Ready(()));
        Some(())
    });
}

impl Worker<'_> {
    /// The deterministic scheduler that this thread's waits go through. That of a thread's hook goes through
    /// none, since the M has yet to join in, or has left.
    #[inline]
    pub(in crate::sched) fn deterministic(&self) -> Option<&Deterministic> {
        let is_in_hook = || {
            !self.local().wants_proc() && !self.record().is_guest() && g::running_here().is_none()
        };
        self.shared().deterministic().filter(|_| !is_in_hook())
    }
}

impl Deterministic {
    /// `sched::park_until`, for a thread of this runtime.
    #[inline(never)]
    pub(in crate::sched) fn wait<R>(
        &self,
        worker: &Worker<'_>,
        last: LastThread,
        poll: &mut dyn FnMut(&mut Context<'_>) -> Poll<R>,
    ) -> R {
        let (runtime, thread) = (self.runtime.clone(), worker.local().id());
        let wait = Arc::new(ThreadWait { runtime, thread, is_woken: AtomicBool::new(false) });
        let waker = Waker::from(Arc::clone(&wait));
        let (_budget, cx) = (budget::lend(&waker), &mut Context::from_waker(&waker));
        let may_unwind =
            cfg!(panic = "unwind") && last == LastThread::Panics && !thread::panicking();
        // Other Gs may run before any wait, even one whose future spends no budget.
        if budget::spend(cx).is_pending() {
            self.sleep(worker, &wait, may_unwind);
        }
        loop {
            g::forget_waits(&waker);
            if let Poll::Ready(output) = poll(cx) {
                return output;
            }
            self.sleep(worker, &wait, may_unwind);
        }
    }

    fn sleep(&self, worker: &Worker<'_>, wait: &Arc<ThreadWait>, may_unwind: bool) {
        let _waiting = worker.record().activity.block(BlockReason::Waiting);
        let mut state = self.state.lock();
        state.end_run(budget::left(worker.context()));
        if state.unwinds_waits && may_unwind {
            drop(state);
            Cancellation::raise();
        }
        let is_woken = wait.is_woken.swap(false, Relaxed);
        if state.is_stopped {
            // Shutdown has left this thread behind, and there is no P any more.
            drop(state);
            worker.release_proc();
            budget::refill();
            if !is_woken {
                worker.record().parker.park(None);
            }
            return;
        }
        if is_woken {
            state.ready.push_yielded(Runnable::pinned(wait.thread));
        } else {
            state.put_to_sleep(wait.thread, Asleep { wait: Arc::as_ptr(wait).addr(), may_unwind });
        }
        if self.switch(state, worker) {
            Cancellation::raise();
        }
    }

    /// Gives up the P, and sleeps until it comes back. Returns whether the thread is to unwind.
    pub(super) fn switch(&self, state: Guard<'_, State>, worker: &Worker<'_>) -> bool {
        self.leave_proc(state, worker);
        self.resume(worker)
    }

    fn resume(&self, worker: &Worker<'_>) -> bool {
        let Some(mut state) = self.await_proc(worker) else { return false };
        let (runtime, machine) = (worker.shared(), worker.local().id());
        let choices = state.begin_run(runtime.flags.is_closing());
        seed_random(worker.context(), choices.random);
        budget::set(worker.context(), choices.budget);
        self.record(runtime, Event::Ran);
        runtime.events.proc_tracks[0].record(|| match g::running_here() {
            None => RecordKind::Proc(Event::Began(ProcActivity::Guest)),
            g => RecordKind::Resume { g, machine },
        });
        state.resume(machine)
    }

    /// Other Gs would have run during the call, so they may run now.
    pub(super) fn end_blocking(&self, worker: &Worker<'_>) {
        let (mut state, thread) = (self.state.lock(), worker.local().id());
        if state.is_stopped {
            return;
        } else if state.is_held_by(thread) {
            state.ready.push_woken(Runnable::pinned(thread));
        } else {
            state.add_returned(thread);
        }
        self.switch(state, worker);
    }

    /// Runs `f`, which waits for `block_on`'s future, while this thread takes part.
    pub(in crate::sched) fn as_guest<R>(&self, worker: &Worker<'_>, f: impl FnOnce() -> R) -> R {
        let (_by_count, guest) = (budget::go_by_count(worker.context()), worker.local().id());
        let mut state = self.state.lock();
        if state.is_stopped {
            drop(state);
            return f();
        }
        state.add_guest(guest);
        match state.holder() {
            Holder::Nobody => self.pass_proc(state, worker.runtime()),
            _ => self.alert(state),
        }
        self.resume(worker);
        let result = panic::catch_unwind(AssertUnwindSafe(f));
        let mut state = self.state.lock();
        let failure = state.remove_guest(guest);
        self.leave_proc(state, worker);
        match (failure, result) {
            (Some(failure), _) => panic!("{failure}"),
            (None, Ok(output)) => output,
            (None, Err(payload)) if payload.is::<Cancellation>() => {
                panic!("the deterministic runtime was shut down while `block_on` waited")
            }
            (None, Err(payload)) => panic::resume_unwind(payload),
        }
    }
}

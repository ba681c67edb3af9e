//! Running a closure on a stack of its own, so that it can wait without holding a thread.
//!
//! The closure can come back from a switch on another thread. So no code here, or in anything that
//! can be inlined into the closure, keeps the address of a thread-local across one.

use super::Stack;
use crate::context::{NoSwitchGuard, ThreadContext};
use crate::g::{Cancellation, Site, forget_waits};
use crate::sys;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use gmp_core::tuning::STACK_RESERVE;
use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::ptr::{self, NonNull};
use std::task::{Context, Poll, Waker};
use std::thread;

type Outcome<T> = Result<T, Box<dyn Any + Send>>;

/// What each switch to a fiber passes.
struct Resume {
    /// That of this run.
    waker: NonNull<Waker>,
    must_unwind: bool,
}

/// A closure that has a stack.
pub(crate) struct Fiber<T>(Coroutine<Resume, (), Outcome<T>, Stack>, Bounds);

/// What the fault handler needs to know about the stack that is running.
#[derive(Clone, Copy, Debug)]
struct Bounds {
    low: usize,
    high: usize,
    site: Site,
}

/// The way out of the running fiber. It lives at the top of that fiber's stack.
struct Exit {
    yielder: NonNull<Yielder<Resume, ()>>,
    waker: Cell<NonNull<Waker>>,
}

impl<T: 'static> Fiber<T> {
    pub fn new(stack: Stack, site: Site, f: impl FnOnce() -> T + 'static) -> Self {
        let bounds = Bounds { low: stack.addresses().start, high: stack.addresses().end, site };
        let coroutine = Coroutine::with_stack(stack, move |yielder, Resume { waker, .. }| {
            let exit = Exit { yielder: NonNull::from(yielder), waker: Cell::new(waker) };
            ThreadContext::with(|context| context.fiber_exit.replace((&raw const exit).cast()));
            let outcome = panic::catch_unwind(AssertUnwindSafe(f));
            ThreadContext::with(|context| context.fiber_exit.replace(ptr::null()));
            outcome
        });
        Self(coroutine, bounds)
    }

    /// Runs the closure until it waits or ends.
    #[inline]
    pub fn resume(&mut self, context: &ThreadContext, waker: &Waker) -> Poll<Outcome<T>> {
        // This side of the switch is on the thread's own stack, and stays on this thread.
        let _entered = context.fiber_bounds.enter(&self.1);
        let must_unwind = context.cancels_fibers.get();
        match self.0.resume(Resume { waker: NonNull::from(waker), must_unwind }) {
            CoroutineResult::Yield(()) => Poll::Pending,
            CoroutineResult::Return(outcome) => Poll::Ready(outcome),
        }
    }

    /// The stack of a fiber that has ended.
    pub fn into_stack(self) -> Stack {
        self.0.into_stack()
    }
}

/// Whether the owner of `guard` may call [`switch_until`]. A thread counts its own panics, so a fiber
/// that is unwinding stays on it.
#[inline]
pub(crate) fn can_switch(guard: &NoSwitchGuard) -> bool {
    !guard.fiber_exit().is_null() && !thread::panicking()
}

/// Polls `future` until it is ready, switching away from the fiber in between.
#[inline]
pub(crate) fn switch_until<F: Future>(guard: &NoSwitchGuard, mut future: Pin<&mut F>) -> F::Output {
    // SAFETY: only a running fiber puts its exit in the slot, and that outlives the fiber's frames.
    let exit =
        unsafe { guard.fiber_exit().cast::<Exit>().as_ref() }.expect("only a fiber switches");
    loop {
        // SAFETY: the waker was lent for the current `resume`, which lasts until we switch.
        let waker = unsafe { exit.waker.get().as_ref() };
        if let Poll::Ready(output) = poll_apart(future.as_mut(), waker) {
            return output;
        }
        // SAFETY: the yielder is this fiber's, and lasts as long as it.
        let Resume { waker, must_unwind } = unsafe { exit.yielder.as_ref() }.suspend(());
        exit.waker.set(waker);
        if must_unwind {
            Cancellation::raise();
        }
    }
}

/// A call of its own, so that the future looks up its thread-locals afresh for each poll.
#[inline(never)]
fn poll_apart<F: Future>(future: Pin<&mut F>, waker: &Waker) -> Poll<F::Output> {
    forget_waits(waker);
    future.poll(&mut Context::from_waker(waker))
}

/// Installs the handler that reports an overflow. It must come before the first `resume`.
pub(crate) fn watch_for_overflow() {
    sys::watch_faults(|address| {
        // SAFETY: only `resume` enters the slot, and the fault has stopped it from returning.
        let stack = ThreadContext::with(|context| unsafe { context.fiber_bounds.get::<Bounds>() });
        // The rest of the stack is readable and writable, so a fault in it is in the guard.
        if let Some(Bounds { low, high, site }) =
            stack.filter(|s| (s.low..s.high).contains(&address))
        {
            let size = (high - low - STACK_RESERVE) >> 10;
            sys::warn(format_args!(
                "the stackful G spawned at {site} overflowed its {size} KiB stack; aborting"
            ));
            std::process::abort();
        }
    });
}

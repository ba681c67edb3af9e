//! Guards that keep a G where it is.

use super::ThreadContext;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, compiler_fence};

/// Keeps this thread from being suspended. It must not be held across a wait or a user's code.
#[derive(Debug)]
pub struct NoPreemptGuard(NonNull<AtomicU32>);

impl NoPreemptGuard {
    #[inline]
    pub(crate) fn new() -> Self {
        ThreadContext::with(Self::on)
    }

    /// The same, with the calling thread's context at hand.
    #[inline(always)]
    pub(crate) fn on(context: &ThreadContext) -> Self {
        let count = &context.no_preempt;
        count.store(count.load(Relaxed) + 1, Relaxed);
        compiler_fence(SeqCst);
        Self(NonNull::from(count))
    }

    #[inline]
    pub(crate) fn is_held(context: &ThreadContext) -> bool {
        context.no_preempt.load(Relaxed) != 0
    }
}

impl Drop for NoPreemptGuard {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the guard is not `Send`, and this thread's count has no destructor to end it.
        let count = unsafe { self.0.as_ref() };
        compiler_fence(SeqCst);
        count.store(count.load(Relaxed) - 1, Relaxed);
    }
}

/// Keeps a stackful G on this thread. It takes the way out of the running fiber, if there is one, so
/// that any wait but the guard's owner keeps the thread.
pub(crate) struct NoSwitchGuard(*const ());

impl NoSwitchGuard {
    #[inline]
    pub fn new() -> Self {
        ThreadContext::with(Self::on)
    }

    /// The same, with the calling thread's context at hand.
    #[inline]
    pub fn on(context: &ThreadContext) -> Self {
        Self(context.fiber_exit.replace(ptr::null()))
    }

    /// What it took, or null.
    #[inline]
    pub fn fiber_exit(&self) -> *const () {
        self.0
    }
}

impl Drop for NoSwitchGuard {
    #[inline]
    fn drop(&mut self) {
        // The owner may have switched, so this may be another thread.
        if !self.0.is_null() {
            ThreadContext::with(|context| context.fiber_exit.replace(self.0));
        }
    }
}

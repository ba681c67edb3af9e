//! The wrappers that are in the middle of a poll on this thread, as a list through its stack.

use super::ClaimState;
use crate::context::{NoSwitchGuard, ThreadContext};
use crate::util::lock::Lock;
use std::cell::Cell;
use std::ptr;
use std::sync::Arc;

/// One wrapper's poll of one arm.
pub(super) struct Frame<'a> {
    pub shared: &'a Cell<Option<Arc<Lock<ClaimState>>>>,
    pub arm: usize,
    /// The wrapper admits nobody during this poll.
    pub is_closed: bool,
    pub woke_receiver: &'a Cell<bool>,
    /// The frame that this one is inside, or null.
    outer: Cell<*const ()>,
}

impl<'a> Frame<'a> {
    #[inline(always)]
    pub fn new(
        shared: &'a Cell<Option<Arc<Lock<ClaimState>>>>,
        arm: usize,
        is_closed: bool,
        woke_receiver: &'a Cell<bool>,
    ) -> Self {
        Self { shared, arm, is_closed, woke_receiver, outer: Cell::new(ptr::null()) }
    }

    /// Lists the frame while `poll` runs.
    #[inline(always)]
    pub fn enter<R>(self, poll: impl FnOnce() -> R) -> R {
        ThreadContext::with(|context| {
            // A stackful G that changed threads in there would leave the frame on the wrong list.
            let _no_switch = NoSwitchGuard::on(context);
            self.outer.set(context.innermost_wrapper.as_ptr());
            let _entered = context.innermost_wrapper.enter(&self);
            poll()
        })
    }
}

/// Visits the frames, from the innermost outwards.
#[inline]
pub(super) fn for_each(mut visit: impl FnMut(&Frame<'_>)) {
    let mut next = ThreadContext::with(|context| context.innermost_wrapper.as_ptr());
    // SAFETY: a frame is listed only while `enter`, further up this thread's stack, owns it.
    while let Some(frame) = unsafe { next.cast::<Frame<'_>>().as_ref() } {
        visit(frame);
        next = frame.outer.get();
    }
}

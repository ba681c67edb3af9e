//! The wrappers that are in the middle of a poll on this thread, as a list through its stack.

use super::Shared;
use crate::g::{StayPut, ThreadState};
use crate::lock::Lock;
use std::cell::Cell;
use std::ptr;
use std::sync::Arc;

/// One wrapper's poll of one arm.
pub(super) struct Frame<'a> {
    pub shared: &'a Cell<Option<Arc<Lock<Shared>>>>,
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
        shared: &'a Cell<Option<Arc<Lock<Shared>>>>,
        arm: usize,
        is_closed: bool,
        woke_receiver: &'a Cell<bool>,
    ) -> Self {
        Self { shared, arm, is_closed, woke_receiver, outer: Cell::new(ptr::null()) }
    }

    /// Lists the frame while `poll` runs.
    #[inline(always)]
    pub fn enter<R>(self, poll: impl FnOnce() -> R) -> R {
        struct Leave<'a>(&'a Cell<*const ()>, *const ());
        impl Drop for Leave<'_> {
            #[inline(always)]
            fn drop(&mut self) {
                self.0.set(self.1);
            }
        }
        ThreadState::with(|thread| {
            // A stackful G that changed threads in there would leave the frame on the wrong list.
            let _stay = StayPut::on(thread);
            self.outer.set(thread.innermost_wrapper.replace(ptr::from_ref(&self).cast()));
            let _leave = Leave(&thread.innermost_wrapper, self.outer.get());
            poll()
        })
    }
}

/// Visits the frames, from the innermost outwards.
#[inline]
pub(super) fn for_each(mut visit: impl FnMut(&Frame<'_>)) {
    let mut next = ThreadState::with(|thread| thread.innermost_wrapper.get());
    // SAFETY: a frame is listed only while `enter`, further up this thread's stack, owns it.
    while let Some(frame) = unsafe { next.cast::<Frame<'_>>().as_ref() } {
        visit(frame);
        next = frame.outer.get();
    }
}

//! Dropping the Gs that are left, or that come, once the scheduler has stopped.

use super::Shared;
use crate::context::{NoSwitchGuard, ThreadContext};
use crate::g::Runnable;
use gmp_core::tuning::CANCEL_DEPTH;
use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;
use std::{iter, ptr};

/// Drops every queued G, if the scheduler has stopped. The caller is in user code.
#[inline(never)]
pub(super) fn drain(shared: &Shared) {
    // Either this sees the flag, or the drain that follows the stop sees what the caller queued.
    fence(SeqCst);
    if !shared.flags.is_stopped() {
        return;
    }
    let _no_switch = NoSwitchGuard::new();
    ThreadContext::with(|context| {
        // A destructor that waits comes back here, and must not recurse.
        if !ptr::eq(context.draining.as_ptr().cast(), shared) {
            let _entered = context.draining.enter(shared);
            iter::from_fn(|| shared.scheduler.drain_one()).for_each(drop);
        }
    });
}

#[derive(Default)]
struct Cancelling {
    depth: Cell<u32>,
    put_off: RefCell<Vec<Runnable>>,
}

/// Drops a G that is spawned or woken after the stop. It does so at once if it can, since the caller
/// may go on to wait for that G.
#[cold]
pub(super) fn cancel(g: Runnable) {
    let _no_switch = NoSwitchGuard::new();
    ThreadContext::with(|context| {
        let outermost = Cancelling::default();
        // SAFETY: only this function enters the slot, in a call that is further up this stack.
        let state = unsafe { context.cancelling.get() }.unwrap_or(&outermost);
        let (_entered, depth) = (context.cancelling.enter(state), state.depth.get());
        if depth == CANCEL_DEPTH {
            return state.put_off.borrow_mut().push(g);
        }
        state.depth.set(depth + 1);
        let mut gs = vec![g];
        while !gs.is_empty() {
            drop(gs);
            gs = state.put_off.take();
        }
        state.depth.set(depth);
    });
}

//! The per-run budget, which makes a loop over always-ready futures yield.

use super::ThreadContext;
use gmp_core::tuning::BUDGET;
use std::cell::Cell;
use std::task::{Context, Poll, Waker};

/// Its address is no waker's data, which null can be.
static NOBODY: u8 = 0;

#[derive(Debug)]
pub(super) struct Budget {
    /// The data of the waker that the budget applies to. Under any other, such as that of an
    /// executor nested in a G, a forced `Pending` would not reach the scheduler.
    owner: Cell<*const ()>,
    left: Cell<u32>,
}

impl Budget {
    pub(super) const fn new() -> Self {
        Self { owner: Cell::new((&raw const NOBODY).cast()), left: Cell::new(0) }
    }
}

/// Gives a full budget to the G that is about to be polled with `waker`.
#[inline]
pub(crate) fn begin_run(context: &ThreadContext, waker: &Waker) {
    context.budget.owner.set(waker.data());
    context.budget.left.set(BUDGET);
}

/// Charges one operation to the running G. If nothing is left, this wakes the G and is pending, and
/// the caller must return that before it has had any effect.
#[inline]
pub(crate) fn spend(cx: &Context<'_>) -> Poll<()> {
    spend_and(cx, |_| ())
}

/// [`spend`], and then `next` with the thread's context, to save looking that up twice.
#[inline(always)]
pub(crate) fn spend_and<R>(cx: &Context<'_>, next: impl FnOnce(&ThreadContext) -> R) -> Poll<R> {
    #[cold]
    #[inline(never)]
    fn requeue(cx: &Context<'_>) {
        cx.waker().wake_by_ref();
    }
    ThreadContext::with(|context| {
        let Budget { owner, left } = &context.budget;
        if owner.get() == cx.waker().data() {
            let Some(fewer) = left.get().checked_sub(1) else {
                requeue(cx);
                return Poll::Pending;
            };
            left.set(fewer);
        }
        Poll::Ready(next(context))
    })
}

/// Makes the budget apply to a wait's own waker, until the result is dropped on the same thread.
pub(crate) fn lend(waker: &Waker) -> impl Sized + use<> {
    let set_owner = |owner| ThreadContext::with(|context| context.budget.owner.replace(owner));
    scopeguard::guard(set_owner(waker.data()), move |before| _ = set_owner(before))
}

/// Renews the budget, and returns whether it had run out.
pub(crate) fn refill() -> bool {
    ThreadContext::with(|context| context.budget.left.replace(BUDGET) == 0)
}

/// Runs `poll` on a full budget of its own, and leaves the G's as it was.
#[inline]
pub(crate) fn with_own_budget<R>(poll: impl FnOnce() -> R) -> R {
    let left = ThreadContext::with(|context| context.budget.left.replace(BUDGET));
    let result = poll();
    ThreadContext::with(|context| context.budget.left.set(left));
    result
}

//! The per-run budget, which makes a loop over always-ready futures yield.
//!
//! A spent budget only makes gmp's futures pending. A G that also polls something else that is
//! always ready never yields, and would never again see a timer or a message. So the budget is
//! renewed when it has been spent for a while within one run. Such a G is preempted like any hog.

use super::ThreadContext;
use crate::sys;
use gmp_core::Nanos;
use gmp_core::tuning::{BUDGET, SPENT_BUDGET_LIMIT, SPENT_BUDGET_REFUSALS};
use std::cell::Cell;
use std::task::{Context, Poll, Waker};

/// Its address is no waker's data, which null can be.
static NOBODY: u8 = 0;

const FULL: i32 = BUDGET.cast_signed();

#[derive(Debug)]
pub(super) struct Budget {
    /// The data of the waker that the budget applies to. Under any other, such as that of an
    /// executor nested in a G, a forced `Pending` would not reach the scheduler.
    owner: Cell<*const ()>,
    /// Below zero, it counts the operations that have been refused.
    left: Cell<i32>,
    first_refusal: Cell<Nanos>,
    /// Whether a spent budget is renewed by that count, and not by the time.
    goes_by_count: Cell<bool>,
}

impl Budget {
    pub(super) const fn new() -> Self {
        let owner = Cell::new((&raw const NOBODY).cast());
        Self {
            owner,
            left: Cell::new(0),
            first_refusal: Cell::new(0),
            goes_by_count: Cell::new(false),
        }
    }

    /// For an operation that finds nothing left. Returns whether it may go ahead after all.
    #[cold]
    #[inline(never)]
    fn renew_or_requeue(&self, cx: &Context<'_>) -> bool {
        let (now, refusals) = (sys::now(), -self.left.replace(self.left.get() - 1));
        if refusals == 0 {
            self.first_refusal.set(now);
        }
        let is_due = match self.goes_by_count.get() {
            true => refusals >= SPENT_BUDGET_REFUSALS,
            false => now - self.first_refusal.get() >= SPENT_BUDGET_LIMIT,
        };
        if is_due {
            self.left.set(FULL - 1);
            return true;
        }
        cx.waker().wake_by_ref();
        false
    }
}

/// Gives a budget to the G that is about to be polled with `waker`.
#[inline]
pub(crate) fn begin_run(context: &ThreadContext, waker: &Waker, operations: u32) {
    context.budget.owner.set(waker.data());
    context.budget.left.set(operations.cast_signed());
}

/// Changes what is left of the budget.
pub(crate) fn set(context: &ThreadContext, operations: u32) {
    context.budget.left.set(operations.cast_signed());
}

/// What is left of it.
pub(crate) fn left(context: &ThreadContext) -> u32 {
    context.budget.left.get().max(0).cast_unsigned()
}

/// Keeps the real time from affecting the budget, until the result is dropped.
pub(crate) fn go_by_count(context: &ThreadContext) -> impl Sized {
    let flag = &context.budget.goes_by_count;
    scopeguard::guard(flag.replace(true), |before| flag.set(before))
}

/// Whether the budget has made some operation of this run pending.
pub(crate) fn has_refused() -> bool {
    ThreadContext::with(|context| context.budget.left.get() < 0)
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
    ThreadContext::with(|context| {
        let Budget { owner, left, .. } = &context.budget;
        if owner.get() == cx.waker().data() {
            if left.get() > 0 {
                left.set(left.get() - 1);
            } else if !context.budget.renew_or_requeue(cx) {
                return Poll::Pending;
            }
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
    ThreadContext::with(|context| context.budget.left.replace(FULL) <= 0)
}

/// Runs `poll` on a full budget of its own, and leaves the G's as it was.
#[inline]
pub(crate) fn with_own_budget<R>(poll: impl FnOnce() -> R) -> R {
    let left = ThreadContext::with(|context| context.budget.left.replace(FULL));
    let result = poll();
    ThreadContext::with(|context| context.budget.left.set(left));
    result
}

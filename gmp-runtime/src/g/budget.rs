//! The per-run budget, which makes a loop over always-ready futures yield.

use super::ThreadState;
use std::cell::Cell;
use std::task::{Context, Poll, Waker};

/// Enough to spread the cost of a switch thinly, and a few microseconds of channel operations.
const PER_RUN: u32 = 128;

/// Its address is no waker's data, which null can be.
static NOBODY: u8 = 0;

#[derive(Debug)]
pub(crate) struct Budget {
    /// The data of the waker that the budget applies to. Under any other, such as that of an
    /// executor nested in a G, a forced `Pending` would not reach the scheduler.
    owner: Cell<*const ()>,
    left: Cell<u32>,
}

impl Budget {
    pub(super) const fn new() -> Self {
        Self { owner: Cell::new((&raw const NOBODY).cast()), left: Cell::new(0) }
    }

    #[inline]
    pub(super) fn begin_run(&self, waker: &Waker) {
        self.owner.set(waker.data());
        self.left.set(PER_RUN);
    }
}

/// Charges one operation to the running G. If nothing is left, this wakes the G and is pending, and
/// the caller must return that before it has had any effect.
#[inline]
pub(crate) fn spend(cx: &Context<'_>) -> Poll<()> {
    spend_and(cx, |_| ())
}

/// [`spend`], and then `next` with the thread's state, to save looking that up twice.
#[inline(always)]
pub(crate) fn spend_and<R>(cx: &Context<'_>, next: impl FnOnce(&ThreadState) -> R) -> Poll<R> {
    #[cold]
    #[inline(never)]
    fn requeue(cx: &Context<'_>) {
        cx.waker().wake_by_ref();
    }
    ThreadState::with(|thread| {
        let Budget { owner, left } = &thread.budget;
        if owner.get() == cx.waker().data() {
            let Some(fewer) = left.get().checked_sub(1) else {
                requeue(cx);
                return Poll::Pending;
            };
            left.set(fewer);
        }
        Poll::Ready(next(thread))
    })
}

/// Makes the budget apply to a wait's own waker, until the result is dropped on the same thread.
pub(crate) fn lend(waker: &Waker) -> impl Drop + use<> {
    struct Loan(*const ());
    impl Drop for Loan {
        fn drop(&mut self) {
            ThreadState::with(|thread| thread.budget.owner.set(self.0));
        }
    }
    Loan(ThreadState::with(|thread| thread.budget.owner.replace(waker.data())))
}

/// Renews the budget, and returns whether it had run out.
pub(crate) fn refill() -> bool {
    ThreadState::with(|thread| thread.budget.left.replace(PER_RUN) == 0)
}

/// Runs `poll` on a full budget of its own, and leaves the G's as it was.
#[inline]
pub(crate) fn apart<R>(poll: impl FnOnce() -> R) -> R {
    let left = ThreadState::with(|thread| thread.budget.left.replace(PER_RUN));
    let result = poll();
    ThreadState::with(|thread| thread.budget.left.set(left));
    result
}

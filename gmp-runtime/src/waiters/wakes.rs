//! Wakers on their way out of a lock.

use crate::util::unwind::contain;
use std::task::Waker;

/// Calls its wakers when it is dropped. Declare it before the lock's guard, so that it outlives that.
#[derive(Default)]
pub(crate) struct Wakes {
    /// Kept apart from the rest, so that waking one waiter allocates nothing.
    first: Option<Waker>,
    others: Vec<Waker>,
}

impl Wakes {
    #[inline(always)]
    pub fn add(&mut self, waker: Option<Waker>) {
        match self.first {
            None => self.first = waker,
            Some(_) => self.others.extend(waker),
        }
    }
}

impl Drop for Wakes {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(first) = self.first.take() {
            wake(first);
        }
        if !self.others.is_empty() {
            self.others.drain(..).for_each(wake);
        }
    }
}

/// One waker's panic must not cost the others their wake, or the caller what it has acquired.
#[inline(always)]
pub(crate) fn wake(waker: Waker) {
    contain(|| waker.wake());
}

/// Drops a waker, whose destructor may panic too.
#[inline(always)]
pub(crate) fn discard(waker: Option<Waker>) {
    if let Some(waker) = waker {
        contain(|| drop(waker));
    }
}

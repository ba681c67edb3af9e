//! How a timeout, an `until` or a select gives up on a future without losing a channel's value.
//!
//! # The problem
//! Almost every operation has its effect in a poll of its own, so dropping it is exact. A rendezvous
//! is the exception: both sides must agree, and only one is being polled. A receiver takes the value
//! of a send that sleeps, and `try_send` promises a value to a receive that sleeps. A wrapper that
//! then dropped the sleeper would report that nothing had happened.
//!
//! # The protocol
//! Each of our wrappers has a [`Claim`], which says which of its arms a peer may complete. A timeout
//! has one arm.
//!
//! 1. A wrapper polls an arm inside [`Claim::polling`], which lists it on the thread.
//! 2. A rendezvous operation that has to wait keeps that list, as its [`Claims`]. So it knows its
//!    wrappers, however many other futures lie between.
//! 3. A peer completes the operation only if every one of those admits it. Each then admits that arm
//!    alone, and remembers the operation.
//! 4. Before a wrapper polls another arm or gives up, it changes whom it admits. If an operation has
//!    been completed meanwhile, it is told so, and polls that arm once more while it admits nobody.
//!
//! A wrapper with no rendezvous in it allocates nothing and takes no lock.

mod enclosing;

use crate::lock::Lock;
use crate::waiters::discard;
use enclosing::Frame;
use std::cell::Cell;
use std::mem;
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker};

/// Whose operations a peer may complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Admits {
    AnyArm,
    Arm(usize),
    Nobody,
}

struct Shared {
    admits: Admits,
    /// The operations that peers have completed. Each is gone once its future has learnt of that.
    completed: Vec<Weak<Operation>>,
}

/// A wrapper's part. Nothing exists until an operation needs it.
#[derive(Debug, Default)]
pub struct Claim {
    shared: Option<Arc<Lock<Shared>>>,
    woke_receiver: bool,
}

/// An arm that has a completed operation, and must be polled before it is dropped.
#[derive(Debug)]
pub struct Completed(pub usize);

impl Claim {
    /// Calls `poll`, which polls `arm`.
    #[inline(always)]
    pub fn polling<R>(&mut self, arm: usize, poll: impl FnOnce() -> R) -> R {
        self.frame(arm, false).enter(poll)
    }

    /// The same, for the poll that [`Completed`] asks for.
    pub fn polling_again<R>(&mut self, Completed(arm): Completed, poll: impl FnOnce() -> R) -> R {
        self.frame(arm, true).enter(poll)
    }

    #[inline(always)]
    fn frame(&mut self, arm: usize, is_closed: bool) -> Frame<'_> {
        let Self { shared, woke_receiver } = self;
        Frame::new(Cell::from_mut(shared), arm, is_closed, Cell::from_mut(woke_receiver))
    }

    /// Keeps peers from every arm but `arm`. If it fails, it keeps them from all.
    #[inline(always)]
    pub fn admit_only(&self, arm: usize, waker: &Waker) -> Result<(), Completed> {
        self.shared.as_ref().map_or(Ok(()), |shared| admit(shared, Admits::Arm(arm), waker))
    }

    /// Keeps peers from every arm, whether or not it fails.
    #[inline(always)]
    pub fn close(&self, waker: &Waker) -> Result<(), Completed> {
        self.shared.as_ref().map_or(Ok(()), |shared| admit(shared, Admits::Nobody, waker))
    }

    /// Gives up on the future of a wrapper that has one arm. Returns its output if a peer had
    /// completed what it waited for.
    #[inline]
    pub fn give_up<F: Future>(
        &mut self,
        future: Pin<&mut F>,
        cx: &mut Context<'_>,
    ) -> Option<F::Output> {
        let completed = self.close(cx.waker()).err()?;
        match self.polling_again(completed, || future.poll(cx)) {
            Poll::Ready(output) => Some(output),
            Poll::Pending => None,
        }
    }

    /// Lets peers in while the wrapper waits, unless one has come already and is waking it.
    #[inline]
    pub fn open(&self) {
        if let Some(shared) = &self.shared {
            let mut shared = shared.lock();
            if shared.completed_arm().is_none() {
                shared.admits = Admits::AnyArm;
            }
        }
    }

    /// Whether a rendezvous send has woken a receiver since the last call.
    #[inline]
    pub fn has_woken_receiver(&mut self) -> bool {
        mem::take(&mut self.woke_receiver)
    }
}

impl Shared {
    fn completed_arm(&self) -> Option<usize> {
        let Admits::Arm(arm) = self.admits else { return None };
        self.completed.iter().any(|operation| operation.strong_count() > 0).then_some(arm)
    }
}

#[inline(never)]
fn admit(shared: &Lock<Shared>, admits: Admits, own: &Waker) -> Result<(), Completed> {
    let mut shared = shared.lock();
    let (arm, completed) = (shared.completed_arm(), mem::take(&mut shared.completed));
    shared.admits = if arm.is_some() { Admits::Nobody } else { admits };
    drop(shared);
    // A set of futures polls only those that were woken, and the peer's wake may still be on its way.
    for operation in completed.iter().filter_map(Weak::upgrade) {
        operation.waker.iter().filter(|waker| !waker.will_wake(own)).for_each(Waker::wake_by_ref);
    }
    arm.map_or(Ok(()), |arm| Err(Completed(arm)))
}

/// An operation's part: the wrappers in which it was last polled.
#[derive(Default)]
pub(crate) struct Claims(Option<Arc<Operation>>);

struct Operation {
    /// Each with the arm that the operation is in. They are locked in this order, which is by address.
    wrappers: Vec<(Arc<Lock<Shared>>, usize)>,
    /// One of them admitted nobody at the time.
    is_closed: bool,
    waker: Option<Waker>,
}

impl Drop for Operation {
    fn drop(&mut self) {
        discard(self.waker.take());
    }
}

impl Claims {
    /// Those of the wrappers that are polling on this thread. The operation has been given `waker`.
    #[inline]
    pub fn enclosing(waker: &Waker) -> Self {
        let (mut wrappers, mut is_closed) = (Vec::new(), false);
        enclosing::for_each(|frame| {
            let new = || Shared { admits: Admits::Arm(frame.arm), completed: Vec::new() };
            let shared = frame.shared.take().unwrap_or_else(|| Arc::new(Lock::new(new())));
            wrappers.push((Arc::clone(&shared), frame.arm));
            frame.shared.set(Some(shared));
            is_closed |= frame.is_closed;
        });
        Self((!wrappers.is_empty()).then(|| {
            wrappers.sort_unstable_by_key(|(shared, _)| Arc::as_ptr(shared));
            Arc::new(Operation { wrappers, is_closed, waker: Some(waker.clone()) })
        }))
    }

    /// Tells the wrappers that are polling on this thread that a receiver is on its way.
    #[inline]
    pub fn note_woken_receiver() {
        enclosing::for_each(|frame| frame.woke_receiver.set(true));
    }

    /// Whether the operation was polled by a wrapper that admitted nobody.
    pub fn are_closed(&self) -> bool {
        self.0.as_ref().is_some_and(|operation| operation.is_closed)
    }

    /// Whether the two are in different arms of one select, and so must not meet.
    #[inline]
    pub fn exclude(&self, other: &Self) -> bool {
        let (Some(own), Some(other)) = (&self.0, &other.0) else { return false };
        own.wrappers.iter().any(|(shared, arm)| {
            other.wrappers.iter().any(|other| Arc::ptr_eq(shared, &other.0) && *arm != other.1)
        })
    }

    /// Returns whether a peer may complete the operation, which it then must do.
    #[inline]
    pub fn take(&self) -> bool {
        self.0.as_ref().is_none_or(take)
    }
}

fn take(operation: &Arc<Operation>) -> bool {
    let mut locked = Vec::with_capacity(operation.wrappers.len());
    for (shared, arm) in &operation.wrappers {
        let shared = shared.lock();
        if ![Admits::AnyArm, Admits::Arm(*arm)].contains(&shared.admits) {
            return false;
        }
        locked.push((shared, *arm));
    }
    for (mut shared, arm) in locked {
        shared.admits = Admits::Arm(arm);
        if shared.completed.len() == shared.completed.capacity() {
            shared.completed.retain(|operation| operation.strong_count() > 0);
        }
        shared.completed.push(Arc::downgrade(operation));
    }
    true
}

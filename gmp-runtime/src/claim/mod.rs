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
//! 5. That poll can miss an operation in a set of futures, such as `FuturesUnordered`, while another
//!    thread is waking one of them. The wrapper then waits for that wake: see [`Claim::wait_for_completed`].
//!
//! A wrapper with no rendezvous in it allocates nothing and takes no lock.

mod enclosing;

use crate::timer::Timer;
use crate::util::lock::Lock;
use crate::waiters::discard;
use enclosing::Frame;
use gmp_core::tuning::COMPLETED_SEND_LIMIT;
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

struct ClaimState {
    admits: Admits,
    /// The operations that peers have completed. Each is gone once its future has learnt of that.
    completed: Vec<Weak<Enclosed>>,
    /// The arm that those are in.
    arm: usize,
    /// It differs from one poll that admits nobody to the next.
    closed_poll: u64,
    completion_timer: Option<Timer>,
}

/// A wrapper's part. Nothing exists until an operation needs it.
#[derive(Debug, Default)]
pub struct Claim {
    shared: Option<Arc<Lock<ClaimState>>>,
    /// It has been told of a completed operation, and has admitted nobody since.
    is_closed: bool,
    woke_receiver: bool,
}

/// An arm that has a completed operation, and must be polled before it is dropped.
#[derive(Debug)]
pub struct Completed(pub usize);

impl Claim {
    /// Calls `poll`, which polls `arm`.
    #[inline(always)]
    pub fn polling<R>(&mut self, arm: usize, poll: impl FnOnce() -> R) -> R {
        let Self { shared, is_closed, woke_receiver } = self;
        Frame::new(Cell::from_mut(shared), arm, *is_closed, Cell::from_mut(woke_receiver))
            .enter(poll)
    }

    /// Keeps peers from every arm but `arm`. If it fails, it keeps them from all.
    #[inline(always)]
    pub fn admit_only(&mut self, arm: usize, waker: &Waker) -> Result<(), Completed> {
        if self.shared.is_some() { self.admit(Admits::Arm(arm), waker) } else { Ok(()) }
    }

    /// Keeps peers from every arm, whether or not it fails.
    #[inline(always)]
    pub fn close(&mut self, waker: &Waker) -> Result<(), Completed> {
        if self.shared.is_some() { self.admit(Admits::Nobody, waker) } else { Ok(()) }
    }

    #[inline(never)]
    fn admit(&mut self, admits: Admits, own: &Waker) -> Result<(), Completed> {
        let mut shared = self.shared.as_ref().expect("an operation has made it").lock();
        let was_closed = mem::replace(&mut self.is_closed, shared.has_completed());
        if !self.is_closed {
            shared.admits = admits;
            shared.completed.clear();
            let _unneeded = shared.completion_timer.take();
            drop(shared);
            return Ok(());
        }
        (shared.admits, shared.closed_poll) = (Admits::Nobody, shared.closed_poll + 1);
        let (arm, completed) = (shared.arm, shared.completed.clone());
        drop(shared);
        if !was_closed {
            // A set polls only the futures that were woken, and the peer's wake may be far off.
            let operations = completed.iter().filter_map(Weak::upgrade);
            operations.for_each(|it| it.waker_in_set(own).into_iter().for_each(Waker::wake_by_ref));
        }
        Err(Completed(arm))
    }

    /// Call this when the poll that [`Completed`] asks for is pending. Until it is ready, the wrapper
    /// must neither give up nor poll another arm.
    #[inline(never)]
    pub fn wait_for_completed(&mut self, cx: &Context<'_>) -> Poll<()> {
        let lock = self.shared.as_ref().expect("an operation has made it");
        let mut shared = lock.lock();
        shared.closed_poll += 1;
        let (completed, timer) = (mem::take(&mut shared.completed), shared.completion_timer.take());
        drop(shared);
        let mut operations = completed.iter().filter_map(Weak::upgrade);
        if operations.any(|operation| operation.waker_in_set(cx.waker()).is_some()) {
            let mut timer = timer.unwrap_or_else(|| Timer::after(COMPLETED_SEND_LIMIT));
            if timer.poll_elapsed(cx).is_pending() {
                let mut shared = lock.lock();
                (shared.completed, shared.completion_timer) = (completed, Some(timer));
                return Poll::Pending;
            }
        }
        Poll::Ready(())
    }

    /// Gives up on the future of a wrapper that has one arm. Returns its output if a peer had
    /// completed what it waited for.
    #[inline]
    pub fn give_up<F: Future>(
        &mut self,
        future: Pin<&mut F>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<F::Output>> {
        let Err(Completed(arm)) = self.close(cx.waker()) else { return Poll::Ready(None) };
        match self.polling(arm, || future.poll(cx)) {
            Poll::Ready(output) => Poll::Ready(Some(output)),
            Poll::Pending => self.wait_for_completed(cx).map(|()| None),
        }
    }

    /// Lets peers in while the wrapper waits, unless one has come already and is waking it.
    #[inline]
    pub fn open(&self) {
        if let Some(shared) = &self.shared {
            let mut shared = shared.lock();
            if !shared.has_completed() {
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

impl ClaimState {
    fn new(arm: usize) -> Self {
        Self {
            admits: Admits::Arm(arm),
            completed: Vec::new(),
            arm,
            closed_poll: 0,
            completion_timer: None,
        }
    }

    fn has_completed(&self) -> bool {
        self.completed.iter().any(|operation| operation.strong_count() > 0)
    }
}

/// An operation's part: the wrappers in which it was last polled.
#[derive(Default)]
pub(crate) struct Claims(Option<Arc<Enclosed>>);

struct Enclosed {
    /// Each with the arm that the operation is in. They are locked in this order, which is by address.
    wrappers: Vec<(Arc<Lock<ClaimState>>, usize)>,
    /// Which poll that was, if one of them admitted nobody during it.
    closed_poll: Option<u64>,
    waker: Option<Waker>,
}

impl Enclosed {
    /// Its waker, unless that is the wrapper's `own`.
    fn waker_in_set(&self, own: &Waker) -> Option<&Waker> {
        self.waker.as_ref().filter(|waker| !waker.will_wake(own))
    }
}

impl Drop for Enclosed {
    fn drop(&mut self) {
        discard(self.waker.take());
    }
}

impl Claims {
    /// Those of the wrappers that are polling on this thread. The operation has been given `waker`.
    #[inline]
    pub fn enclosing(waker: &Waker) -> Self {
        let (mut wrappers, mut closed_poll) = (Vec::new(), None);
        enclosing::for_each(|frame| {
            let new = || Arc::new(Lock::new(ClaimState::new(frame.arm)));
            let shared = frame.shared.take().unwrap_or_else(new);
            if frame.is_closed {
                closed_poll = Some(shared.lock().closed_poll);
            }
            wrappers.push((Arc::clone(&shared), frame.arm));
            frame.shared.set(Some(shared));
        });
        Self((!wrappers.is_empty()).then(|| {
            wrappers.sort_unstable_by_key(|(shared, _)| Arc::as_ptr(shared));
            Arc::new(Enclosed { wrappers, closed_poll, waker: Some(waker.clone()) })
        }))
    }

    /// Tells the wrappers that are polling on this thread that a receiver is on its way.
    #[inline]
    pub fn note_woken_receiver() {
        enclosing::for_each(|frame| frame.woke_receiver.set(true));
    }

    /// Whether both are from one poll, of a wrapper that admitted nobody.
    pub fn are_of_one_closed_poll(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(|claims| claims.0.as_ref()?.closed_poll);
        own.is_some() && own == other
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

fn take(operation: &Arc<Enclosed>) -> bool {
    let mut locked = Vec::with_capacity(operation.wrappers.len());
    for (shared, arm) in &operation.wrappers {
        let shared = shared.lock();
        if ![Admits::AnyArm, Admits::Arm(*arm)].contains(&shared.admits) {
            return false;
        }
        locked.push((shared, *arm));
    }
    for (mut shared, arm) in locked {
        (shared.admits, shared.arm) = (Admits::Arm(arm), arm);
        if shared.completed.len() == shared.completed.capacity() {
            shared.completed.retain(|operation| operation.strong_count() > 0);
        }
        shared.completed.push(Arc::downgrade(operation));
    }
    true
}

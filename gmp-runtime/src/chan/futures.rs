//! Sending and receiving, as futures and as arms of a select.

use super::channel::{Channel, NotReady, Selector};
use super::error::SendError;
use super::waiters::{Key, Side};
use crate::g::{WaitReason, budget, noted};
use std::borrow::BorrowMut;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

/// A channel operation, which can be taken back. None of these steps spends budget.
pub trait Operation: Future + Unpin {
    const REASON: WaitReason;

    /// Whether `attempt` is likely to fail, and the operation is not queued. This takes no lock.
    fn looks_idle(&self) -> bool;

    /// Ends the operation if it need not wait. It must not be queued.
    fn attempt(&mut self) -> Result<Self::Output, NotReady>;

    /// Ends the operation, or leaves it queued.
    fn offer(&mut self, waker: &Waker, select: Option<&mut Selector<'_>>) -> Poll<Self::Output>;

    /// Leaves the queue. Returns the output if a peer had completed the operation.
    fn withdraw(&mut self) -> Option<Self::Output>;
}

/// The future of [`Receiver::recv`](super::Receiver::recv).
///
/// Dropping it loses nothing: a value that it was handed goes to the next waiting receiver, or back
/// to the front of the channel.
///
/// ```
/// use gmp_runtime::{chan, time::TimedOut};
/// use std::time::Duration;
///
/// # gmp_runtime::run(async {
/// let (_tx, rx) = chan::bounded::<u8>(0);
/// assert_eq!(rx.recv().timeout(Duration::from_millis(1)).await, Err(TimedOut));
/// # });
/// ```
#[must_use = "nothing is received without `.await` or `.wait()`"]
pub struct RecvFuture<'a, T> {
    pub(super) channel: &'a Channel<T>,
    pub(super) key: Option<Key>,
}

impl<T> Operation for RecvFuture<'_, T> {
    const REASON: WaitReason = WaitReason::Receive;

    #[inline]
    fn looks_idle(&self) -> bool {
        self.key.is_none() && self.channel.looks_idle(Side::Recv)
    }

    #[inline]
    fn attempt(&mut self) -> Result<Option<T>, NotReady> {
        let mut slot = None;
        self.channel.attempt(Side::Recv, &mut slot).map(|()| slot)
    }

    #[inline(always)]
    fn offer(&mut self, waker: &Waker, select: Option<&mut Selector<'_>>) -> Poll<Option<T>> {
        let mut slot = None;
        self.channel.offer(Side::Recv, &mut self.key, &mut slot, waker, select).map(|()| slot)
    }

    #[inline(always)]
    fn withdraw(&mut self) -> Option<Option<T>> {
        let mut slot = None;
        self.channel.withdraw(Side::Recv, self.key.take()?, &mut slot).then_some(slot)
    }
}

impl<T> Future for RecvFuture<'_, T> {
    type Output = Option<T>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        if self.key.is_none() {
            ready!(budget::spend(cx));
        }
        noted(self.offer(cx.waker(), None), cx.waker(), Self::REASON)
    }
}

impl<T> Drop for RecvFuture<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(key) = self.key {
            self.channel.abandon(key);
        }
    }
}

/// The future of [`Sender::send`](super::Sender::send) and, with a borrowed slot as `S`, of
/// [`Sender::send_from`](super::Sender::send_from).
///
/// Once it has been polled, a receiver can take the value at any time, so a dropped send may have
/// been delivered. Its own [`timeout`](Self::timeout) and [`until`](Self::until) say which.
///
/// ```
/// use std::time::Duration;
///
/// # gmp_runtime::run(async {
/// let (tx, _rx) = gmp_runtime::chan::bounded(0);
/// let mut slot = Some(1);
/// assert!(tx.send_from(&mut slot).timeout(Duration::from_millis(1)).await.is_err());
/// assert_eq!(slot, Some(1));
/// # });
/// ```
#[must_use = "nothing is sent without `.await` or `.wait()`"]
pub struct SendFuture<'a, T, S: BorrowMut<Option<T>> = Option<T>> {
    pub(super) channel: &'a Channel<T>,
    pub(super) key: Option<Key>,
    /// Empty while the operation is queued.
    pub(super) slot: S,
}

impl<T, S: BorrowMut<Option<T>>> SendFuture<'_, T, S> {
    #[inline]
    fn outcome(&mut self) -> Result<(), SendError<T>> {
        self.slot.borrow_mut().take().map_or(Ok(()), |refused| Err(SendError(refused)))
    }

    /// A call of its own, so that dropping a send that has ended costs one test.
    #[inline(never)]
    fn abandon(&mut self) {
        self.withdraw();
    }
}

impl<T, S: BorrowMut<Option<T>>> Operation for SendFuture<'_, T, S> {
    const REASON: WaitReason = WaitReason::Send;

    #[inline]
    fn looks_idle(&self) -> bool {
        self.key.is_none() && self.channel.looks_idle(Side::Send)
    }

    #[inline]
    fn attempt(&mut self) -> Result<Self::Output, NotReady> {
        self.channel.attempt(Side::Send, self.slot.borrow_mut()).map(|()| self.outcome())
    }

    #[inline(always)]
    fn offer(&mut self, waker: &Waker, select: Option<&mut Selector<'_>>) -> Poll<Self::Output> {
        let slot = self.slot.borrow_mut();
        assert!(slot.is_some() || self.key.is_some(), "a send was polled after it had ended");
        self.channel.offer(Side::Send, &mut self.key, slot, waker, select).map(|()| self.outcome())
    }

    #[inline(always)]
    fn withdraw(&mut self) -> Option<Self::Output> {
        let key = self.key.take()?;
        self.channel.withdraw(Side::Send, key, self.slot.borrow_mut()).then_some(Ok(()))
    }
}

impl<T, S: BorrowMut<Option<T>>> Future for SendFuture<'_, T, S> {
    type Output = Result<(), SendError<T>>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if self.key.is_none() {
            ready!(budget::spend(cx));
        }
        noted(self.offer(cx.waker(), None), cx.waker(), Self::REASON)
    }
}

impl<T, S: BorrowMut<Option<T>>> Drop for SendFuture<'_, T, S> {
    #[inline]
    fn drop(&mut self) {
        if self.key.is_some() {
            self.abandon();
        }
    }
}

// The value is moved, never pinned.
impl<T, S: BorrowMut<Option<T>>> Unpin for SendFuture<'_, T, S> {}

impl<T> fmt::Debug for RecvFuture<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RecvFuture").field("waiting", &self.key.is_some()).finish()
    }
}

impl<T, S: BorrowMut<Option<T>>> fmt::Debug for SendFuture<'_, T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SendFuture").field("waiting", &self.key.is_some()).finish()
    }
}

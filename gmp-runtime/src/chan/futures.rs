//! Sending and receiving, as futures and as arms of a select.

use super::channel::{Channel, NotReady};
use super::error::SendError;
use super::state::Side;
use crate::context::NoPreemptGuard;
use crate::context::budget;
use crate::g::{WaitReason, noted};
use crate::waiters::Ticket;
use std::borrow::BorrowMut;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

const ENDED: &str = "a send was polled after it had ended";

/// A channel operation, which can be taken back. None of these steps spends budget.
pub trait Operation: Future + Unpin {
    const REASON: WaitReason;

    /// Whether it is likely to have to wait. This takes no lock.
    fn looks_idle(&self) -> bool;

    /// Whether it is in one of its channel's lists.
    fn is_waiting(&self) -> bool;

    /// Whether a peer can complete it while it sleeps.
    fn is_rendezvous(&self) -> bool;

    /// Ends the operation if it can use the buffer at once. It must not be waiting.
    fn use_buffer(&mut self, no_preempt: NoPreemptGuard) -> Option<Self::Output>;

    /// Ends the operation if it need not wait. It must not be waiting.
    fn attempt(&mut self) -> Result<Self::Output, NotReady>;

    /// Ends the operation, or leaves it waiting.
    fn offer(&mut self, waker: &Waker) -> Poll<Self::Output>;

    /// Stops waiting. Returns the output if a peer has counted on the operation.
    fn withdraw(&mut self) -> Option<Self::Output>;
}

/// The future of [`Receiver::recv`](super::Receiver::recv).
///
/// Dropping it loses nothing: a value leaves the channel only in the poll that returns it.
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
    pub(super) ticket: Option<Ticket>,
}

impl<T> Operation for RecvFuture<'_, T> {
    const REASON: WaitReason = WaitReason::Receive;

    #[inline]
    fn looks_idle(&self) -> bool {
        self.channel.looks_idle(Side::Recv)
    }

    #[inline]
    fn is_waiting(&self) -> bool {
        self.ticket.is_some()
    }

    #[inline]
    fn is_rendezvous(&self) -> bool {
        self.channel.capacity == 0
    }

    #[inline(always)]
    fn use_buffer(&mut self, no_preempt: NoPreemptGuard) -> Option<Option<T>> {
        let mut slot = None;
        self.channel.use_buffer(no_preempt, Side::Recv, &mut slot).then_some(slot)
    }

    #[inline]
    fn attempt(&mut self) -> Result<Option<T>, NotReady> {
        let mut slot = None;
        self.channel.attempt(Side::Recv, &mut slot).map(|()| slot)
    }

    fn offer(&mut self, waker: &Waker) -> Poll<Option<T>> {
        let mut slot = None;
        self.channel.poll(Side::Recv, &mut self.ticket, &mut slot, waker).map(|()| slot)
    }

    #[inline(always)]
    fn withdraw(&mut self) -> Option<Option<T>> {
        self.channel.leave_with_value(self.ticket.take()?).map(Some)
    }
}

impl<T> Future for RecvFuture<'_, T> {
    type Output = Option<T>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        let (Self { channel, ticket }, mut slot) = (&mut *self, None);
        let poll = if ticket.is_some() {
            channel.resume(Side::Recv, ticket, &mut slot, cx.waker())
        } else {
            let no_preempt = ready!(budget::spend_and(cx, NoPreemptGuard::on));
            channel.begin(no_preempt, Side::Recv, ticket, &mut slot, cx.waker())
        };
        noted(poll, cx.waker(), Self::REASON).map(|()| slot)
    }
}

impl<T> Drop for RecvFuture<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket {
            self.channel.leave(Side::Recv, ticket, &mut None);
        }
    }
}

/// The future of [`Sender::send`](super::Sender::send) and, with a borrowed slot as `S`, of
/// [`Sender::send_from`](super::Sender::send_from).
///
/// A send that is dropped has delivered nothing, with [one exception](super#giving-up) on a channel
/// of capacity 0.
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
    pub(super) ticket: Option<Ticket>,
    /// Empty while the value is on offer to a rendezvous.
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
        self.channel.looks_idle(Side::Send)
    }

    #[inline]
    fn is_waiting(&self) -> bool {
        self.ticket.is_some()
    }

    #[inline]
    fn is_rendezvous(&self) -> bool {
        self.channel.capacity == 0
    }

    #[inline(always)]
    fn use_buffer(&mut self, no_preempt: NoPreemptGuard) -> Option<Self::Output> {
        self.channel.use_buffer(no_preempt, Side::Send, self.slot.borrow_mut()).then_some(Ok(()))
    }

    #[inline]
    fn attempt(&mut self) -> Result<Self::Output, NotReady> {
        self.channel.attempt(Side::Send, self.slot.borrow_mut()).map(|()| self.outcome())
    }

    fn offer(&mut self, waker: &Waker) -> Poll<Self::Output> {
        let slot = self.slot.borrow_mut();
        assert!(self.ticket.is_some() || slot.is_some(), "{ENDED}");
        self.channel.poll(Side::Send, &mut self.ticket, slot, waker).map(|()| self.outcome())
    }

    #[inline(always)]
    fn withdraw(&mut self) -> Option<Self::Output> {
        let slot = self.slot.borrow_mut();
        self.channel.leave(Side::Send, self.ticket.take()?, slot);
        slot.is_none().then_some(Ok(()))
    }
}

impl<T, S: BorrowMut<Option<T>>> Future for SendFuture<'_, T, S> {
    type Output = Result<(), SendError<T>>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if self.ticket.is_some() {
            return noted(self.offer(cx.waker()), cx.waker(), Self::REASON);
        }
        let Self { channel, ticket, slot } = &mut *self;
        let slot = slot.borrow_mut();
        assert!(slot.is_some(), "{ENDED}");
        let no_preempt = ready!(budget::spend_and(cx, NoPreemptGuard::on));
        let poll = channel.begin(no_preempt, Side::Send, ticket, slot, cx.waker());
        noted(poll, cx.waker(), Self::REASON).map(|()| self.outcome())
    }
}

impl<T, S: BorrowMut<Option<T>>> Drop for SendFuture<'_, T, S> {
    #[inline]
    fn drop(&mut self) {
        if self.ticket.is_some() {
            self.abandon();
        }
    }
}

// The value is moved, never pinned.
impl<T, S: BorrowMut<Option<T>>> Unpin for SendFuture<'_, T, S> {}

impl<T> fmt::Debug for RecvFuture<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RecvFuture").field("waiting", &self.ticket.is_some()).finish()
    }
}

impl<T, S: BorrowMut<Option<T>>> fmt::Debug for SendFuture<'_, T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SendFuture").field("waiting", &self.ticket.is_some()).finish()
    }
}

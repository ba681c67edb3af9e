//! The two ends of a channel.

use super::channel::Channel;
use super::error::{TryRecvError, TrySendError};
use super::futures::{Operation, RecvFuture, SendFuture};
use super::state::Side;
use crate::waiters::Ticket;
use std::fmt;
use std::sync::Arc;

/// No buffer can reach this length.
const UNBOUNDED: usize = usize::MAX;

/// Makes a channel that buffers up to `capacity` values. With 0, each send waits for a receiver.
///
/// The buffer grows with use, so a large capacity reserves nothing.
///
/// ```
/// let (tx, rx) = gmp_runtime::chan::bounded(1);
/// assert!(tx.try_send("fits").is_ok());
/// assert!(tx.try_send("does not").is_err());
/// assert_eq!(rx.try_recv(), Ok("fits"));
/// ```
#[must_use]
pub fn bounded<T>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    let channel = Arc::new(Channel::new(capacity));
    (Sender { channel: Arc::clone(&channel) }, Receiver::of(channel))
}

/// Makes a channel whose sends never wait for room.
///
/// ```
/// let (tx, rx) = gmp_runtime::chan::unbounded();
/// (0..1000).for_each(|n| tx.try_send(n).unwrap());
/// assert_eq!((rx.len(), rx.capacity()), (1000, None));
/// ```
#[must_use]
pub fn unbounded<T>() -> (Sender<T>, Receiver<T>) {
    bounded(UNBOUNDED)
}

/// Sends on a channel. The channel closes when its last `Sender` is dropped.
///
/// ```
/// let (tx, rx) = gmp_runtime::chan::bounded(0);
/// for n in 1..=3 {
///     let tx = tx.clone();
///     gmp_runtime::spawn(async move { tx.send(n).await });
/// }
/// drop(tx); // Or the sum would wait for ever.
/// assert_eq!(rx.iter().sum::<u32>(), 6);
/// ```
pub struct Sender<T> {
    channel: Arc<Channel<T>>,
}

/// Receives from a channel. Each value goes to one receiver. When the last `Receiver` is dropped,
/// the channel closes and its buffered values are dropped.
///
/// ```
/// use gmp_runtime::{chan, go, prelude::*};
///
/// let (tx, rx) = chan::bounded(0);
/// let workers = [rx.clone(), rx].map(|jobs| go(move || jobs.iter().count()));
/// (0..10).for_each(|job| tx.send(job).wait().unwrap());
/// tx.close();
/// let [first, second] = workers.map(|worker| worker.wait().unwrap());
/// assert_eq!(first + second, 10);
/// ```
pub struct Receiver<T> {
    pub(super) channel: Arc<Channel<T>>,
    /// Its place while it waits as a `Stream`, which has no future to keep one in.
    pub(super) as_stream: Option<Ticket>,
    #[cfg(any(feature = "futures-io", feature = "tokio-io"))]
    pub(super) has_given_its_end: bool,
}

impl<T> Sender<T> {
    fn of(channel: Arc<Channel<T>>) -> Self {
        Self { channel }
    }

    /// Waits until `value` is buffered or, with no capacity, until a receiver has it.
    ///
    /// ```
    /// use gmp_runtime::chan::{self, SendError};
    ///
    /// # gmp_runtime::run(async {
    /// let (tx, rx) = chan::bounded(1);
    /// assert_eq!(tx.send(1).await, Ok(()));
    /// drop(rx);
    /// assert_eq!(tx.send(2).await, Err(SendError(2)));
    /// # });
    /// ```
    ///
    /// # Errors
    /// If the channel is closed first. The error holds the value.
    #[inline]
    pub fn send(&self, value: T) -> SendFuture<'_, T> {
        SendFuture { channel: &self.channel, ticket: None, slot: Some(value) }
    }

    /// Like [`send`](Self::send), but if the future is dropped before the value is sent, as an
    /// unchosen arm of a select is, the value stays in `slot`. If it ends, the slot is empty.
    ///
    /// ```
    /// let (tx, _rx) = gmp_runtime::chan::bounded(0);
    /// let mut slot = Some("kept");
    /// gmp_runtime::select_wait! {
    ///     _ = tx.send_from(&mut slot) => unreachable!("nobody is receiving"),
    ///     default => assert_eq!(slot, Some("kept")),
    /// }
    /// ```
    ///
    /// # Errors
    /// If the channel is closed first. The error holds the value.
    ///
    /// # Panics
    /// If `slot` is empty.
    #[inline]
    #[track_caller]
    pub fn send_from<'a>(
        &'a self,
        slot: &'a mut Option<T>,
    ) -> SendFuture<'a, T, &'a mut Option<T>> {
        assert!(slot.is_some(), "`send_from` got an empty slot: guard it with `slot.is_some()`");
        SendFuture { channel: &self.channel, ticket: None, slot }
    }

    /// Sends `value` if there is room or a receiver is waiting. If that receiver is dropped before it
    /// is polled, the value stays in the channel for the next.
    ///
    /// ```
    /// use gmp_runtime::chan::{self, TrySendError};
    ///
    /// let (tx, rx) = chan::bounded(0);
    /// assert_eq!(tx.try_send(1), Err(TrySendError::Full(1)));
    /// drop(rx);
    /// assert_eq!(tx.try_send(2), Err(TrySendError::Closed(2)));
    /// ```
    ///
    /// # Errors
    /// If the channel is full or closed. The error holds the value.
    #[inline]
    pub fn try_send(&self, value: T) -> Result<(), TrySendError<T>> {
        let mut slot = Some(value);
        let attempt = self.channel.attempt(Side::Send, &mut slot);
        match (slot, attempt) {
            (None, _) => Ok(()),
            (Some(value), Ok(())) => Err(TrySendError::Closed(value)),
            (Some(value), Err(_)) => Err(TrySendError::Full(value)),
        }
    }
}

impl<T> Receiver<T> {
    fn of(channel: Arc<Channel<T>>) -> Self {
        Self {
            channel,
            as_stream: None,
            #[cfg(any(feature = "futures-io", feature = "tokio-io"))]
            has_given_its_end: false,
        }
    }

    fn stop_waiting(&mut self) {
        if let Some(ticket) = self.as_stream.take() {
            self.channel.leave(Side::Stream, ticket, &mut None);
        }
    }

    /// Waits for the oldest value. Gives `None` once the channel is closed and drained.
    ///
    /// ```
    /// # gmp_runtime::run(async {
    /// let (tx, rx) = gmp_runtime::chan::bounded(1);
    /// tx.send("last").await.unwrap();
    /// drop(tx);
    /// assert_eq!(rx.recv().await, Some("last"));
    /// assert_eq!(rx.recv().await, None);
    /// # });
    /// ```
    #[inline]
    pub fn recv(&self) -> RecvFuture<'_, T> {
        RecvFuture { channel: &self.channel, ticket: None }
    }

    /// Takes the oldest value if that needs no wait.
    ///
    /// ```
    /// use gmp_runtime::chan::{self, TryRecvError};
    ///
    /// let (tx, rx) = chan::bounded::<u8>(1);
    /// assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
    /// drop(tx);
    /// assert_eq!(rx.try_recv(), Err(TryRecvError::Closed));
    /// ```
    ///
    /// # Errors
    /// If there is none. The error says whether one may still come.
    #[inline]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        self.recv().attempt().map_err(|_| TryRecvError::Empty)?.ok_or(TryRecvError::Closed)
    }
}

macro_rules! either_end {
    ($End:ident, $side:expr $(, $before_drop:ident)?) => {
        impl<T> $End<T> {
            /// Closes the channel for all its ends, and returns whether it was open. Waiting and
            /// later sends fail. Buffered values can still be received.
            pub fn close(&self) -> bool {
                self.channel.close()
            }

            /// Whether the channel is closed. It may still hold values.
            pub fn is_closed(&self) -> bool {
                self.channel.inspect(|values| values.closed)
            }

            /// How many values are buffered. Those that `try_send` has sent to waiting receivers can
            /// take this above the capacity.
            pub fn len(&self) -> usize {
                self.channel.inspect(|values| values.buffer.len())
            }

            /// Whether no value is buffered.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// How many values can be buffered, or `None` if there is no limit.
            pub fn capacity(&self) -> Option<usize> {
                Some(self.channel.capacity).filter(|&n| n != UNBOUNDED)
            }
        }

        impl<T> Clone for $End<T> {
            fn clone(&self) -> Self {
                self.channel.add_end($side);
                Self::of(Arc::clone(&self.channel))
            }
        }

        impl<T> Drop for $End<T> {
            fn drop(&mut self) {
                $(self.$before_drop();)?
                self.channel.remove_end($side);
            }
        }

        impl<T> fmt::Debug for $End<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($End))
                    .field("len", &self.len())
                    .field("capacity", &self.capacity())
                    .field("closed", &self.is_closed())
                    .finish()
            }
        }
    };
}

either_end!(Sender, Side::Send);
either_end!(Receiver, Side::Recv, stop_waiting);

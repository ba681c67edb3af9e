//! Channels and locks, as the workloads use them.

use std::fmt::Debug;

/// A bounded channel of numbers with one sender and one receiver.
pub trait Channel: 'static {
    /// The sending end.
    type Sender: Send + 'static;
    /// The receiving end.
    type Receiver: Send + 'static;
    /// Why a send failed.
    type Closed: Debug + Send;

    /// Makes a channel.
    fn bounded(capacity: usize) -> (Self::Sender, Self::Receiver);

    /// Waits for room, and sends `value`.
    fn send(
        sender: &mut Self::Sender,
        value: u64,
    ) -> impl Future<Output = Result<(), Self::Closed>> + Send;

    /// Waits for a value, or for the channel to close.
    fn recv(receiver: &mut Self::Receiver) -> impl Future<Output = Option<u64>> + Send;
}

/// A channel with many senders and many receivers.
pub trait SharedChannel: Channel<Sender: Clone, Receiver: Sync> {
    /// [`Channel::recv`], for one of many.
    fn recv_shared(receiver: &Self::Receiver) -> impl Future<Output = Option<u64>> + Send;
}

/// A channel that can be waited on together with others.
pub trait Select: Channel {
    /// Receives from one of the channels, with a fair choice among those that are ready.
    fn select(receivers: &mut [Self::Receiver; 4]) -> impl Future<Output = Option<u64>> + Send;
}

/// A number behind a mutex whose waiters leave their threads free.
pub trait Counter: Send + Sync + 'static {
    /// Starts at zero.
    fn zero() -> Self;

    /// Locks, adds one and unlocks. Returns the earlier value.
    fn increment(&self) -> impl Future<Output = u64> + Send;
}

/// The critical section of every [`Counter`].
#[cfg(any(
    feature = "gmp",
    feature = "may",
    feature = "smol",
    feature = "threads",
    feature = "tokio"
))]
#[inline]
pub(crate) fn add_one(count: &mut u64) -> u64 {
    std::mem::replace(count, *count + 1)
}

/// gmp and tokio name their operations alike. This implements the traits with the `Sender`,
/// `Receiver` and `Mutex` that are in scope.
#[cfg(any(feature = "gmp", feature = "tokio"))]
macro_rules! own_primitives {
    ($name:ident, $bounded:path, $closed:ty, $runtime:ident) => {
        impl Channel for $name {
            type Sender = Sender<u64>;
            type Receiver = Receiver<u64>;
            type Closed = $closed;

            fn bounded(capacity: usize) -> (Sender<u64>, Receiver<u64>) {
                $bounded(capacity)
            }

            fn send(to: &mut Sender<u64>, value: u64) -> impl Future<Output = Result<(), $closed>> {
                to.send(value)
            }

            fn recv(receiver: &mut Receiver<u64>) -> impl Future<Output = Option<u64>> {
                receiver.recv()
            }
        }

        impl Select for $name {
            async fn select([a, b, c, d]: &mut [Receiver<u64>; 4]) -> Option<u64> {
                $runtime::select! {
                    value = a.recv() => value,
                    value = b.recv() => value,
                    value = c.recv() => value,
                    value = d.recv() => value,
                }
            }
        }

        impl Counter for Mutex<u64> {
            fn zero() -> Self {
                Self::new(0)
            }

            async fn increment(&self) -> u64 {
                add_one(&mut *self.lock().await)
            }
        }
    };
}

#[cfg(any(feature = "gmp", feature = "tokio"))]
pub(crate) use own_primitives;

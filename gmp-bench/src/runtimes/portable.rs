//! smol's channel and mutex, which work under any executor.

use async_channel::{Receiver, SendError, Sender};
use futures_lite::future::race;

use crate::contender::primitives::{Channel, Counter, Select, SharedChannel, add_one};

/// The `async-channel` crate.
#[derive(Debug)]
pub struct AsyncChannel;

impl Channel for AsyncChannel {
    type Sender = Sender<u64>;
    type Receiver = Receiver<u64>;
    type Closed = SendError<u64>;

    fn bounded(capacity: usize) -> (Sender<u64>, Receiver<u64>) {
        async_channel::bounded(capacity)
    }

    fn send(to: &mut Sender<u64>, value: u64) -> impl Future<Output = Result<(), Self::Closed>> {
        to.send(value)
    }

    fn recv(receiver: &mut Receiver<u64>) -> impl Future<Output = Option<u64>> {
        Self::recv_shared(receiver)
    }
}

impl SharedChannel for AsyncChannel {
    async fn recv_shared(receiver: &Receiver<u64>) -> Option<u64> {
        receiver.recv().await.ok()
    }
}

impl Select for AsyncChannel {
    async fn select([a, b, c, d]: &mut [Receiver<u64>; 4]) -> Option<u64> {
        race(race(a.recv(), b.recv()), race(c.recv(), d.recv())).await.ok()
    }
}

impl Counter for async_lock::Mutex<u64> {
    fn zero() -> Self {
        Self::new(0)
    }

    async fn increment(&self) -> u64 {
        add_one(&mut *self.lock().await)
    }
}

//! The memory that a waiting G holds.

use anyhow::Result;

use super::latch::Latch;
use crate::contender::Runtime;
use crate::contender::primitives::{Channel, SharedChannel};
use crate::measure::{Metrics, footprint};

const CAPACITY: usize = 128;

type Door<R> = <<R as Runtime>::SharedChannel as Channel>::Sender;

/// All that the waiting Gs share, so that each holds one pointer.
pub(super) struct Room<R: Runtime> {
    gs: u64,
    arrived: Latch,
    left: Latch,
    receiver: <R::SharedChannel as Channel>::Receiver,
}

impl<R: Runtime> Room<R> {
    pub(super) fn new(gs: u64) -> (&'static Self, Door<R>) {
        let (door, receiver) = R::SharedChannel::bounded(CAPACITY);
        let room = Self { gs, arrived: Latch::default(), left: Latch::default(), receiver };
        room.arrived.expect(gs);
        room.left.expect(gs);
        (Box::leak(Box::new(room)), door)
    }

    /// The life of one G.
    #[expect(clippy::manual_async_fn, reason = "an `async fn` would store its argument twice")]
    pub(super) fn stay(&'static self) -> impl Future<Output = ()> + Send {
        async move {
            self.arrived.count_down();
            R::SharedChannel::recv_shared(&self.receiver).await.expect("the root sends");
            self.left.count_down();
        }
    }

    /// Waits until all the Gs are in. None can end before [`Self::empty`].
    pub(super) async fn fill(&self) {
        R::wait(self.arrived.wait()).await;
    }

    pub(super) async fn empty(&self, mut door: Door<R>) {
        for value in 0..self.gs {
            R::SharedChannel::send(&mut door, value).await.expect("the Gs wait");
        }
        R::wait(self.left.wait()).await;
    }
}

pub(super) async fn run<R: Runtime>(gs: u64) -> Result<Metrics> {
    let (room, door) = Room::<R>::new(gs);
    let before = footprint()?;
    (0..gs).for_each(|_| R::detach(room.stay()));
    room.fill().await;
    let used = footprint()?.saturating_sub(before);
    room.empty(door).await;
    Ok(Metrics::default().with("memory_per_g", used as f64 / gs as f64))
}

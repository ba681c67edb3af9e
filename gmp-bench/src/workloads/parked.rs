//! The memory that a waiting G holds.

use anyhow::Result;

use super::latch::Latch;
use crate::contender::Runtime;
use crate::contender::primitives::{Channel, SharedChannel};
use crate::measure::{Metrics, footprint};

const CAPACITY: usize = 128;

type ReleaseSender<R> = <<R as Runtime>::SharedChannel as Channel>::Sender;

/// All that the waiting Gs share, so that each holds one pointer.
pub(super) struct WaitState<R: Runtime> {
    gs: u64,
    arrived: Latch,
    left: Latch,
    receiver: <R::SharedChannel as Channel>::Receiver,
}

impl<R: Runtime> WaitState<R> {
    pub(super) fn new(gs: u64) -> (&'static Self, ReleaseSender<R>) {
        let (release, receiver) = R::SharedChannel::bounded(CAPACITY);
        let waiting = Self { gs, arrived: Latch::default(), left: Latch::default(), receiver };
        waiting.arrived.expect(gs);
        waiting.left.expect(gs);
        (Box::leak(Box::new(waiting)), release)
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

    pub(super) async fn empty(&self, mut release: ReleaseSender<R>) {
        for value in 0..self.gs {
            R::SharedChannel::send(&mut release, value).await.expect("the Gs wait");
        }
        R::wait(self.left.wait()).await;
    }
}

pub(super) async fn run<R: Runtime>(gs: u64) -> Result<Metrics> {
    let (waiting, release) = WaitState::<R>::new(gs);
    let before = footprint()?;
    (0..gs).for_each(|_| R::detach(waiting.stay()));
    waiting.fill().await;
    let used = footprint()?.saturating_sub(before);
    waiting.empty(release).await;
    Ok(Metrics::default().with("memory_per_g", used as f64 / gs as f64))
}

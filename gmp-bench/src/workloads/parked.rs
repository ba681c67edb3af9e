//! The memory that a waiting G holds.

use anyhow::Result;

use super::latch::Latch;
use crate::measure::{Metrics, footprint};
use crate::runtimes::Runtime;
use crate::runtimes::primitives::{Channel, SharedChannel};

const CAPACITY: usize = 128;

/// All that the Gs share, so that each holds one pointer.
struct Room<Receiver> {
    arrived: Latch,
    left: Latch,
    receiver: Receiver,
}

pub(super) async fn run<R: Runtime>(gs: u64) -> Result<Metrics> {
    let (mut sender, receiver) = R::SharedChannel::bounded(CAPACITY);
    let room = Room { arrived: Latch::default(), left: Latch::default(), receiver };
    let room = &*Box::leak(Box::new(room));
    room.arrived.expect(gs);
    room.left.expect(gs);

    let before = footprint()?;
    for _ in 0..gs {
        R::detach(async move {
            room.arrived.count_down();
            R::SharedChannel::recv_shared(&room.receiver).await.expect("the root sends");
            room.left.count_down();
        });
    }
    R::wait(room.arrived.wait()).await;
    let used = footprint()?.saturating_sub(before);

    // No G can have ended before the measurement, since each needs one of these values.
    for value in 0..gs {
        R::SharedChannel::send(&mut sender, value).await.expect("the Gs wait");
    }
    R::wait(room.left.wait()).await;
    Ok(Metrics::default().with("memory_per_g", used as f64 / gs as f64))
}

//! How punctual timers are, and what one costs that never fires.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use super::latch::Latch;
use super::yielding;
use crate::contender::AsyncRuntime;
use crate::measure::{Metrics, lateness_of};

const SHORT_SLEEP: Duration = Duration::from_micros(100);

/// 100,000 deadlines this far apart span half a second.
const SPACING: Duration = Duration::from_micros(5);

/// A prime, which shuffles the order in which the deadlines are set.
const STRIDE: u64 = 7919;

const NEVER_REACHED: Duration = Duration::from_secs(60);

async fn sleep_until<R: AsyncRuntime>(deadline: Instant) -> Duration {
    R::sleep_until(deadline).await;
    lateness_of(Instant::now(), deadline)
}

pub(super) async fn short_sleeps<R: AsyncRuntime>(sleeps: u64) -> Metrics {
    let mut lateness = Vec::with_capacity(sleeps as usize);
    for _ in 0..sleeps {
        lateness.push(sleep_until::<R>(Instant::now() + SHORT_SLEEP).await);
    }
    Metrics::of_lateness(lateness)
}

/// The Gs have as long to fall asleep as their deadlines span. They report through slots, because
/// joining them would add wake-ups to the ones being measured.
pub(super) async fn many_sleeps<R: AsyncRuntime>(sleeps: u64) -> Metrics {
    let slots: &[OnceLock<Duration>] = vec![OnceLock::new(); sleeps as usize].leak();
    let latch = Latch::leak();
    latch.expect(sleeps);
    let first = Instant::now() + SPACING * sleeps as u32;
    for (index, slot) in (0..).zip(slots) {
        let deadline = first + SPACING * (index * STRIDE % sleeps) as u32;
        R::detach(async move {
            slot.set(sleep_until::<R>(deadline).await).expect("the G runs once");
            latch.count_down();
        });
    }
    latch.wait().await;
    Metrics::of_lateness(slots.iter().map(|slot| *slot.get().expect("the G woke")).collect())
}

pub(super) async fn timeouts<R: AsyncRuntime>(size: u64) -> Metrics {
    yielding::share_among_gs::<R, _>(size, |times| async move {
        let mut in_time = 0;
        for _ in 0..times {
            in_time += u64::from(R::timeout(NEVER_REACHED, R::yield_now()).await.is_some());
        }
        in_time
    })
    .await
}

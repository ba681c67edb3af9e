//! The cost of one trip through the scheduler.

use super::sum_joined;
use crate::contender::Runtime;
use crate::measure::{Metrics, Stopwatch};

const GS: u64 = 200;

pub(super) async fn run<R: Runtime>(size: u64) -> Metrics {
    share_among_gs::<R, _>(size, yield_repeatedly::<R>).await
}

/// Times `size` operations. Each G is told how many are its share, and returns how many it did.
pub(super) async fn share_among_gs<R: Runtime, G>(size: u64, g: impl Fn(u64) -> G) -> Metrics
where
    G: Future<Output = u64> + Send + 'static,
{
    let each = size.div_ceil(GS);
    let watch = Stopwatch::start();
    let handles: Vec<_> = (0..GS).map(|_| R::spawn(g(each))).collect();
    let done = sum_joined::<R>(handles).await;
    assert_eq!(done, each * GS);
    watch.per_op(done)
}

async fn yield_repeatedly<R: Runtime>(times: u64) -> u64 {
    let mut resumed = 0;
    while resumed < times {
        R::yield_now().await;
        resumed += 1;
    }
    resumed
}

//! The cost of one trip through the scheduler.

use super::sum_joined;
use crate::measure::{Metrics, Stopwatch};
use crate::runtimes::Runtime;

const GS: u64 = 200;

pub(super) async fn run<R: Runtime>(size: u64) -> Metrics {
    let each = size.div_ceil(GS);
    let watch = Stopwatch::start();
    let handles: Vec<_> = (0..GS).map(|_| R::spawn(yield_repeatedly::<R>(each))).collect();
    let yields = sum_joined::<R>(handles).await;
    assert_eq!(yields, each * GS);
    watch.per_op(yields)
}

async fn yield_repeatedly<R: Runtime>(times: u64) -> u64 {
    let mut resumed = 0;
    while resumed < times {
        R::yield_now().await;
        resumed += 1;
    }
    resumed
}

//! Gs that contend for one lock.

use crate::contender::Runtime;
use crate::contender::primitives::Counter;
use crate::measure::{Metrics, Stopwatch};

const LOCKERS: u64 = 8;

pub(super) async fn run<R: Runtime>(size: u64) -> Metrics {
    let each = size.div_ceil(LOCKERS);
    let counter = &*Box::leak(Box::new(R::Counter::zero()));
    let locker = move || async move {
        for _ in 0..each {
            counter.increment().await;
        }
    };
    let watch = Stopwatch::start();
    let lockers: Vec<_> = (0..LOCKERS).map(|_| R::spawn(locker())).collect();
    for locker in lockers {
        R::join(locker).await;
    }
    let metrics = watch.per_op(each * LOCKERS);
    assert_eq!(counter.increment().await, each * LOCKERS);
    metrics
}

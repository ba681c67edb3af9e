use crate::common::on_every_runtime;
use gmp_runtime::{spawn, time};
use std::time::{Duration, Instant};

#[test]
fn no_sleep_ends_early() {
    on_every_runtime(&[1, 2], |rt| {
        rt.block_on(async {
            let sleeper = |n: u64| async move {
                let (began, duration) = (Instant::now(), Duration::from_nanos(n * 4_999));
                time::sleep(duration).await;
                assert!(began.elapsed() >= duration);
            };
            for g in (0..2_000).map(|n| spawn(sleeper(n))).collect::<Vec<_>>() {
                g.await.unwrap();
            }
            sleeper(100).await;
        });
    });
}

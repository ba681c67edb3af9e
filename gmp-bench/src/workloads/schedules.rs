//! How fast a small test is run under one random schedule after another.
//!
//! In the test, three tasks each take a lock four times, and are joined.

use std::sync::Arc;
use std::time::Instant;

use crate::measure::Metrics;

const TASKS: usize = 3;
const LOCKS: usize = 4;

fn rate(count: u64, run_all: impl FnOnce()) -> Metrics {
    let began = Instant::now();
    run_all();
    Metrics::default().with("schedules", count as f64 / began.elapsed().as_secs_f64())
}

/// A runtime for each seed, as `#[gmp_runtime::test]` has.
#[cfg(feature = "gmp")]
pub fn on_gmp(count: u64) -> Metrics {
    use gmp_runtime::sync::Mutex;

    let test = async || {
        let counter = Arc::new(Mutex::new(0));
        let tasks = [(); TASKS].map(|()| {
            let counter = Arc::clone(&counter);
            gmp_runtime::spawn(async move {
                for _ in 0..LOCKS {
                    *counter.lock().await += 1;
                }
            })
        });
        for task in tasks {
            task.await.expect("the G finishes");
        }
        assert_eq!(*counter.lock().await, TASKS * LOCKS);
    };
    let runtime = |seed| gmp_runtime::Runtime::builder().deterministic(seed).build();
    rate(count, || (0..count).for_each(|seed| runtime(seed).expect("it starts").block_on(test())))
}

/// With shuttle's own tasks and lock, and its random scheduler.
#[cfg(feature = "shuttle")]
pub fn on_shuttle(count: u64) -> Metrics {
    use shuttle::future;
    use shuttle::sync::Mutex;

    let test = async || {
        let counter = Arc::new(Mutex::new(0));
        let tasks = [(); TASKS].map(|()| {
            let counter = Arc::clone(&counter);
            future::spawn(async move {
                for _ in 0..LOCKS {
                    *counter.lock().expect("no holder panics") += 1;
                }
            })
        });
        for task in tasks {
            task.await.expect("the task finishes");
        }
        assert_eq!(*counter.lock().expect("no holder panics"), TASKS * LOCKS);
    };
    rate(count, || shuttle::check_random(move || future::block_on(test()), count as usize))
}

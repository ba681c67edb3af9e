//! Zero and enormous durations, in every call that takes one.

use crate::common::{on_every_backend, on_every_runtime};
use crate::support::{HOUR, MS, poll_with, start};
use gmp_runtime::prelude::*;
use gmp_runtime::{Runtime, time};
use std::future::pending;
use std::sync::mpsc::TryRecvError;
use std::task::Waker;
use std::time::{Duration, Instant};
use std::{array, thread};

/// The largest, and those around where 64 bits of nanoseconds run out.
const ENORMOUS: [Duration; 4] = [
    Duration::MAX,
    Duration::from_nanos(u64::MAX),
    Duration::from_nanos(u64::MAX - 1_000_000_000_000),
    Duration::from_nanos(i64::MAX as u64),
];

fn later_timers_work(rt: &Runtime) {
    let began = Instant::now();
    rt.block_on(rt.spawn(time::sleep(5 * MS))).unwrap();
    assert!(began.elapsed() >= 5 * MS);
}

#[test]
fn enormous_durations_never_fire() {
    on_every_runtime(&[1, 2], |rt| {
        for duration in ENORMOUS {
            let far = Instant::now().checked_add(duration).unwrap_or(Instant::now() + HOUR);
            let mut sleeps = [time::sleep(duration), time::sleep_until(far), time::sleep(HOUR)];
            let mut tickers = [time::ticker(duration), time::ticker(MS)];
            let mut limits = [pending::<()>().timeout(duration), pending().timeout_at(far)];
            tickers[1].reset(duration);
            let mut all = Vec::new();
            rt.block_on(async {
                all.extend(sleeps.iter_mut().map(start));
                all.extend(tickers.iter_mut().map(|ticker| start(&mut ticker.tick())));
                all.extend(limits.iter_mut().map(start));
            });
            sleeps[2].reset(far);
            later_timers_work(&rt);
            assert!(all.iter().all(|wakes| wakes.try_recv() == Err(TryRecvError::Empty)));
            sleeps[0].reset(Instant::now());
            all[0].recv().unwrap();
        }
    });
}

#[test]
fn zero_has_already_passed() {
    on_every_runtime(&[1], |rt| {
        let (zero, noop) = (Duration::ZERO, Waker::noop());
        let mut tickers = [time::ticker(zero), time::ticker(HOUR)];
        tickers[1].reset(zero);
        rt.block_on(async {
            assert!(poll_with(&mut time::sleep(zero), noop).is_ready());
            assert!(poll_with(&mut pending::<()>().timeout(zero), noop).is_ready());
            for ticker in &mut tickers {
                assert!((0..1_000).all(|_| poll_with(&mut ticker.tick(), noop).is_ready()));
            }
        });
        later_timers_work(&rt);
    });
}

#[test]
fn the_builder_and_shutdown_take_any_duration() {
    on_every_backend(|builder| {
        for duration in ENORMOUS.into_iter().chain([Duration::ZERO]) {
            let builder = builder.clone().procs(2);
            for builder in
                [builder.clone().time_slice(duration), builder.thread_keep_alive(duration)]
            {
                let rt = builder.build().unwrap();
                // Long runs and spare threads are what make the scheduler use these settings.
                let blockers: [_; 3] =
                    array::from_fn(|_| rt.spawn(async { thread::sleep(3 * MS) }));
                let began = Instant::now();
                let hog = rt.spawn(async move { while began.elapsed() < 5 * MS {} });
                later_timers_work(&rt);
                blockers.into_iter().chain([hog]).for_each(|g| rt.block_on(g).unwrap());
                let sleeper = rt.spawn(time::sleep(duration.max(HOUR)));
                let report = rt.shutdown(duration);
                assert!(report.is_clean() || duration.is_zero(), "{report}");
                assert!(gmp_runtime::run(sleeper).unwrap_err().is_cancelled());
            }
        }
    });
}

//! Phase, skipping and reset.

use crate::common::{on_every_runtime, on_seeds};
use crate::support::{HOUR, MS, poll_with, start};
use gmp_runtime::time;
use std::task::Waker;
use std::time::Instant;

#[test]
fn ticks_keep_their_phase_and_are_never_early() {
    on_every_runtime(&[1, 2], |rt| {
        let ticking = rt.spawn(async {
            let mut last = Instant::now();
            let mut ticker = time::ticker(MS);
            let first = ticker.tick().await;
            assert!(first >= last + MS);
            last = first;
            for _ in 0..20 {
                let due = ticker.tick().await;
                assert!(last < due && due <= Instant::now());
                assert_eq!((due - first).as_nanos() % MS.as_nanos(), 0);
                last = due;
            }
        });
        rt.block_on(ticking).unwrap();
    });
}

#[test]
fn a_slow_caller_gets_one_late_tick_and_skips_the_rest() {
    on_seeds(|| async {
        let (mut ticker, began) = (time::ticker(2 * MS), time::now());
        time::sleep(21 * MS).await;
        assert_eq!((ticker.tick().await - began, time::now() - began), (2 * MS, 21 * MS));
        assert_eq!((ticker.tick().await - began, time::now() - began), (22 * MS, 22 * MS));
    });
}

#[test]
fn a_reset_drops_the_due_tick_and_wakes_the_waiter_at_the_new_period() {
    on_seeds(|| async {
        let mut ticker = time::ticker(MS);
        time::sleep(2 * MS).await;
        ticker.reset(HOUR);
        let (wakes, began) = (start(&mut ticker.tick()), time::now());
        ticker.reset(2 * MS);
        assert_eq!(ticker.period(), 2 * MS);
        time::sleep(3 * MS).await;
        assert_eq!(wakes.try_recv(), Ok(began + 2 * MS));
        assert!(poll_with(&mut ticker.tick(), Waker::noop()).is_ready());
    });
}

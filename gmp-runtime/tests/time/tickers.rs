//! Phase, skipping and reset.

use crate::common::on_every_runtime;
use crate::support::{HOUR, MS, poll_with, start};
use gmp_runtime::time;
use std::task::Waker;
use std::thread;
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
    on_every_runtime(&[1], |rt| {
        let mut ticker = time::ticker(MS);
        thread::sleep(10 * MS);
        let before = Instant::now();
        let late = rt.block_on(ticker.tick());
        let after = Instant::now();
        let next = rt.block_on(ticker.tick());
        assert!(late + 9 * MS <= before);
        assert!(before < next && next <= after + MS);
        assert_eq!((next - late).as_nanos() % MS.as_nanos(), 0);
    });
}

#[test]
fn a_reset_drops_the_due_tick_and_wakes_the_waiter_at_the_new_period() {
    on_every_runtime(&[1], |rt| {
        let mut ticker = time::ticker(MS);
        thread::sleep(2 * MS);
        ticker.reset(HOUR);
        let wakes = rt.block_on(async { start(&mut ticker.tick()) });
        let began = Instant::now();
        ticker.reset(2 * MS);
        assert_eq!(ticker.period(), 2 * MS);
        assert!(wakes.recv().unwrap() >= began + 2 * MS);
        assert!(poll_with(&mut ticker.tick(), Waker::noop()).is_ready());
    });
}

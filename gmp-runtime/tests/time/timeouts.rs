//! Which of a future and its time limit wins.

use crate::common::{on_every_runtime, on_seeds};
use crate::support::{HOUR, MS, poll_with, start};
use gmp_runtime::prelude::*;
use gmp_runtime::time::{self, TimedOut};
use gmp_runtime::{spawn, yield_now};
use std::future::{pending, ready};
use std::io;
use std::sync::mpsc::TryRecvError;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

#[test]
fn the_earlier_of_future_and_limit_wins() {
    on_seeds(|| async {
        let began = time::now();
        assert_eq!(time::sleep(MS).timeout(HOUR).await, Ok(()));
        assert_eq!(time::sleep(HOUR).timeout(MS).await, Err(TimedOut));
        assert_eq!(time::now() - began, 2 * MS);
        assert_eq!(pending::<()>().timeout_at(began + 5 * MS).await, Err(TimedOut));
        assert_eq!(pending::<()>().timeout(MS).timeout(HOUR).await, Ok(Err(TimedOut)));
        assert_eq!(time::now() - began, 6 * MS);
    });
}

#[test]
fn a_ready_future_wins_past_the_limit() {
    let mut late = ready(7).timeout_at(Instant::now() - HOUR);
    assert_eq!(poll_with(&mut late, Waker::noop()), Poll::Ready(Ok(7)));
}

#[test]
fn the_limit_holds_when_the_future_spends_the_whole_budget() {
    on_every_runtime(&[1, 2], |rt| {
        let greedy = async {
            loop {
                time::sleep(Duration::ZERO).await;
            }
        };
        assert!(rt.block_on(rt.spawn(greedy.timeout(2 * MS))).unwrap().is_err());
    });
}

#[test]
fn finishing_cancels_the_timer_before_the_drop() {
    on_every_runtime(&[1], |rt| {
        let mut limited = yield_now().timeout(HOUR);
        let wakes = rt.block_on(async { start(&mut limited) });
        assert_eq!(poll_with(&mut limited, Waker::noop()), Poll::Ready(Ok(())));
        assert!(wakes.try_recv().is_ok(), "the yield wakes once");
        assert_eq!(wakes.try_recv(), Err(TryRecvError::Disconnected));
    });
}

#[test]
fn cancelling_races_with_firing_and_loses_no_timer() {
    on_every_runtime(&[2, 4], |rt| {
        let racer = |seed: u64| async move {
            for round in 0..100 {
                let limit = Duration::from_micros((seed * 31 + round * 17) % 100);
                let (began, sleep_time) = (Instant::now(), Duration::from_micros(50));
                let slept = time::sleep(sleep_time).timeout(limit).await.is_ok();
                assert!(began.elapsed() >= if slept { sleep_time } else { limit });
            }
        };
        rt.block_on(async {
            for g in (0..32).map(|seed| spawn(racer(seed))).collect::<Vec<_>>() {
                g.await.unwrap();
            }
        });
    });
}

#[test]
fn timing_out_is_an_io_error_of_that_kind() {
    let error = io::Error::from(TimedOut);
    assert_eq!((error.kind(), error.to_string().as_str()), (io::ErrorKind::TimedOut, "timed out"));
}

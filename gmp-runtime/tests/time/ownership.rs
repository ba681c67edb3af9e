//! Which runtime a timer belongs to, and what happens when that ends.

use crate::common::{on_every_backend, on_every_runtime, watched};
use crate::support::{HOUR, MS, foreign_block_on, poll_with, reporting_waker, start, waker_fn};
use gmp_runtime::prelude::*;
use gmp_runtime::{Handle, time};
use std::future::{pending, poll_fn};
use std::sync::mpsc;
use std::task::Poll;
use std::time::Instant;

#[test]
fn timers_work_on_a_plain_thread_under_another_executor() {
    watched("the default runtime", || {
        let began = Instant::now();
        foreign_block_on(time::sleep(MS));
        foreign_block_on(time::ticker(MS).tick());
        assert!(foreign_block_on(pending::<()>().timeout(MS)).is_err());
        assert!(began.elapsed() >= 3 * MS);
    });
}

#[test]
fn a_timer_stays_with_the_runtime_that_first_polled_it() {
    on_every_backend(|builder| {
        let [first, second] = [3, 1].map(|procs| builder.clone().procs(procs).build().unwrap());
        let (report, fired_by) = mpsc::channel();
        let waker = waker_fn(move || report.send(Handle::current().procs()).unwrap());
        let mut sleep = second.block_on(poll_fn(|_| Poll::Ready(time::sleep(HOUR))));
        for rt in [&first, &second] {
            sleep.reset(Instant::now() + HOUR);
            rt.block_on(async { assert!(poll_with(&mut sleep, &waker).is_pending()) });
            second.block_on(async { sleep.reset(Instant::now()) });
            assert_eq!(fired_by.recv(), Ok(3));
        }
    });
}

#[test]
fn a_timer_that_outlives_its_runtime_moves_and_is_not_early() {
    on_every_runtime(&[1, 2], |rt| {
        let (mut sleep, (waker, wakes)) = (time::sleep(HOUR), reporting_waker());
        rt.block_on(async { assert!(poll_with(&mut sleep, &waker).is_pending()) });
        assert!(rt.shutdown(HOUR).is_clean());
        wakes.recv().unwrap();
        assert!(poll_with(&mut sleep, &waker).is_pending());
        sleep.reset(Instant::now() + 2 * MS);
        assert!(wakes.recv().unwrap() >= sleep.deadline());
    });
}

#[test]
fn a_timer_can_be_reset_or_dropped_after_its_runtime() {
    on_every_runtime(&[1], |rt| {
        let mut sleeps = [time::sleep(HOUR), time::sleep(HOUR)];
        let _wakes = rt.block_on(async { sleeps.each_mut().map(start) });
        drop(rt);
        let ([mut kept, _], deadline) = (sleeps, Instant::now() + 2 * MS);
        kept.reset(deadline);
        foreign_block_on(kept);
        assert!(Instant::now() >= deadline);
    });
}

#[test]
fn sleeps_go_on_through_a_shutdown_from_another_thread() {
    on_every_runtime(&[1, 2], |rt| {
        let (handle, (started, running)) = (rt.handle().clone(), mpsc::channel());
        let stopper = std::thread::spawn(move || running.recv().map(|()| rt.shutdown(HOUR)));
        handle.block_on(async {
            let mut rounds_after = 0;
            while rounds_after < 3 {
                rounds_after += usize::from(stopper.is_finished());
                let began = Instant::now();
                time::sleep(MS / 4).await;
                assert!(began.elapsed() >= MS / 4);
                _ = started.send(());
            }
        });
        assert!(stopper.join().unwrap().unwrap().is_clean());
    });
}

//! What the seed does not control still works.

use crate::common::watched;
use crate::{MS, runtime, with_seed};
use gmp_runtime::prelude::*;
use gmp_runtime::{JoinSet, Runtime, blocking, chan, go, spawn, time};
use std::sync::mpsc;
use std::thread;

#[test]
fn another_thread_can_wake_a_g() {
    let (tx, rx) = chan::bounded(1);
    let (ask, asked) = mpsc::channel();
    thread::spawn(move || asked.recv().map(|()| tx.try_send(7)));
    let answer = async move {
        ask.send(()).unwrap();
        rx.recv().await
    };
    assert_eq!(with_seed(0, async { spawn(answer).await.unwrap() }), Some(7));
}

#[test]
fn a_call_that_blocks_on_another_g_lets_that_run() {
    for is_declared in [true, false] {
        let answer = with_seed(0, async {
            let ((tx, rx), (ask, asked)) = (mpsc::channel(), chan::bounded(1));
            spawn(async move { asked.recv().await.map(|()| tx.send(7)) });
            let blocker = spawn(async move {
                ask.try_send(()).unwrap();
                if is_declared { blocking(|| rx.recv()) } else { rx.recv() }
            });
            blocker.await.unwrap()
        });
        assert_eq!(answer, Ok(7));
    }
}

#[test]
fn gs_run_in_the_end_for_a_thread_that_waits_outside_block_on() {
    let (rt, (tx, rx)) = (runtime(0), mpsc::channel());
    rt.spawn(async move {
        time::sleep(MS).await;
        tx.send(7)
    });
    assert_eq!(watched("the G", || rx.recv()), Ok(7));
}

#[test]
fn a_threads_hook_can_wait_for_what_is_ready() {
    let builder = Runtime::builder().deterministic(0).on_thread_start(|| async {}.wait());
    let sleepers = async {
        let gs = (0..3).map(|_| go(|| time::sleep(MS).wait()));
        JoinSet::from_iter(gs).join_all().await
    };
    assert_eq!(watched("the hooks", || builder.build().unwrap().block_on(sleepers)).len(), 3);
}

#[test]
fn two_threads_can_be_in_block_on_at_once() {
    let (rt, (tx, rx)) = (runtime(0), chan::bounded(0));
    let both = std::sync::Barrier::new(2);
    watched("the guests", || {
        thread::scope(|s| {
            s.spawn(|| (both.wait(), rt.block_on(tx.send(7))));
            both.wait();
            assert_eq!(rt.block_on(rx.recv()), Some(7));
        });
    });
}

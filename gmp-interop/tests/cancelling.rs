//! Channel operations that other crates' wrappers give up on, or that ours reach through theirs.

#[path = "../../gmp-runtime/tests/common/mod.rs"]
mod common;

use common::waiters::{Manual, with_timers_stopped};
use common::{fewer, in_g, join_all, on_every_runtime, spawn_many};
use futures_util::stream::{FuturesUnordered, StreamExt};
use gmp_runtime::chan::{self, Receiver, Sender};
use gmp_runtime::prelude::*;
use gmp_runtime::{Ctx, Runtime, select, spawn, time};
use std::future::{pending, poll_fn};
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

async fn submit(tx: &Sender<usize>, job: usize) {
    tx.send(job).await.unwrap();
}

async fn next_job(rx: &Receiver<usize>) -> Option<usize> {
    rx.recv().await
}

/// Four senders repeat each send until `try_to_send` says that it happened. Each value must arrive
/// once, and each sender's in order.
fn retry_until_sent<F>(
    rt: &Runtime,
    capacity: usize,
    try_to_send: fn(Sender<usize>, usize, Duration) -> F,
) where
    F: Future<Output = bool> + Send + 'static,
{
    let (each, (tx, rx)) = (fewer(1500), chan::bounded(capacity));
    let senders = spawn_many(rt, 4, |sender| {
        let tx = tx.clone();
        async move {
            for job in sender * each..(sender + 1) * each {
                let mut limit = Duration::from_micros(job as u64 % 8);
                while !try_to_send(tx.clone(), job, limit).await {
                    limit += Duration::from_micros(2);
                }
            }
        }
    });
    drop(tx);
    let mut received = Vec::from_iter(rx);
    join_all(rt, senders);
    received.sort_by_key(|job| job / each);
    assert!(received.iter().copied().eq(0..4 * each), "{} values for {}", received.len(), 4 * each);
}

#[test]
fn a_buffered_send_that_any_wrapper_gives_up_on_has_delivered_nothing() {
    on_every_runtime(&[2], |rt| {
        retry_until_sent(&rt, 1, |tx, job, limit| async move {
            tokio::select! { _ = tx.send(job) => true, () = time::sleep(limit) => false }
        });
        retry_until_sent(&rt, 1, |tx, job, limit| async move {
            submit(&tx, job).timeout(limit).await.is_ok()
        });
    });
}

#[test]
fn our_wrappers_say_whether_a_rendezvous_send_deep_in_them_happened() {
    on_every_runtime(&[2], |rt| {
        retry_until_sent(&rt, 0, |tx, job, limit| async move {
            submit(&tx, job).timeout(limit).await.is_ok()
        });
        retry_until_sent(&rt, 0, |tx, job, limit| async move {
            let set = FuturesUnordered::from_iter([submit(&tx, job)]);
            set.count().until(&Ctx::root().with_timeout(limit)).await.is_ok()
        });
        retry_until_sent(&rt, 0, |tx, job, limit| async move {
            let inner = async {
                tokio::select! { () = submit(&tx, job) => {}, () = pending() => {} }
            };
            select! { sent = inner.timeout(limit * 2) => sent.is_ok(), () = time::sleep(limit) => false }
        });
    });
}

#[test]
fn a_job_whose_rendezvous_send_succeeded_survives_the_cancel_that_follows() {
    on_every_runtime(&[1, 2], |rt| {
        in_g(&rt, async {
            for job in 0..fewer(1000) {
                let (ctx, (tx, rx)) = (Ctx::root(), chan::bounded(0));
                let stop = ctx.clone();
                let worker = spawn(async move { next_job(&rx).until(&stop).await });
                while job % 2 == 0 && tx.try_send(job).is_err() {
                    gmp_runtime::yield_now().await;
                }
                if job % 2 == 1 {
                    gmp_runtime::yield_now().await;
                    tx.send(job).await.unwrap();
                }
                ctx.cancel();
                assert_eq!(worker.await.unwrap(), Ok(Some(job)));
            }
        });
    });
}

#[test]
fn sends_that_outlive_a_timeout_in_a_set_are_still_delivered() {
    with_timers_stopped(|| {
        let (tx, rx) = chan::bounded(0);
        let mut set = FuturesUnordered::from_iter([1, 2].map(|job| submit(&tx, job)));
        assert!(set.next().timeout(Duration::ZERO).wait().is_err());
        assert!(rx.try_recv().is_err(), "a send that was given up on is not on offer");
        let rest = Manual::waiting(set.count());
        assert_eq!([rx.try_recv(), rx.try_recv()], [Ok(1), Ok(2)]);
        assert_eq!(rest.finish(), 2);
    });
}

#[test]
fn a_poll_that_follows_a_cancel_can_still_block_on_a_rendezvous() {
    on_every_runtime(&[2], |rt| {
        let (ctx, (tx, rx)) = (Ctx::root(), chan::bounded(0));
        let work = async {
            submit(&tx, 1).await;
            futures_lite::future::block_on(submit(&tx, 2));
        };
        let work = Manual::waiting(work.until(&ctx));
        assert_eq!(rx.try_recv(), Ok(1));
        ctx.cancel();
        let second = rt.spawn(async move { rx.recv().await });
        assert_eq!((work.finish(), second.wait().unwrap()), (Ok(()), Some(2)));
    });
}

/// Polls `future` with a waker of its own, as a set does, but skips the polls that `skips` picks.
async fn in_a_set<F: Future>(future: F, skips: impl Fn(usize) -> bool) -> F::Output {
    let (mut future, mut polls) = (pin!(future), 0);
    poll_fn(|_| {
        polls += 1;
        let cx = &mut Context::from_waker(Waker::noop());
        if skips(polls) { Poll::Pending } else { future.as_mut().poll(cx) }
    })
    .await
}

#[test]
fn our_wrappers_wait_for_a_set_that_is_late_to_poll_a_completed_send() {
    with_timers_stopped(|| {
        let (ctx, (tx, rx)) = (Ctx::root(), chan::bounded(0));
        let late = |job| in_a_set(submit(&tx, job), |polls| polls == 2);
        let mut until = Manual::waiting(late(1).until(&ctx));
        let mut select = Manual::waiting(async {
            select! { () = late(2) => true, _ = ctx.done() => false }
        });
        assert_eq!([rx.try_recv(), rx.try_recv()], [Ok(1), Ok(2)]);
        ctx.cancel();
        assert!(until.poll().is_pending() && select.poll().is_pending());
        assert_eq!((until.poll(), select.poll()), (Poll::Ready(Ok(())), Poll::Ready(true)));
    });
}

#[test]
fn a_set_that_has_been_put_aside_does_not_keep_a_wrapper_from_giving_up() {
    on_every_runtime(&[1], |rt| {
        rt.block_on(async {
            let (ctx, (tx, rx)) = (Ctx::root(), chan::bounded(0));
            let mut work = pin!(in_a_set(submit(&tx, 1), |polls| polls > 1).until(&ctx));
            assert!(futures_lite::future::poll_once(&mut work).await.is_none());
            assert_eq!(rx.try_recv(), Ok(1));
            ctx.cancel();
            assert!(work.await.is_err());
        });
    });
}

#[test]
fn try_send_reaches_a_receiver_that_outlives_a_timeout_in_a_set() {
    with_timers_stopped(|| {
        let (tx, rx) = chan::bounded(0);
        let mut set = FuturesUnordered::from_iter([next_job(&rx)]);
        assert!(set.next().timeout(Duration::ZERO).wait().is_err());
        let mut next = Manual::waiting(set.next());
        while tx.try_send(1).is_err() {
            assert!(next.is_woken() && next.poll().is_pending());
        }
        assert_eq!(next.finish(), Some(Some(1)));
    });
}

//! Crates that work on any executor, and so need no feature of ours.

#[path = "../../gmp-runtime/tests/common/mod.rs"]
mod common;

use common::waiters::KINDS;
use common::{in_g, join_all, on_every_runtime, on_seeds, spawn_many};
use futures_util::future::{self, Either, FutureExt};
use futures_util::stream::{FuturesUnordered, StreamExt};
use gmp_runtime::{chan, spawn, time, yield_now};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Mutex, mpsc, oneshot, watch};
use tracing::{Instrument, Span, info_span};

#[test]
fn tokio_channels_and_locks_serve_every_kind_of_waiter() {
    on_every_runtime(&[2], |rt| {
        let ((tx, mut rx), (go, started)) = (mpsc::channel(1), watch::channel(false));
        let total = Arc::new(Mutex::new(0));
        let senders = KINDS.map(|kind| {
            let (tx, total, mut started) = (tx.clone(), Arc::clone(&total), started.clone());
            kind.start(&rt, async move {
                assert!(tokio::runtime::Handle::try_current().is_err());
                started.changed().await.unwrap();
                for n in 1..=20 {
                    let mut total = total.lock().await;
                    tx.send(n).await.unwrap();
                    *total += n;
                }
            })
        });
        drop(tx);
        go.send(true).unwrap();
        let received = in_g(&rt, async move {
            let mut sum = 0;
            while let Some(n) = rx.recv().await {
                sum += n;
            }
            sum
        });
        senders.into_iter().for_each(|join| join());
        assert_eq!([received, *total.try_lock().unwrap()], [210 * KINDS.len(); 2]);
    });
}

#[test]
fn tokios_task_locals_follow_their_gs() {
    tokio::task_local!(static NUMBER: u32);
    on_seeds(|| async {
        let read_twice = || async {
            let before = NUMBER.get();
            time::sleep(Duration::from_secs(1)).await;
            (before, NUMBER.get())
        };
        let gs = [1, 2].map(|number| spawn(NUMBER.scope(number, read_twice())));
        assert_eq!(future::try_join_all(gs).await.unwrap(), [(1, 1), (2, 2)]);
    });
}

#[test]
fn futures_unordered_outlasts_the_budget() {
    on_every_runtime(&[1, 2], |rt| {
        let sum = in_g(&rt, async {
            let (tx, rx) = chan::bounded(0);
            let receives: FuturesUnordered<_> = (0..500).map(|_| rx.recv()).collect();
            spawn(async move {
                for n in 1..=500 {
                    tx.send(n).await.unwrap();
                }
            });
            receives.fold(0, |sum, n| future::ready(sum + n.unwrap())).await
        });
        assert_eq!(sum, 500 * 501 / 2);
    });
}

#[test]
fn select_and_join_combine_our_futures_with_others() {
    on_every_runtime(&[1], |rt| {
        in_g(&rt, async {
            let ((tx, rx), (reply, replied)) = (chan::bounded(0), oneshot::channel());
            let sleep = time::sleep(Duration::from_millis(1));
            assert!(matches!(future::select(rx.recv(), sleep).await, Either::Right(_)));

            let relay = async { reply.send(rx.recv().await).unwrap() };
            let (sent, (), got) = futures_util::join!(tx.send(7), relay, replied);
            assert_eq!((sent.is_ok(), got), (true, Ok(Some(7))));

            let won = futures_util::select! {
                () = time::sleep(Duration::MAX).fuse() => 0,
                answer = spawn(async { 42 }).fuse() => answer.unwrap(),
            };
            assert_eq!(won, 42);
        });
    });
}

#[test]
fn a_span_follows_its_g_and_no_other() {
    tracing::subscriber::set_global_default(tracing_subscriber::registry()).unwrap();
    on_every_runtime(&[2], |rt| {
        let gs = spawn_many(&rt, 16, |n| {
            let span = if n % 2 == 0 { info_span!("work", n) } else { Span::none() };
            let own = span.id();
            assert_eq!(own.is_some(), n % 2 == 0);
            let work = async move {
                for _ in 0..20 {
                    yield_now().await;
                    assert_eq!(Span::current().id(), own);
                    time::sleep(Duration::from_micros(50)).await;
                }
            };
            work.instrument(span)
        });
        join_all(&rt, gs);
    });
}

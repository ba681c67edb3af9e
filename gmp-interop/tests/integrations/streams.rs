//! Receivers, tickers and listeners as streams.

use crate::common::waiters::{Manual, with_timers_stopped};
use crate::common::{join_all, on_every_runtime, spawn_many};
use crate::fixture::{on_a_runtime, send};
use futures_util::stream::{FusedStream, StreamExt};
use gmp_runtime::net::{TcpListener, UnixListener, UnixStream};
use gmp_runtime::{chan, prelude::*, time, yield_now};
use std::task::Poll;
use std::time::Duration;

#[test]
fn a_receiver_gives_its_values_in_order_and_then_ends() {
    on_every_runtime(&[1, 2], |rt| {
        for capacity in [0, 1, 64] {
            let (tx, mut rx) = chan::bounded(capacity);
            rt.go(move || (0..300).for_each(|n| tx.send(n).wait().unwrap()));
            assert!(!rx.is_terminated());
            assert_eq!(rt.block_on(rx.by_ref().collect::<Vec<_>>()), Vec::from_iter(0..300));
            assert!(rx.is_terminated());
        }
    });
}

#[test]
fn a_dropped_next_keeps_no_value_from_anyone() {
    with_timers_stopped(|| {
        for capacity in [0, 1] {
            let (tx, mut rx) = chan::bounded(capacity);
            let (other, mut live) = (rx.clone(), rx.clone());

            drop(Manual::waiting(rx.next()));
            let receiving = Manual::waiting(other.recv());
            tx.try_send(1).unwrap();
            assert_eq!(receiving.finish(), Some(1));

            drop(Manual::waiting(rx.next()));
            tx.try_send(3).unwrap();
            drop(tx);
            assert_eq!(rx.try_recv(), Ok(3));
            assert_eq!(Manual::new(live.next()).poll(), Poll::Ready(None));
        }
    });
}

#[test]
fn a_dropped_stream_no_longer_counts_as_waiting() {
    with_timers_stopped(|| {
        let (tx, rx) = chan::bounded(0);
        drop(Manual::waiting(rx.clone().next()));
        assert!(tx.try_send(1).is_err());
    });
}

#[test]
fn one_send_wakes_one_stream_of_a_pool() {
    with_timers_stopped(|| {
        for capacity in [0, 1, 64] {
            let (tx, rx) = chan::bounded(capacity);
            let mut pool = vec![rx; 8];
            let mut waiting = Vec::from_iter(pool.iter_mut().map(|rx| Manual::waiting(rx.next())));
            for n in 0..8 {
                tx.try_send(n).unwrap();
                assert_eq!(waiting.iter().filter(|next| next.is_woken()).count(), 1);
                assert_eq!(waiting.remove(0).finish(), Some(n));
            }
        }
    });
}

#[test]
fn a_value_passes_any_number_of_idle_streams_and_receives() {
    on_every_runtime(&[1], |rt| {
        let (tx, mut rx) = chan::unbounded();
        let mut idle = vec![rx.clone(); 20_000];
        idle.iter_mut().for_each(|stream| drop(Manual::waiting(stream.next())));
        let _dead = Manual::waiting(idle[0].recv());
        let mut next = rx.next();
        drop(Manual::waiting(&mut next));
        assert_eq!(rt.block_on(async { (tx.try_send(7), next.await) }), (Ok(()), Some(7)));
    });
}

#[test]
fn streams_that_keep_giving_up_get_each_value_once() {
    on_every_runtime(&[2], |rt| {
        let (tx, rx) = chan::bounded(0);
        let takers = spawn_many(&rt, 4, |taker| {
            let (mut rx, mut taken) = (rx.clone(), Vec::new());
            async move {
                loop {
                    gmp_runtime::select! {
                        next = rx.next() => match next {
                            Some(n) => taken.push(n),
                            None => return taken,
                        },
                        _ = yield_now(), if taker % 2 == 0 && taken.len() < 100 => {}
                    }
                }
            }
        });
        rt.block_on(async move {
            for n in 0..1000 {
                tx.send(n).await.unwrap();
            }
        });
        let taken = join_all(&rt, takers);
        assert!(taken.iter().all(|own| own.is_sorted()));
        let mut all = taken.concat();
        all.sort_unstable();
        assert_eq!(all, Vec::from_iter(0..1000));
    });
}

#[test]
fn a_ticker_keeps_its_phase_across_a_dropped_next() {
    on_a_runtime(|rt| {
        rt.block_on(async {
            let period = Duration::from_millis(2);
            let mut ticker = time::ticker(period);
            let first = ticker.next().await.unwrap();
            let second = match ticker.next().timeout(Duration::ZERO).await {
                Ok(second) => second,
                Err(_) => ticker.next().await,
            };
            let gap = second.unwrap() - first;
            assert!(!gap.is_zero() && gap.as_nanos().is_multiple_of(period.as_nanos()));
        });
    });
}

#[test]
fn a_listener_loses_no_connection_to_a_dropped_next_and_ends_when_closed() {
    with_timers_stopped(|| {
        on_a_runtime(|rt| {
            rt.block_on(async {
                let mut tcp = TcpListener::bind("127.0.0.1:0").unwrap();
                drop(Manual::waiting(tcp.next()));
                let client = send(tcp.local_addr().unwrap(), b"");
                let accepted = tcp.next().await.unwrap().unwrap();
                assert_eq!(accepted.peer_addr().unwrap(), client.local_addr().unwrap());
                tcp.close();
                assert!(tcp.next().await.is_none());

                let directory = tempfile::tempdir().unwrap();
                let path = directory.path().join("socket");
                let mut unix = UnixListener::bind(&path).unwrap();
                drop(Manual::waiting(unix.next()));
                UnixStream::connect(&path).await.unwrap().write_all(b"x").await.unwrap();
                assert_eq!(unix.next().await.unwrap().unwrap().read(&mut [0; 2]).await.unwrap(), 1);
            });
        });
    });
}

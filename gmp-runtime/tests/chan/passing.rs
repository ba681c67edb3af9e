//! Sending, receiving and closing.

use crate::common::on_every_runtime;
use crate::support::*;
use gmp_runtime::chan::{self, SendError, TryRecvError, TrySendError};
use gmp_runtime::prelude::*;
use gmp_runtime::yield_now;

#[test]
fn every_capacity_holds_exactly_that_many() {
    with_timers_stopped(|| {
        for capacity in 0..200 {
            let (tx, rx) = chan::bounded(capacity);
            assert_eq!((tx.capacity(), rx.try_recv()), (Some(capacity), Err(TryRecvError::Empty)));
            let receive = Manual::waiting(rx.recv());
            tx.try_send(7).unwrap();
            assert_eq!(receive.finish(), Some(7));

            (0..capacity).for_each(|n| tx.try_send(n).unwrap());
            assert_eq!((rx.len(), tx.try_send(9)), (capacity, Err(TrySendError::Full(9))));
            let send = Manual::waiting(tx.send(capacity));
            let mut received = drain(&rx);
            assert_eq!(send.finish(), Ok(()));
            received.extend(drain(&rx));
            assert!(received.into_iter().eq(0..=capacity));
        }
    });
}

#[test]
fn values_arrive_in_order_between_any_two_kinds() {
    for_every_kind(|rt, sender| {
        for (receiver, capacity) in KINDS.into_iter().flat_map(|kind| [(kind, 0), (kind, 7)]) {
            let (tx, rx) = chan::bounded(capacity);
            let sent = sender.start(rt, send_all(tx, 0..100));
            assert!(receiver.start(rt, collect(rx))().into_iter().eq(0..100));
            sent();
        }
    });
}

#[test]
fn many_senders_and_receivers_lose_and_repeat_nothing() {
    on_every_runtime(&[1, 2], |rt| {
        for capacity in [0, 1, 2, 199, usize::MAX] {
            let (tx, rx) = chan::bounded(capacity);
            let start = |(n, kind): (usize, Kind)| {
                let sent = kind.start(&rt, send_all(tx.clone(), n * 400..(n + 1) * 400));
                (sent, kind.start(&rt, collect(rx.clone())))
            };
            let pairs: Vec<_> = KINDS.into_iter().enumerate().map(start).collect();
            drop(tx);
            assert_each_once(pairs.into_iter().flat_map(|(sent, got)| (sent(), got()).1), 2000);
        }
    });
}

#[test]
fn a_closed_channel_drains_in_order_and_refuses_sends() {
    with_timers_stopped(|| {
        let (tx, rx) = chan::bounded(3);
        (0..3).for_each(|n| tx.try_send(n).unwrap());
        let blocked = Manual::waiting(tx.send(3));
        assert!(!rx.is_closed() && tx.close() && rx.is_closed() && !rx.close());
        assert_eq!(rx.iter().collect::<Vec<_>>(), [0, 1, 2]);
        assert_eq!(blocked.finish(), Err(SendError(3)));
        assert_eq!((rx.recv().wait(), rx.try_recv()), (None, Err(TryRecvError::Closed)));
        assert_eq!(tx.try_send(4), Err(TrySendError::Closed(4)));
    });
}

#[test]
fn closing_wakes_every_receiver() {
    for_every_kind(|rt, kind| {
        let (tx, rx) = chan::bounded::<u8>(1);
        let receivers: Vec<_> = (0..8).map(|_| kind.start(rt, collect(rx.clone()))).collect();
        tx.close();
        assert!(receivers.into_iter().all(|got| got().is_empty()));
    });
    let (tx, rx) = chan::unbounded::<u8>();
    let receives: Vec<_> = (0..3000).map(|_| Manual::waiting(rx.recv())).collect();
    drop(tx.clone());
    assert!(!rx.is_closed());
    drop(tx);
    assert!(receives.into_iter().all(|receive| receive.finish().is_none()));
}

#[test]
fn the_last_receiver_takes_the_buffered_values_with_it() {
    with_timers_stopped(|| {
        let (requests, server) = chan::bounded(1);
        let (reply_to, reply) = chan::bounded::<u8>(1);
        requests.try_send(Some(reply_to)).unwrap();
        let blocked = Manual::waiting(requests.send(None));
        drop(server);
        assert!(blocked.finish().is_err());
        assert_eq!(reply.try_recv(), Err(TryRecvError::Closed));
    });
}

#[test]
fn try_recv_never_says_empty_while_a_channel_is_closed_and_drained() {
    on_every_runtime(&[2], |rt| {
        for _ in 0..1000 {
            let (tx, rx) = chan::bounded(1);
            tx.try_send(1).unwrap();
            let other = rx.clone();
            let racer = rt.spawn(async move { other.try_recv() });
            tx.close();
            let results = [rx.try_recv(), racer.wait().unwrap()];
            assert!(results.contains(&Ok(1)) && results.contains(&Err(TryRecvError::Closed)));
        }
    });
}

#[test]
fn workers_forward_everything_before_the_next_channel_closes() {
    const VALUES: usize = 27_182;
    on_every_runtime(&[1, 2], |rt| {
        let ((tx, jobs), (results, rx)) = (chan::bounded(69), chan::bounded(69));
        for worker in 0..23 {
            let (jobs, results) = (jobs.clone(), results.clone());
            rt.spawn(async move {
                while let Some(job) = jobs.recv().await {
                    if job % 23 == worker {
                        yield_now().await;
                    }
                    results.send(job).await.unwrap();
                }
            });
        }
        drop(results);
        rt.spawn(send_all(tx, 0..VALUES));
        assert_each_once(rt.spawn(collect(rx)).wait().unwrap(), VALUES);
    });
}

#[test]
fn blocking_loops_borrow_or_own_the_receiver() {
    on_every_runtime(&[1], |rt| {
        let (tx, rx) = chan::bounded(0);
        rt.spawn(send_all(tx, 0..100));
        let looped = rt.go(move || {
            let first: Vec<_> = (&rx).into_iter().take(50).collect();
            first.into_iter().chain(rx).eq(0..100)
        });
        assert!(looped.wait().unwrap());
    });
}

#[test]
fn waiters_are_served_oldest_first_and_not_overtaken() {
    with_timers_stopped(|| {
        let (tx, rx) = chan::bounded(1);
        let receives = [(); 3].map(|()| Manual::waiting(rx.recv()));
        (0..3).for_each(|n| tx.try_send(n).unwrap());
        assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
        assert_eq!(receives.map(Manual::finish), [Some(0), Some(1), Some(2)]);
    });
}

#[test]
fn a_huge_capacity_reserves_nothing() {
    let (tx, rx) = chan::bounded::<[u8; 4096]>(usize::MAX - 1);
    tx.try_send([1; 4096]).unwrap();
    assert_eq!((rx.capacity(), rx.len()), (Some(usize::MAX - 1), 1));
    assert_eq!(chan::unbounded::<u8>().0.capacity(), None);
}

#[test]
fn a_receive_is_two_words_whatever_the_value() {
    assert_eq!(size_of::<chan::RecvFuture<'_, [u8; 4096]>>(), 2 * size_of::<usize>());
}

#[test]
#[should_panic = "empty slot"]
fn sending_from_an_empty_slot_says_so() {
    drop(chan::unbounded::<u8>().0.send_from(&mut None));
}

//! Which arm a select commits.

use crate::common::on_every_runtime;
use crate::support::*;
use gmp_runtime::chan::{self, SendError, TryRecvError};
use gmp_runtime::{select, select_wait, time};
use std::future::{pending, poll_fn, ready};
use std::task::Poll;
use std::time::Duration;

#[test]
fn default_is_never_taken_while_some_arm_is_ready() {
    on_every_runtime(&[2], |rt| {
        for round in 0..2000 {
            let ((a_tx, a), (b_tx, b)) = (chan::bounded(1), chan::bounded(1));
            a_tx.try_send(()).unwrap();
            let drained = a.clone();
            let racer = rt.spawn(async move {
                select! { _ = a.recv() => true, _ = b.recv() => true, default => false }
            });
            let _ = if round % 2 == 0 { b_tx.try_send(()).is_ok() } else { b_tx.close() };
            drain(&drained);
            assert!(racer.wait().unwrap());
        }
    });
}

#[test]
fn default_is_not_taken_when_readiness_moves_during_the_look() {
    for _ in 0..200 {
        let ((a_tx, a), (b_tx, b)) = (chan::bounded(1), chan::bounded(1));
        a_tx.try_send(()).unwrap();
        let moves_it = poll_fn(|_| {
            a.try_recv().into_iter().for_each(|value| b_tx.try_send(value).unwrap());
            Poll::Pending
        });
        assert!(select_wait! {
            _ = a.recv() => true, _ = b.recv() => true, () = moves_it => false, default => false,
        });
    }
}

#[test]
fn a_spent_budget_never_causes_default() {
    on_every_runtime(&[1], |rt| {
        let (tx, rx) = chan::unbounded();
        let rounds = rt.spawn(async move {
            for n in 0..1000 {
                (0..2).for_each(|_| tx.try_send(n).unwrap());
                assert_eq!(select! { n = rx.recv() => n, default => None }, Some(n));
                assert_eq!(
                    select! { n = async { rx.recv().await } => n, default => None },
                    Some(n)
                );
                if n % 7 == 0 {
                    assert!(select! { () = ready(()) => true, default => false });
                }
            }
        });
        rounds.wait().unwrap();
    });
}

#[test]
fn a_select_never_pairs_with_itself() {
    for_every_kind(|rt, kind| {
        for capacity in [0, 10] {
            let (tx, rx) = chan::bounded(capacity);
            let start = |own: u8| {
                let (tx, rx) = (tx.clone(), rx.clone());
                kind.start(rt, async move {
                    for _ in 0..500 {
                        select! {
                            sent = tx.send(own) => sent.unwrap(),
                            value = rx.recv() => assert!(capacity > 0 || value != Some(own)),
                        }
                    }
                })
            };
            [start(0), start(1)].into_iter().for_each(|join| join());
        }
    });
}

#[test]
fn selecting_and_plain_operations_share_four_channels() {
    const EACH: usize = 500;
    for_every_kind(|rt, kind| {
        let (txs, rxs): (Vec<_>, Vec<_>) = [0, 0, 2, 3].map(chan::bounded).into_iter().unzip();
        let mut receivers = Vec::new();
        for (n, (tx, rx)) in txs.iter().cloned().zip(rxs.iter().cloned()).enumerate() {
            rt.spawn(send_all(tx, n * EACH..(n + 1) * EACH));
            receivers.push(Kind::Async.start(rt, async move {
                let mut received = Vec::new();
                for _ in 0..EACH {
                    received.push(rx.recv().await.unwrap());
                }
                received
            }));
        }
        let sent = kind.start(rt, async move {
            let mut left = [EACH; 4];
            for value in 4 * EACH..8 * EACH {
                left[select! {
                    _ = txs[0].send(value), if left[0] > 0 => 0,
                    _ = txs[1].send(value), if left[1] > 0 => 1,
                    _ = txs[2].send(value), if left[2] > 0 => 2,
                    _ = txs[3].send(value), if left[3] > 0 => 3,
                }] -= 1;
            }
        });
        receivers.push(kind.start(rt, async move {
            let (mut left, mut received) = ([EACH; 4], Vec::new());
            while left != [0; 4] {
                let (channel, value) = select! {
                    value = rxs[0].recv(), if left[0] > 0 => (0, value),
                    value = rxs[1].recv(), if left[1] > 0 => (1, value),
                    value = rxs[2].recv(), if left[2] > 0 => (2, value),
                    value = rxs[3].recv(), if left[3] > 0 => (3, value),
                };
                left[channel] -= 1;
                received.push(value.unwrap());
            }
            received
        }));
        sent();
        assert_each_once(receivers.into_iter().flat_map(|got| got()), 8 * EACH);
    });
}

#[test]
fn selects_with_restless_futures_still_rendezvous_in_order() {
    async fn restless() {
        loop {
            gmp_runtime::yield_now().await;
        }
    }
    for_every_kind(|rt, kind| {
        let (tx, rx) = chan::bounded(0);
        let sent = kind.start(rt, async move {
            for n in 0..20 {
                select! { sent = tx.send(n) => sent.unwrap(), () = restless() => {} }
            }
        });
        let received = kind.start(rt, async move {
            for n in 0..20 {
                assert_eq!(select! { n = rx.recv() => n, () = restless() => None }, Some(n));
            }
        });
        sent();
        received();
    });
}

#[test]
fn a_channel_named_twice_is_left_to_later_waiters() {
    with_timers_stopped(|| {
        let ((c_tx, c), (d_tx, d)) = (chan::bounded(0), chan::bounded(0));
        let first = Manual::waiting(async {
            select! { n = c.recv() => n, n = c.recv() => n, n = d.recv() => n }
        });
        let second = Manual::waiting(c.recv());
        d_tx.try_send(1).unwrap();
        c_tx.try_send(2).unwrap();
        assert_eq!((first.finish(), second.finish()), (Some(1), Some(2)));
    });
}

#[test]
fn a_committed_send_beats_a_future_that_is_ready_by_then() {
    with_timers_stopped(|| {
        let ((tx, rx), (stop, stopped)) = (chan::bounded(0), chan::bounded::<()>(0));
        let select = Manual::waiting(async {
            select! { _ = tx.send(1) => "sent", _ = async { stopped.recv().await } => "stopped" }
        });
        assert_eq!(rx.try_recv(), Ok(1));
        stop.close();
        assert_eq!(select.finish(), "sent");
    });
}

#[test]
fn an_unchosen_value_is_back_in_its_slot_for_the_body() {
    with_timers_stopped(|| {
        let ((tx, rx), (stop, stopped)) = (chan::bounded(0), chan::bounded::<()>(0));
        let mut slot = Some(1);
        let select = Manual::waiting(async {
            select! { _ = tx.send_from(&mut slot), if slot.is_some() => None, _ = stopped.recv() => slot.take() }
        });
        stop.close();
        assert_eq!((select.finish(), rx.try_recv()), (Some(1), Err(TryRecvError::Empty)));
    });
}

#[test]
fn a_closed_channel_is_ready() {
    let (tx, rx) = chan::bounded(0);
    tx.close();
    assert_eq!(select_wait! { n = rx.recv() => n, () = pending() => Some(0) }, None);
    assert_eq!(select_wait! { sent = tx.send(1) => sent, default => Ok(()) }, Err(SendError(1)));
}

#[test]
fn the_losing_timer_can_be_dropped_or_awaited() {
    on_every_runtime(&[2], |rt| {
        let race = || async {
            for round in 0..10 {
                let [mut a, mut b] =
                    [(); 2].map(|()| Box::pin(time::sleep(Duration::from_millis(1))));
                let loser = select! { () = &mut a => b, () = &mut b => a };
                if round % 2 == 0 {
                    loser.await;
                }
            }
        };
        let racers: Vec<_> = (0..500).map(|_| rt.spawn(race())).collect();
        racers.into_iter().for_each(|racer| racer.wait().unwrap());
    });
}

#[test]
fn an_operation_that_is_already_waiting_can_become_an_arm() {
    with_timers_stopped(|| {
        let (tx, rx) = chan::bounded(0);
        let mut refused = tx.send(1);
        drop(Manual::waiting(&mut refused));
        tx.close();
        assert_eq!(select_wait! { sent = refused => sent }, Err(SendError(1)));
        assert_eq!(rx.try_recv(), Err(TryRecvError::Closed));

        let (tx, rx) = chan::bounded(0);
        let mut delivered = tx.send(2);
        drop(Manual::waiting(&mut delivered));
        assert_eq!(rx.try_recv(), Ok(2));
        let next = Manual::waiting(rx.recv());
        assert_eq!(select_wait! { sent = delivered => sent }, Ok(()));
        assert!(!next.is_woken(), "a receiver was served with no value");
    });
}

#[test]
fn an_arm_that_was_already_waiting_commits_alone() {
    with_timers_stopped(|| {
        let ((a_tx, a), (b_tx, b)) = (chan::bounded(0), chan::bounded(0));
        let mut early = a.recv();
        drop(Manual::waiting(&mut early));
        assert_eq!(a.try_recv(), Err(TryRecvError::Empty));
        let select = Manual::waiting(async {
            select! { value = early => value, value = b.recv() => value }
        });
        a_tx.try_send(1).unwrap();
        assert!(b_tx.try_send(2).is_err(), "two arms committed");
        assert_eq!(select.finish(), Some(1));
    });
}

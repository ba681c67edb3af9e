//! Selects against plain operations and against each other.

use crate::chan::bounded;
use crate::harness::{self, rival};
use crate::rig::{begin, check, check_capacities, drain, poll_once};
use crate::sched::Wait;
use crate::{select, select_wait};
use std::future::pending;
use std::task::Poll;

/// A select completes exactly one of two racing sends.
#[test]
fn of_two_senders_exactly_one_is_received() {
    check(|| {
        let ((a_tx, a), (b_tx, b)) = (bounded(0), bounded(0));
        let senders = [(a_tx.clone(), 1), (b_tx.clone(), 2)]
            .map(|(tx, n)| rival(move || tx.send(n).wait().ok().map(|()| n)));
        let received = select_wait! { n = a.recv() => n, n = b.recv() => n };
        drop((a, b));
        let sent: Vec<u8> = senders.into_iter().filter_map(|s| s.join().unwrap()).collect();
        assert_eq!(sent, [received.unwrap()]);
    });
}

/// Two selects that each send to and receive from the other make exactly one exchange.
#[test]
fn two_selects_that_cross_agree_on_one_exchange() {
    // It takes four preemptions for each to meet the other's held claim.
    harness::bounded(4, || {
        let ((a_tx, a), (b_tx, b)) = (bounded(0), bounded(0));
        let _open = (a_tx.clone(), b.clone());
        let other = rival(move || {
            select_wait! { _ = a_tx.send(1) => None, n = b.recv() => n }
        });
        let received = select_wait! { _ = b_tx.send(2) => None, n = a.recv() => n };
        assert!(matches!((received, other.join().unwrap()), (Some(1), None) | (None, Some(2))));
    });
}

/// A select that sends and receives on one channel pairs with another select, never itself.
#[test]
fn a_select_pairs_with_its_twin_and_not_itself() {
    check(|| {
        let (tx, rx) = bounded(0);
        let exchange = move |own: u8| {
            select_wait! { _ = tx.send(own) => None, n = rx.recv() => n }
        };
        let twin = exchange.clone();
        let other = rival(move || twin(1));
        assert!(matches!((exchange(2), other.join().unwrap()), (Some(1), None) | (None, Some(2))));
    });
}

/// A sender that finds a select busy is still received, in order.
#[test]
fn a_sender_that_meets_a_held_claim_is_found_and_not_overtaken() {
    check_capacities(|capacity| {
        let (tx, rx) = bounded(capacity);
        let mut select = Box::pin(async {
            select! { n = rx.recv() => n, () = pending() => None }
        });
        begin(&mut select);
        let sender = rival(move || [1, 2].into_iter().for_each(|n| tx.send(n).wait().unwrap()));
        assert_eq!((select.wait(), rx.recv().wait()), (Some(1), Some(2)));
        sender.join().unwrap();
    });
}

/// Two selects on the same two channels choose the same one.
#[test]
fn selects_on_the_same_two_channels_agree_on_one() {
    check(|| {
        let ((a_tx, a), (b_tx, b)) = (bounded(0), bounded(0));
        let _open = (a_tx.clone(), b_tx.clone());
        let sender = rival(move || {
            select_wait! { _ = a_tx.send(1) => 1, _ = b_tx.send(2) => 2 }
        });
        // Polled twice, so that both selects can be queued when they reach for each other.
        let mut select = Box::pin(async {
            select! { n = b.recv() => n, n = a.recv() => n, () = pending() => None }
        });
        let received = match poll_once(&mut select) {
            Poll::Ready(received) => received,
            Poll::Pending => select.wait(),
        };
        assert_eq!(received, Some(sender.join().unwrap()));
    });
}

/// A select never commits both a channel's arm and a future's.
#[test]
fn a_future_and_a_channel_never_both_commit() {
    check(|| {
        let ((a_tx, a), (b_tx, b)) = (bounded(1), bounded(1));
        let senders = (a_tx.clone(), b_tx.clone());
        let sender = rival(move || {
            senders.1.try_send(2).unwrap();
            senders.0.try_send(1).unwrap();
        });
        let chosen = select_wait! { n = a.recv() => n, n = async { b.recv().await } => n };
        sender.join().unwrap();
        let mut all = [drain(&a), drain(&b), vec![chosen.unwrap()]].concat();
        all.sort_unstable();
        assert_eq!(all, [1, 2]);
    });
}

/// A select that is dropped while values arrive leaves them all in their channels.
#[test]
fn a_dropped_select_loses_nothing() {
    check(|| {
        let ((a_tx, a), (b_tx, b)) = (bounded(1), bounded(1));
        let mut select = Box::pin(async {
            select! { n = a.recv() => n, n = b.recv() => n }
        });
        begin(&mut select);
        let sender = rival(move || {
            [(&a_tx, 1), (&b_tx, 2)].into_iter().for_each(|(tx, n)| tx.try_send(n).unwrap());
        });
        drop(select);
        sender.join().unwrap();
        assert_eq!((drain(&a), drain(&b)), (vec![1], vec![2]));
    });
}

/// Closing one of its channels ends a waiting select.
#[test]
fn a_close_ends_a_select() {
    check(|| {
        let ((a_tx, a), (_b_tx, b)) = (bounded::<u8>(0), bounded::<u8>(0));
        let closer = rival(move || drop(a_tx));
        assert!(select_wait! { n = a.recv() => n.is_none(), _ = b.recv() => false });
        closer.join().unwrap();
    });
}

/// `default` is not taken while some arm is ready at every moment.
#[test]
fn default_is_not_taken_while_readiness_moves_between_arms() {
    check(|| {
        let ((a_tx, a), (b_tx, b)) = (bounded(1), bounded(1));
        a_tx.try_send(1).unwrap();
        let (from, to) = (a.clone(), b_tx.clone());
        let mover = rival(move || {
            to.try_send(2).unwrap();
            drain(&from);
        });
        assert!(select_wait! { _ = a.recv() => true, _ = b.recv() => true, default => false });
        mover.join().unwrap();
    });
}

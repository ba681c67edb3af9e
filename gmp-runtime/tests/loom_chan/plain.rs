//! Sends, receives and closing.

use crate::chan::{TryRecvError, bounded};
use crate::harness::{self, rival};
use crate::rig::{begin, check, check_capacities, drain};
use crate::sched::Wait;
use std::iter;

/// Values arrive in the order sent, and then the receiver sees the channel end.
#[test]
fn values_arrive_in_order_and_then_the_end() {
    check_capacities(|capacity| {
        let (tx, rx) = bounded(capacity);
        let sender = rival(move || [1, 2].into_iter().for_each(|n| tx.send(n).wait().unwrap()));
        assert_eq!(iter::from_fn(|| rx.recv().wait()).collect::<Vec<u8>>(), [1, 2]);
        sender.join().unwrap();
    });
}

/// A send that races a close succeeds exactly when its value is received.
#[test]
fn a_send_that_races_a_close_is_delivered_or_refused() {
    check_capacities(|capacity| {
        let (tx, rx) = bounded(capacity);
        let sender = rival(move || tx.send(1).wait().is_ok());
        let mut received = drain(&rx);
        rx.close();
        received.extend(rx.recv().wait());
        assert_eq!(received.len(), usize::from(sender.join().unwrap()));
        assert_eq!(rx.try_recv(), Err(TryRecvError::Closed));
    });
}

/// Once the last value of a closed channel is collected, the other receives end.
#[test]
fn collecting_the_last_value_ends_the_other_receives() {
    check(|| {
        let (tx, rx) = bounded(0);
        let (mut first, other) = (rx.recv(), rx.clone());
        begin(&mut first);
        let second = rival(move || other.recv().wait());
        let sender = rival(move || tx.try_send(1).unwrap());
        assert_eq!((first.wait(), second.join().unwrap()), (Some(1), None));
        sender.join().unwrap();
    });
}

/// Two senders and two receivers pass every value once through a buffer of one.
#[test]
fn two_senders_and_two_receivers_share_one_place() {
    harness::bounded(2, || {
        let (tx, rx) = bounded(1);
        let senders = [(tx.clone(), 1), (tx, 2)].map(|(tx, n)| rival(move || tx.send(n).wait()));
        let other = rx.clone();
        let receiver = rival(move || other.recv().wait());
        let mut received = [rx.recv().wait(), receiver.join().unwrap()];
        received.sort_unstable();
        assert_eq!(received, [Some(1), Some(2)]);
        senders.into_iter().for_each(|sender| sender.join().unwrap().unwrap());
    });
}

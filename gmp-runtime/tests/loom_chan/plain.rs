//! Sends, receives, closing and dropped futures.

use crate::chan::{Operation, TryRecvError, bounded};
use crate::harness::rival;
use crate::prelude::Wait;
use crate::rig::{begin, check, check_capacities, drain};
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

/// A value meant for a dropped receive goes to another receiver, even after a close.
#[test]
fn a_dropped_receive_passes_on_its_value_even_after_a_close() {
    check_capacities(|capacity| {
        let (tx, rx) = bounded(capacity);
        let (mut dropped, other) = (rx.recv(), rx.clone());
        begin(&mut dropped);
        let heir = rival(move || other.recv().wait());
        let sender = rival(move || tx.send(1).wait().unwrap());
        drop(dropped);
        assert_eq!(heir.join().unwrap(), Some(1));
        sender.join().unwrap();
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

/// A withdrawn send either keeps its value or reports that it was delivered.
#[test]
fn a_withdrawn_send_says_whether_it_was_delivered() {
    check(|| {
        let (tx, rx) = bounded(0);
        let mut slot = Some(1);
        let mut send = tx.send_from(&mut slot);
        begin(&mut send);
        let other = rx.clone();
        let receiver = rival(move || other.try_recv().ok());
        let delivered = send.withdraw().is_some();
        drop(send);
        let expected = if delivered { (None, Some(1)) } else { (Some(1), None) };
        assert_eq!((slot, receiver.join().unwrap()), expected);
    });
}

//! Operations that are kept but no longer polled.

use crate::common::{eventually, fewer, watched};
use crate::support::*;
use gmp_runtime::prelude::*;
use gmp_runtime::{Ctx, chan, select, select_wait};
use std::future::{pending, poll_fn, ready};
use std::pin::Pin;
use std::thread;
use std::time::Duration;

#[test]
fn a_value_gets_past_any_number_of_receives_that_are_not_polled() {
    watched("this thread", || {
        for (capacity, dead) in [(0, 1), (1, 1), (0, 50), (1, fewer(20_000))] {
            let (tx, rx) = chan::bounded(capacity);
            let mut dead = Vec::from_iter((0..dead).map(|_| Manual::waiting(rx.recv())));
            let both = futures_lite::future::zip(tx.send(7), rx.recv());
            assert_eq!(both.wait(), (Ok(()), Some(7)));
            // One that comes back still has its place.
            let _newcomer = Manual::waiting(rx.recv());
            assert!(dead[0].poll().is_pending());
            tx.try_send(8).unwrap();
            assert_eq!(dead.swap_remove(0).finish(), Some(8));
        }
    });
}

#[test]
fn a_place_gets_past_sends_that_are_not_polled() {
    watched("this thread", || {
        let (tx, rx) = chan::bounded(1);
        tx.try_send(0).unwrap();
        let _dead = [1, 2, 3].map(|n| Manual::waiting(tx.send(n)));
        assert_eq!(rx.try_recv(), Ok(0));
        tx.send(4).wait().unwrap();
        assert_eq!(drain(&rx), [4]);
    });
}

#[test]
fn a_closed_channel_drains_past_a_receive_that_is_not_polled() {
    watched("this thread", || {
        let (tx, rx) = chan::bounded(1);
        let _dead = Manual::waiting(rx.recv());
        tx.try_send(7).unwrap();
        drop(tx);
        assert_eq!(Vec::from_iter(&rx), [7]);
    });
}

#[test]
fn callers_that_never_wait_get_past_waiters_that_are_not_polled() {
    watched("this thread", || {
        let (tx, rx) = chan::bounded(1);
        let _dead_receive = Manual::waiting(rx.recv());
        tx.try_send(1).unwrap();
        let _dead_send = Manual::waiting(tx.send(2));
        crate::common::eventually(|| rx.try_recv() == Ok(1));
        crate::common::eventually(|| tx.try_send(3).is_ok());
        assert_eq!(drain(&rx), [3]);
    });
}

#[test]
fn a_select_goes_on_if_the_receiver_that_it_woke_never_comes() {
    watched("this thread", || {
        for _ in 0..8 {
            let (tx, rx) = chan::bounded(0);
            let _dead = Manual::waiting(rx.recv());
            assert!(select_wait! { _ = tx.send(1) => false, () = ready(()) => true });
        }
    });
}

#[test]
fn a_select_that_stops_waiting_for_a_receiver_in_the_middle_of_a_poll_misses_no_arm() {
    watched("this thread", || {
        // The arms are visited in random order, and one order in six is the hard one.
        for _ in 0..40 {
            let (ctx, (tx, rx)) = (Ctx::root(), chan::bounded(0));
            let _dead = Manual::waiting(rx.recv());
            let mut send = tx.send(1);
            let slow_send = poll_fn(|cx| {
                if ctx.check().is_err() {
                    // Only time can end the select's wait for the receiver.
                    thread::sleep(Duration::from_millis(11));
                }
                Pin::new(&mut send).poll(cx)
            });
            let mut select = Manual::waiting(async {
                select! {
                    _ = slow_send => unreachable!(),
                    () = pending() => unreachable!(),
                    () = ctx.done() => {}
                }
            });
            ctx.cancel();
            while select.poll().is_pending() {
                eventually(|| select.is_woken());
            }
        }
    });
}

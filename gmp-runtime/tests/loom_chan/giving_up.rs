//! Operations that are dropped, given up on or no longer polled.

use crate::chan::{Operation, bounded};
use crate::claim::Claim;
use crate::harness::rival;
use crate::rig::{Flag, begin, check, check_capacities, drain, poll_once};
use crate::sched::Wait;
use crate::{select, timer};
use std::future::{pending, poll_fn};
use std::pin::pin;
use std::task::{Context, Poll, Waker};

/// What a timeout does when it has no time: it polls `future` once, and gives up.
fn give_up_at_once<F: Future>(future: F) -> Option<F::Output> {
    let (mut future, mut claim) = (pin!(future), Claim::default());
    let cx = &mut Context::from_waker(Waker::noop());
    match claim.polling(0, || future.as_mut().poll(cx)) {
        Poll::Ready(output) => Some(output),
        Poll::Pending => match claim.give_up(future, cx) {
            Poll::Ready(output) => output,
            Poll::Pending => unreachable!("no set of futures is in between"),
        },
    }
}

/// A receive that is dropped passes its turn to another receiver.
#[test]
fn a_dropped_receive_passes_on_its_turn() {
    check_capacities(|capacity| {
        let (tx, rx) = bounded(capacity);
        let (mut dropped, other) = (rx.recv(), rx.clone());
        begin(&mut dropped);
        let next = rival(move || other.recv().wait());
        let sender = rival(move || tx.send(1).wait().unwrap());
        drop(dropped);
        assert_eq!(next.join().unwrap(), Some(1));
        sender.join().unwrap();
    });
}

/// A send to a full buffer that is dropped has delivered nothing, and passes its turn on.
#[test]
fn a_dropped_send_delivers_nothing_and_passes_on_its_turn() {
    check(|| {
        let (tx, rx) = bounded(1);
        tx.try_send(0).unwrap();
        let (mut dropped, other, receiver) = (tx.send(1), tx.clone(), rx.clone());
        begin(&mut dropped);
        let next = rival(move || other.send(2).wait().unwrap());
        let receiver = rival(move || receiver.recv().wait());
        drop(dropped);
        next.join().unwrap();
        assert_eq!((receiver.join().unwrap(), drain(&rx)), (Some(0), vec![2]));
    });
}

/// A rendezvous send never succeeds on the strength of a receive that is then dropped.
#[test]
fn a_rendezvous_send_succeeds_only_if_a_receive_returns_its_value() {
    check(|| {
        let (tx, rx) = bounded(0);
        let sender = rival(move || tx.send(1).wait().is_ok());
        let received = poll_once(&mut rx.recv()) == Poll::Ready(Some(1));
        drop(rx);
        assert_eq!(sender.join().unwrap(), received);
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

/// A timeout that gives up on a rendezvous send deep in its future reports whether it was delivered.
#[test]
fn a_timeout_is_exact_about_a_send_inside_it() {
    check(|| {
        let (tx, rx) = bounded(0);
        let other = rx.clone();
        let receiver = rival(move || other.try_recv().is_ok());
        let is_sent = give_up_at_once(async { tx.send(1).await.unwrap() }).is_some();
        assert_eq!(is_sent, receiver.join().unwrap());
    });
}

/// So it does through a future that polls the send only after that has been woken.
#[test]
fn a_timeout_is_exact_through_a_set_of_futures() {
    check(|| {
        let (tx, rx) = bounded(0);
        let other = rx.clone();
        let receiver = rival(move || other.try_recv().is_ok());
        let (mut send, woken) = (tx.send(1), Flag::new(true));
        let set = poll_fn(|_| if woken.take() { woken.poll(&mut send) } else { Poll::Pending });
        assert_eq!(give_up_at_once(set).is_some(), receiver.join().unwrap());
    });
}

/// A timeout that gives up on a receive returns the value that `try_send` has promised to it.
#[test]
fn a_timeout_is_exact_about_a_receive_inside_it() {
    check(|| {
        let (tx, rx) = bounded(0);
        let other = tx.clone();
        let sender = rival(move || other.try_send(1).is_ok());
        let is_received = give_up_at_once(async { rx.recv().await }).is_some();
        assert_eq!(is_received, sender.join().unwrap());
    });
}

/// Of two rendezvous sends deep in the arms of a select, only the chosen one is delivered.
#[test]
fn a_select_is_exact_about_the_sends_inside_its_arms() {
    check(|| {
        let ((a_tx, a), (b_tx, b)) = (bounded(0), bounded(0));
        let receivers = [a, b].map(|rx| rival(move || rx.recv().wait()));
        let chosen = async {
            select! {
                _ = async { a_tx.send(1).await } => 1,
                _ = async { b_tx.send(2).await } => 2,
                never = pending() => never,
            }
        };
        let chosen: u8 = chosen.wait();
        drop((a_tx, b_tx));
        assert_eq!(
            Vec::from_iter(receivers.into_iter().flat_map(|it| it.join().unwrap())),
            [chosen]
        );
    });
}

/// A value reaches a receive that is polled, though older ones are never polled again, wherever the
/// timer's ticks fall.
#[test]
fn a_value_passes_receives_that_are_no_longer_polled() {
    check(|| {
        let (tx, rx) = bounded(1);
        let mut dead = [rx.recv(), rx.recv()];
        dead.iter_mut().for_each(begin);
        tx.try_send(1).unwrap();
        let (mut live, woken) = (rx.recv(), Flag::new(false));
        let timer = rival(timer::run_out);
        let mut received = woken.poll(&mut live);
        timer.join().unwrap();
        timer::run_out();
        if received.is_pending() {
            assert!(woken.take(), "it was not woken");
            received = woken.poll(&mut live);
        }
        assert_eq!(received, Poll::Ready(Some(1)));
    });
}

/// A receive that comes back just as its turn is taken from it still leaves each value to one receiver.
#[test]
fn a_receive_that_races_the_end_of_its_turn_loses_nothing() {
    check(|| {
        let (tx, rx) = bounded(1);
        let (mut late, other) = (rx.recv(), rx.clone());
        begin(&mut late);
        tx.try_send(1).unwrap();
        assert!(rx.try_recv().is_err());
        let timer = rival(move || {
            timer::run_out();
            let received = other.try_recv().ok();
            tx.send(2).wait().unwrap();
            received.or_else(|| other.recv().wait())
        });
        let mut received = [late.wait(), timer.join().unwrap()];
        received.sort_unstable();
        assert_eq!(received, [Some(1), Some(2)]);
    });
}

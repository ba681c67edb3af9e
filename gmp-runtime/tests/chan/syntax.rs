//! What the select macros accept, and what they say about the rest.

#![forbid(unsafe_code)]

use gmp_runtime::prelude::*;
use gmp_runtime::{chan, select, select_wait};
use std::future::{pending, ready};
use std::rc::Rc;

#[test]
fn bodies_can_leave_the_loop_and_the_function() {
    fn sum_of_positives(texts: &[&'static str]) -> Result<i32, std::num::ParseIntError> {
        let (tx, rx) = chan::unbounded();
        texts.iter().for_each(|&text| tx.try_send(text).unwrap());
        let mut sum = 0;
        loop {
            sum += select_wait! {
                text = rx.recv() => match text.unwrap().parse()? {
                    0 => return Ok(0),
                    ..0 => continue,
                    positive => positive,
                },
                default => break,
            };
        }
        Ok(sum)
    }
    assert_eq!(sum_of_positives(&["1", "-5", "2"]), Ok(3));
    assert_eq!(sum_of_positives(&["1", "0", "2"]), Ok(0));
    assert!(sum_of_positives(&["x"]).is_err());
}

#[test]
fn commas_after_blocks_are_optional_and_default_goes_anywhere() {
    let chosen = select_wait! {
        () = pending() => { 0 }
        default => { 1 }
        (a, mut b) = ready((2, 3)) => { b += a; b }
        () = pending(), if true => { 4_i32 }.pow(2),
        () = pending() => { 6 },
    };
    assert_eq!((chosen, select_wait! { default => 7 }), (5, 7));
}

#[test]
fn guards_come_first_and_a_disabled_future_is_not_evaluated() {
    let absent: Option<chan::Receiver<u8>> = None;
    let mut log = vec![];
    select_wait! {
        _ = absent.as_ref().unwrap().recv(), if absent.is_some() => unreachable!(),
        () = async { log.push("polled") } => log.push("chosen"),
        () = ready(()), if !log.is_empty() => unreachable!(),
    }
    assert_eq!(log, ["polled", "chosen"]);
}

#[test]
#[should_panic = "every arm of this select is disabled"]
fn a_select_that_could_never_end_says_so() {
    select_wait! { () = ready(()), if false => {} }
}

#[test]
fn arms_may_await_nest_and_be_not_send() {
    let shared = Rc::new(1);
    let sum = async {
        select! { a = ready(Rc::clone(&shared)) => select! { b = ready(2) => *a + b + ready(3).await } }
    };
    assert_eq!(sum.wait(), 6);
}

#[test]
fn sixty_four_arms_are_all_reachable_and_send() {
    macro_rules! over {
        ($rx:ident $($high:literal)*) => { over!($rx [$($high 0 $high 1 $high 2 $high 3)*]) };
        ($rx:ident [$($high:literal $low:literal)*]) => {
            select! { $(_ = $rx[4 * $high + $low].recv() => (4 * $high + $low),)* }
        };
    }
    let (txs, rxs): (Vec<_>, Vec<_>) = (0..64).map(|_| chan::bounded(1)).unzip();
    #[allow(clippy::identity_op, clippy::erasing_op)]
    let checks = gmp_runtime::spawn(async move {
        for (arm, tx) in txs.iter().enumerate() {
            tx.try_send(()).unwrap();
            assert_eq!(over!(rxs 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15), arm);
        }
    });
    checks.wait().unwrap();
}

#[test]
fn misuse_is_explained() {
    crate::common::assert_refused("select_misuse.rs", &[]);
}

#[test]
fn a_biased_select_takes_the_first_ready_arm_of_any_kind() {
    let ((first, firsts), (second, seconds)) = (chan::unbounded(), chan::unbounded());
    // Enough to spend a budget several times.
    let checks = gmp_runtime::spawn(async move {
        for _ in 0..500 {
            (first.try_send(1).and(second.try_send(2))).unwrap();
            assert_eq!(
                select! { biased; n = firsts.recv() => n, n = seconds.recv() => n },
                Some(1)
            );
            assert_eq!(select! { biased; () = ready(()) => None, n = seconds.recv() => n }, None);
            let chosen = select! { biased; n = firsts.recv() => n, n = seconds.recv() => n, () = ready(()) => None };
            assert_eq!(chosen, Some(2));
            let chosen = select_wait! { biased; default => 0, n = ready(1), if false => n, n = ready(2) => n, n = ready(3) => n };
            assert_eq!(chosen, 2);
        }
    });
    checks.wait().unwrap();
}

#[test]
fn a_biased_select_that_has_waited_still_takes_the_first() {
    crate::common::on_seeds(|| async {
        let ((first, firsts), (second, seconds)) = (chan::bounded(1), chan::bounded(1));
        gmp_runtime::spawn(async move { second.try_send(2).and(first.try_send(1)) });
        assert_eq!(select! { biased; n = firsts.recv() => n, n = seconds.recv() => n }, Some(1));
    });
}

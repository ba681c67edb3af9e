//! What the select macros accept, and what they say about the rest.

#![forbid(unsafe_code)]

use gmp_runtime::prelude::*;
use gmp_runtime::{chan, select, select_wait};
use std::future::{pending, ready};
use std::process::Command;
use std::rc::Rc;
use std::{env, fs};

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

/// Compares only our own messages and their order, so any version of the compiler will do.
#[test]
fn misuse_is_explained() {
    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/ui/select_misuse.rs");
    let scratch = tempfile::tempdir().unwrap();
    let compiled = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args(["--edition=2024", "--emit=metadata", "--error-format=short", cases, "--out-dir"])
        .arg(scratch.path())
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&compiled.stderr);
    let source = fs::read_to_string(cases).unwrap();
    let expected: Vec<_> =
        source.lines().filter_map(|line| line.split_once("// error: ")).collect();
    let errors: Vec<_> = stderr.lines().filter(|line| line.contains(": error")).collect();
    assert!(!errors.is_empty() && errors.len() == expected.len(), "{stderr}");
    for (error, (case, message)) in errors.into_iter().zip(expected) {
        assert!(error.contains(message), "{case} gave {error}");
    }
}

//! `#[gmp_runtime::main]` and `#[gmp_runtime::test]`, and what a failing test shows.

#[path = "../common/mod.rs"]
mod common;

mod failing;

use gmp_runtime::prelude::*;
use gmp_runtime::{Handle, queues, time};
use std::process::Output;
use std::time::Duration;

#[gmp_runtime::test(procs = 3, queue = queues::Lifo, thread_name = "tester")]
async fn a_test_has_a_runtime_with_its_settings() -> Result<(), gmp_runtime::JoinError> {
    let runtime = Handle::current();
    assert_eq!((runtime.procs(), runtime.queue_name(), runtime.dump().total()), (3, "lifo", 0));
    assert!(gmp_runtime::spawn(async { std::thread::current().name() == Some("tester") }).await?);
    Ok(())
}

#[gmp_runtime::test(seeds = 5, procs = 2)]
fn a_plain_function_waits_on_the_virtual_clock() {
    let (began, day) = (time::now(), Duration::from_secs(24 * 3600));
    gmp_runtime::go(move || time::sleep(day).wait()).wait().unwrap();
    assert_eq!(time::now() - began, day);
}

#[gmp_runtime::test(seeds = 3)]
async fn a_panic_that_is_joined_fails_nothing() {
    assert!(gmp_runtime::spawn(async { panic!("on purpose") }).await.unwrap_err().is_panic());
}

#[gmp_runtime::test(seeds = 3)]
#[should_panic = "nobody joined the G spawned at"]
async fn a_panic_whose_handle_is_dropped_later_fails_the_test() {
    let _handle = gmp_runtime::spawn(async { panic!("on purpose") });
    time::sleep(Duration::from_secs(1)).await;
}

#[gmp_runtime::test(seeds = 10)]
#[should_panic = "nobody joined the G spawned at"]
fn a_panic_as_the_test_ends_fails_it() {
    #![allow(unreachable_code, reason = "an inner attribute must compile")]
    let (tx, rx) = gmp_runtime::chan::bounded(1);
    gmp_runtime::go(move || {
        tx.try_send(()).unwrap();
        std::panic::resume_unwind(Box::new(()))
    });
    rx.recv().wait();
}

#[gmp_runtime::test(seeds = 10)]
fn a_panic_that_shutdown_causes_fails_nothing() {
    let listener = gmp_runtime::net::TcpListener::bind("127.0.0.1:0").unwrap();
    gmp_runtime::go(move || listener.accept().wait().unwrap());
}

#[test]
fn main_returns_what_its_body_does() {
    #[gmp_runtime::main(procs = 5)]
    async fn main() -> usize {
        Handle::current().procs()
    }
    assert_eq!(main(), 5);
}

/// Runs the tests of `failing` whose names start with `name`. Returns all that was printed.
fn fails(name: &str, seed: &str) -> String {
    let mut command = common::this_program();
    command.args([&format!("failing::{name}"), "--ignored", "--test-threads=1"]);
    let Output { status, stdout, stderr } =
        command.env("GMP_SEED", seed).env_remove("RUST_TEST_NOCAPTURE").output().unwrap();
    let text = format!("{}{}", String::from_utf8_lossy(&stdout), String::from_utf8_lossy(&stderr));
    assert_eq!(status.code(), Some(101), "{text}");
    text
}

#[test]
fn a_failing_seed_is_printed_with_a_command_that_replays_it() {
    let first = fails("in_some_orders", "");
    let command = first.lines().find_map(|line| line.trim().strip_prefix("GMP_SEED=")).unwrap();
    let (seed, command) = command.split_once(' ').unwrap();
    assert_eq!(
        command,
        "cargo test --package gmp-runtime -- --ignored --exact failing::in_some_orders"
    );
    assert_eq!(first.matches("order [").count(), seed.parse::<usize>().unwrap() + 1);
    assert_ne!(seed, "0", "the replay would show nothing");

    let replay = fails("in_some_orders", &format!(" \"{seed}\"\r"));
    assert!(
        replay.matches("order [").count() == 1 && replay.contains("order [2, 1, 0]"),
        "{replay}"
    );
    assert!(fails("in_some_orders", "seven").contains("GMP_SEED=\"seven\" is not a whole number"));
}

#[test]
fn a_panic_that_nobody_joins_ends_the_test_and_is_shown_with_it() {
    let text = fails("with_a_panic", "");
    let own = text.split_once("---- failing::with_a_panic stdout ----").unwrap().1;
    let own = own.split_once("test result").unwrap().0;
    for part in ["the G's output", "the G's panic", "nobody joined the G spawned at", "failing.rs"]
    {
        assert!(own.contains(part), "{text}");
    }
}

#[test]
fn an_error_fails_its_seed() {
    let text = fails("with_an_error", "");
    assert!(text.contains("Error: \"the error\"") && text.contains("failed with seed 0"), "{text}");
}

#[test]
fn the_default_runtime_loses_no_panic_to_an_earlier_test() {
    assert!(fails("on_the_default_runtime", "").contains("the second test's panic"));
}

#[test]
#[cfg_attr(any(gmp_asan, gmp_qemu), ignore = "the attributes are built in another directory")]
fn misuse_is_explained() {
    let directory = std::env::current_exe().unwrap().parent().unwrap().to_owned();
    let files = directory.read_dir().unwrap().map(|entry| entry.unwrap());
    let is_library = |name: &str| {
        name.starts_with("libgmp_macros-") && name.ends_with(std::env::consts::DLL_SUFFIX)
    };
    let libraries = files.filter(|entry| entry.file_name().to_str().is_some_and(is_library));
    let newest =
        libraries.max_by_key(|entry| entry.metadata().unwrap().modified().unwrap()).unwrap();
    let library = format!("--extern=gmp_runtime={}", newest.path().display());
    common::assert_refused("attribute_misuse.rs", &[&library]);
}

//! Tests that fail on purpose. The others run them in a child process, and read what it prints.

use gmp_runtime::{JoinSet, run, spawn};

#[gmp_runtime::test(seeds = 100)]
#[ignore = "it fails on purpose"]
async fn in_some_orders() {
    let order = JoinSet::from_iter((0..3).map(|n| spawn(async move { n }))).join_all().await;
    println!("order {order:?}");
    assert!(order != [2, 1, 0]);
}

#[gmp_runtime::test]
#[ignore = "it fails on purpose"]
async fn with_a_panic() {
    spawn(async {
        println!("the G's output");
        panic!("the G's panic");
    });
    std::future::pending().await
}

#[gmp_runtime::test(seeds = 2)]
#[ignore = "it fails on purpose"]
fn with_an_error() -> Result<(), &'static str> {
    Err("the error")
}

#[test]
#[ignore = "it only starts the default runtime, for the next"]
fn on_the_default_runtime_first() {
    assert_eq!(run(spawn(async { 1 })).unwrap(), 1);
}

#[test]
#[ignore = "it fails on purpose"]
fn on_the_default_runtime_second() {
    assert!(run(spawn(async { panic!("the second test's panic") })).is_ok());
}

//! Running a test as each kind of waiter, and filling and emptying channels.

use crate::common::on_every_runtime;
pub use crate::common::waiters::*;
use gmp_runtime::Runtime;
use gmp_runtime::chan::Receiver;
use std::iter;

/// Runs `test` for each kind on each backend, with two Ps.
pub fn for_every_kind(mut test: impl FnMut(&Runtime, Kind)) {
    on_every_runtime(&[2], |rt| {
        for kind in KINDS {
            println!("as {kind:?}");
            test(&rt, kind);
        }
    });
}

pub fn drain<T>(rx: &Receiver<T>) -> Vec<T> {
    iter::from_fn(|| rx.try_recv().ok()).collect()
}

pub async fn collect<T>(rx: Receiver<T>) -> Vec<T> {
    let mut values = Vec::new();
    while let Some(value) = rx.recv().await {
        values.push(value);
    }
    values
}

pub async fn send_all<T>(tx: gmp_runtime::chan::Sender<T>, values: impl Iterator<Item = T>) {
    for value in values {
        tx.send(value).await.unwrap();
    }
}

/// Expects each number below `count` once.
#[track_caller]
pub fn assert_each_once(values: impl IntoIterator<Item = usize>, count: usize) {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_unstable();
    assert!(values.iter().copied().eq(0..count), "{} values for {count}", values.len());
}

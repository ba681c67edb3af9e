//! The cost of starting and ending a G.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::thread;

use futures_lite::future;

use super::latch::Latch;
use super::sum_joined;
use crate::contender::Runtime;
use crate::measure::{Metrics, Stopwatch};

const BATCH: u64 = 10_000;

const LARGE_BYTES: usize = 16 << 10;

/// The lengths of the batches that make up `size` Gs.
fn batches(size: u64) -> impl Iterator<Item = u64> {
    (0..size).step_by(BATCH as usize).map(move |done| BATCH.min(size - done))
}

async fn count_down_in_batches<R: Runtime>(size: u64, spawn: impl Fn(&'static Latch)) -> Metrics {
    let latch = Latch::leak();
    let watch = Stopwatch::start();
    for batch in batches(size) {
        latch.expect(batch);
        for _ in 0..batch {
            spawn(latch);
        }
        R::wait(latch.wait()).await;
    }
    watch.per_op(size)
}

pub(super) async fn detached<R: Runtime>(size: u64) -> Metrics {
    count_down_in_batches::<R>(size, |latch| R::detach(async move { latch.count_down() })).await
}

pub(super) fn remote<R: Runtime>(runtime: &R, size: u64) -> Metrics {
    future::block_on(count_down_in_batches::<R>(size, |latch| {
        runtime.detach_from_outside(async move { latch.count_down() });
    }))
}

/// Each of `threads` plain threads spawns its share of the Gs, and has a latch of its own.
pub(super) fn remote_threads<R: Runtime + Sync>(runtime: &R, threads: u64, size: u64) -> Metrics {
    let (each, watch) = (size.div_ceil(threads), Stopwatch::start());
    thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(|| remote(runtime, each))));
    watch.per_op(each * threads)
}

/// The buffer is part of the future, since it lives across an `.await`. Nothing fills it.
pub(super) async fn large<R: Runtime>(size: u64) -> Metrics {
    count_down_in_batches::<R>(size, |latch| {
        let large = async move {
            let mut buffer = MaybeUninit::<[u8; LARGE_BYTES]>::uninit();
            black_box(&mut buffer);
            future::ready(()).await;
            black_box(&mut buffer);
            latch.count_down();
        };
        assert!(size_of_val(&large) >= LARGE_BYTES);
        R::detach(large);
    })
    .await
}

pub(super) async fn joined<R: Runtime>(size: u64) -> Metrics {
    let mut handles = Vec::with_capacity(BATCH as usize);
    let watch = Stopwatch::start();
    for batch in batches(size) {
        handles.extend((1..=batch).map(|number| R::spawn(async move { number })));
        assert_eq!(sum_joined::<R>(handles.drain(..)).await, batch * (batch + 1) / 2);
    }
    watch.per_op(size)
}

pub(super) async fn chain<R: Runtime>(size: u64) -> Metrics {
    let end = Latch::leak();
    end.expect(1);
    let watch = Stopwatch::start();
    spawn_link::<R>(size, end);
    R::wait(end.wait()).await;
    watch.per_op(size)
}

fn spawn_link<R: Runtime>(links_left: u64, end: &'static Latch) {
    R::detach(async move {
        match links_left {
            1 => end.count_down(),
            _ => spawn_link::<R>(links_left - 1, end),
        }
    });
}

//! A set gives each output once, in the order of the endings.

use crate::common::{eventually, fewer, in_g, on_every_runtime, on_seeds};
use gmp_runtime::prelude::*;
use gmp_runtime::{JoinSet, chan, named, time};
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

const SECOND: Duration = Duration::from_secs(1);

async fn after(seconds: u32) -> u32 {
    time::sleep(seconds * SECOND).await;
    seconds
}

#[test]
fn outputs_come_in_the_order_of_the_endings_however_late_they_are_joined() {
    on_seeds(|| async {
        for pause in [0, 9] {
            let mut set = JoinSet::new();
            set.spawn(after(4));
            set.go(|| after(2).wait());
            set.insert(named("first").spawn(after(1)));
            set.spawn_blocking(|| after(3).wait());
            assert!(set.try_join_next().is_none() && set.len() == 4);
            after(pause).await;
            assert_eq!(set.join_all().await, [1, 2, 3, 4]);
        }
    });
}

#[test]
fn a_join_that_is_given_up_loses_nothing() {
    on_seeds(|| async {
        let (mut set, mut outputs) = (JoinSet::new(), Vec::new());
        (1..=5).for_each(|n| _ = set.spawn(after(n)));
        while !set.is_empty() {
            outputs.extend(
                set.join_next().timeout(SECOND / 2).await.ok().flatten().map(Result::unwrap),
            );
        }
        assert_eq!(outputs, [1, 2, 3, 4, 5]);
        assert!(set.join_next().await.is_none());
    });
}

#[test]
fn errors_name_their_gs() {
    on_seeds(|| async {
        let mut set = JoinSet::new();
        let aborted = set.spawn(pending::<()>());
        aborted.abort();
        let error = set.join_next().await.unwrap().unwrap_err();
        assert!(error.is_cancelled() && error.id() == aborted.id());
        let panicked = set.spawn(async { std::panic::resume_unwind(Box::new(())) });
        after(1).await;
        let error = set.try_join_next().unwrap().unwrap_err();
        assert!(error.is_panic() && error.id() == panicked.id());
    });
}

#[test]
fn detached_gs_go_on_and_are_not_taken_for_later_ones() {
    on_seeds(|| async {
        let (mut set, (tx, rx)) = (JoinSet::new(), chan::bounded(1));
        set.spawn(async move { tx.send(after(1).await).await.map_or(0, |()| 1) });
        set.detach_all();
        set.spawn(after(2));
        assert_eq!((set.join_all().await, rx.recv().await), (vec![2], Some(1)));
    });
}

#[test]
fn dropping_or_shutting_down_the_set_aborts_its_gs() {
    on_every_runtime(&[2], |rt| {
        let held = Arc::new(());
        let endless = || {
            let hold = |held| rt.spawn(async move { (pending::<()>().await, held).0 });
            JoinSet::from_iter((0..100).map(|_| hold(Arc::clone(&held))))
        };
        rt.block_on(endless().shutdown());
        assert_eq!(Arc::strong_count(&held), 1);
        drop(endless());
        eventually(|| Arc::strong_count(&held) == 1);
    });
}

#[test]
fn gs_that_end_on_other_threads_are_each_joined_once() {
    const GS: usize = fewer(20_000);
    on_every_runtime(&[4], |rt| {
        let mut outputs = in_g(&rt, async {
            let (mut set, mut outputs) = (JoinSet::new(), Vec::new());
            for n in 0..GS {
                set.spawn(async move { n });
                if set.len() == 8 {
                    outputs.push(set.join_next().await.unwrap().unwrap());
                }
            }
            [outputs, set.join_all().await].concat()
        });
        outputs.sort_unstable();
        assert!(outputs.into_iter().eq(0..GS));
    });
}

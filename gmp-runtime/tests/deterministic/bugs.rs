//! Five classic bugs, each of which a few seeds find.
//!
//! The numbers of seeds are those in `docs/internals/deterministic.md`. CI checks them on two architectures, which shows
//! that a seed means the same on any machine.

use crate::{MS, failure};
use gmp_runtime::sync::Mutex;
use gmp_runtime::{Ctx, JoinSet, chan, spawn, time};
use std::sync::Arc;

/// Checks how many seeds the bug takes, and that the mended program passes many more.
#[track_caller]
fn is_found<F: Future>(seeds: u64, symptom: &str, program: impl Fn(bool) -> F) {
    let first = (0..1000).find_map(|seed| Some((seed + 1, failure(seed, program(true))?)));
    let (tried, message) = first.expect("no seed finds it");
    assert!(message.contains(symptom), "{message}");
    assert_eq!(tried, seeds);
    (0..100).for_each(|seed| assert_eq!(failure(seed, program(false)), None));
}

async fn both(first: impl Future + Send + 'static, second: impl Future + Send + 'static) {
    let gs = [spawn(async { _ = first.await }), spawn(async { _ = second.await })];
    JoinSet::from_iter(gs).join_all().await;
}

#[test]
fn check_then_act() {
    is_found(13, "overdrawn", |has_bug| async move {
        let balance = Arc::new(Mutex::new(100));
        let withdraw = |balance: Arc<Mutex<i32>>| async move {
            if *balance.lock().await >= 80 {
                let mut balance = balance.lock().await;
                if has_bug || *balance >= 80 {
                    *balance -= 80;
                }
            }
        };
        both(withdraw(Arc::clone(&balance)), withdraw(Arc::clone(&balance))).await;
        assert!(*balance.lock().await >= 0, "overdrawn");
    });
}

#[test]
fn lock_order() {
    is_found(13, "deadlock", |has_bug| async move {
        let accounts = Arc::new([Mutex::new(()), Mutex::new(())]);
        let transfer = |accounts: Arc<[Mutex<()>; 2]>, from: usize| async move {
            let first = if has_bug { from } else { 0 };
            let _held = (accounts[first].lock().await, accounts[1 - first].lock().await);
        };
        both(transfer(Arc::clone(&accounts), 0), transfer(accounts, 1)).await;
    });
}

#[test]
fn lost_wake_up() {
    /// Whether the work is done, and who is to be told.
    type Progress = (bool, Option<chan::Sender<()>>);
    is_found(13, "deadlock", |has_bug| async move {
        let progress = Arc::new(Mutex::new(Progress::default()));
        let theirs = Arc::clone(&progress);
        let waiter = async move {
            let (tx, told) = chan::bounded(1);
            let mut progress = theirs.lock().await;
            if !progress.0 {
                if has_bug {
                    drop(progress);
                    progress = theirs.lock().await;
                }
                progress.1 = Some(tx);
                drop(progress);
                told.recv().await;
            }
        };
        both(waiter, async move { *progress.lock().await = (true, None) }).await;
    });
}

#[test]
fn a_timeout_that_races_a_reply() {
    is_found(2, "the reply to another request", |has_bug| async move {
        let ((requests, inbox), (outbox, replies)) = (chan::unbounded(), chan::unbounded());
        spawn(async move {
            while let Some(request) = inbox.recv().await {
                time::sleep(100 * MS).await;
                _ = outbox.send(request).await;
            }
        });
        requests.send(1).await.unwrap();
        _ = replies.recv().timeout(100 * MS).await;
        requests.send(2).await.unwrap();
        let mut reply = replies.recv().await;
        while !has_bug && reply != Some(2) {
            reply = replies.recv().await;
        }
        assert_eq!(reply, Some(2), "the reply to another request");
    });
}

#[test]
fn missed_cancellation() {
    is_found(20, "a job outlived the shutdown", |has_bug| async move {
        let (jobs, stop) = (Arc::new(Mutex::new(Vec::<Ctx>::new())), Ctx::root());
        let (their_jobs, their_stop) = (Arc::clone(&jobs), stop.clone());
        let submit = async move {
            if their_stop.check().is_ok() {
                let job = if has_bug { Ctx::root() } else { their_stop.child() };
                their_jobs.lock().await.push(job);
            }
        };
        let their_jobs = Arc::clone(&jobs);
        let shut_down = async move {
            stop.cancel();
            their_jobs.lock().await.iter().for_each(Ctx::cancel);
        };
        both(submit, shut_down).await;
        assert!(
            jobs.lock().await.iter().all(|job| job.check().is_err()),
            "a job outlived the shutdown"
        );
    });
}

//! A pipeline with select, timeouts and cancellation.
//!
//! A source feeds numbers to three workers, which square them and give up on slow ones. The sink
//! cancels everything once it has enough, and the stages end as their channels close.

use gmp_runtime::chan::{self, Receiver, Sender};
use gmp_runtime::prelude::*;
use gmp_runtime::{Ctx, go, select, select_wait, spawn, time};
use std::time::Duration;

const WORKERS: usize = 3;
const WANTED: usize = 20;
const TIMEOUT: Duration = Duration::from_millis(20);

/// Counts up until it is cancelled, and returns how many numbers it sent.
async fn source(jobs: Sender<u64>, ctx: Ctx) -> u64 {
    let mut next = 0;
    // An error from `until` means that the number was not sent, so the count is exact.
    while let Ok(Ok(())) = jobs.send(next).until(&ctx).await {
        next += 1;
    }
    next
}

async fn square(n: u64) -> u64 {
    let is_stuck = n % 7 == 6;
    time::sleep(if is_stuck { Duration::from_secs(3600) } else { Duration::from_millis(1) }).await;
    n * n
}

/// Blocking style. Returns how many jobs it took.
fn worker(jobs: Receiver<u64>, results: Sender<(u64, u64)>, ctx: Ctx) -> u64 {
    let mut taken = 0;
    for n in jobs {
        taken += 1;
        let Ok(squared) = square(n).timeout(TIMEOUT).wait() else {
            println!("gave up on {n}");
            continue;
        };
        select_wait! {
            _ = results.send((n, squared)) => {}
            _ = ctx.done() => println!("nobody wants {n} any more"),
        }
    }
    taken
}

async fn sink(results: Receiver<(u64, u64)>) -> Vec<(u64, u64)> {
    let mut progress = time::ticker(Duration::from_millis(10));
    let mut squares = Vec::new();
    while squares.len() < WANTED {
        select! {
            result = results.recv() => squares.push(result.expect("the workers ended early")),
            _ = progress.tick() => println!("{} of {WANTED} so far", squares.len()),
        }
    }
    squares
}

fn main() {
    gmp_runtime::run(async {
        let ctx = Ctx::root();
        let (job_tx, job_rx) = chan::bounded(2);
        let (result_tx, result_rx) = chan::bounded(0);

        let source = spawn(source(job_tx, ctx.clone()));
        let workers = [(); WORKERS].map(|()| {
            let (jobs, results, ctx) = (job_rx.clone(), result_tx.clone(), ctx.clone());
            go(move || worker(jobs, results, ctx))
        });
        drop((job_rx, result_tx));

        let squares = sink(result_rx.clone()).await;
        ctx.cancel();

        let sent = source.await.unwrap();
        let mut taken = 0;
        for worker in workers {
            taken += worker.await.unwrap();
        }
        assert_eq!(sent, taken, "every job reaches one worker");
        assert!(squares.iter().all(|&(n, squared)| squared == n * n));
        println!("{} squares from {sent} jobs", squares.len());
    });
}

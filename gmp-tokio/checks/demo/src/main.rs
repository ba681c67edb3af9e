//! An ordinary tokio program, in which one task computes and one blocks while a third keeps time.

use std::time::{Duration, Instant};

const SPAN: Duration = Duration::from_secs(2);
const TICK: Duration = Duration::from_millis(10);

#[tokio::main(worker_threads = 2)]
async fn main() {
    let start = Instant::now();
    let ticker = tokio::spawn(async move {
        let mut worst = Duration::ZERO;
        while start.elapsed() < SPAN {
            let due = Instant::now() + TICK;
            tokio::time::sleep_until(due.into()).await;
            worst = worst.max(due.elapsed());
        }
        worst
    });
    tokio::spawn(async move { while start.elapsed() < SPAN {} });
    tokio::spawn(async { std::thread::sleep(SPAN) });
    let worst = ticker.await.expect("the ticker does not panic");
    println!("a 10 ms timer was up to {worst:.0?} late");
}

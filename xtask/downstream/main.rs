//! A user's program, which `cargo xtask ci` builds outside the checkout. Its argument is the
//! backend that its features should have chosen.

use std::time::Duration;
use std::{env, process, thread};

use gmp_runtime::{Runtime, spawn};

const GS: u64 = 1_000_000;
const WATCHDOG: Duration = Duration::from_secs(120);

fn main() {
    thread::spawn(|| {
        thread::sleep(WATCHDOG);
        eprintln!("the Gs had not finished after {WATCHDOG:?}");
        process::exit(1);
    });

    let runtime = Runtime::new().expect("the runtime starts");
    assert_eq!(runtime.queue_name(), env::args().nth(1).expect("a backend is named"));

    let root = runtime.spawn(async {
        let handles: Vec<_> = (1..=GS).map(|number| spawn(async move { number })).collect();
        let mut sum = 0;
        for handle in handles {
            sum += handle.await.expect("the G finishes");
        }
        sum
    });
    assert_eq!(runtime.block_on(root).expect("the root finishes"), GS * (GS + 1) / 2);
    println!("{GS} Gs ran on {}", runtime.queue_name());
}

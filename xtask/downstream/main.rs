//! A user's program, which `cargo xtask ci` builds outside the checkout. It runs as many Gs as
//! its argument says, then the README's first example, and prints the backend that it got.

use std::time::Duration;
use std::{env, process, thread};

const WATCHDOG: Duration = Duration::from_secs(120);

fn main() {
    thread::spawn(|| {
        thread::sleep(WATCHDOG);
        eprintln!("the program had not finished after {WATCHDOG:?}");
        process::exit(1);
    });

    run_a_crowd(env::args().nth(1).and_then(|gs| gs.parse().ok()).expect("a number of Gs"));
    include!("example.rs");
    println!("backend: {}", gmp_runtime::Handle::current().queue_name());
}

fn run_a_crowd(gs: u64) {
    use gmp_runtime::{run, spawn};

    let root = spawn(async move {
        let handles: Vec<_> = (1..=gs).map(|number| spawn(async move { number })).collect();
        let mut sum = 0;
        for handle in handles {
            sum += handle.await.expect("the G finishes");
        }
        sum
    });
    assert_eq!(run(root).expect("the root finishes"), gs * (gs + 1) / 2);
}

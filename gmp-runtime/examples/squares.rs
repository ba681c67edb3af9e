//! One G for each item: it sleeps, and writes its square into a borrowed slice.

use gmp_runtime::prelude::*;
use gmp_runtime::{scope, time};
use std::time::{Duration, Instant};

fn main() {
    let mut items: Vec<u64> = (1..=20).collect();
    let start = Instant::now();
    scope(|s| {
        for item in &mut items {
            s.go(move || {
                time::sleep(Duration::from_millis(100)).wait();
                *item *= *item;
            });
        }
    });
    println!("{items:?}");
    println!("20 sleeps of 100 ms took {:.0?}", start.elapsed());
    assert_eq!(items.iter().sum::<u64>(), 2870);
}

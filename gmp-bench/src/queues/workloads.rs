//! The workloads of the queue rows. Each checks that every item came out once, by their sum.

use std::hint::spin_loop;
use std::sync::Barrier;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{array, iter, thread};

use anyhow::{Result, bail};

use super::Deque;
use crate::measure::{Metrics, Outcome};

/// How many items the owner pushes before it pops.
const BURST: usize = 128;

/// Steals are timed this many at once, so that reading the clock adds little to each.
const STEALS_PER_READING: usize = 8;

/// Runs the catalogue's `row` once on `D`, with `size` items or steals. `D` needs room for a burst.
pub fn run<D: Deque>(row: &str, size: u64) -> Result<Outcome> {
    let size = usize::try_from(size)?;
    let (mut owner, _stealer) = D::queue();
    if !(1..=BURST).all(|item| D::push(&mut owner, item)) {
        return Ok(Outcome::Unsupported);
    }
    Ok(Outcome::Measured(match row {
        "queue:no_thief" => push_and_pop::<D>(size, None),
        "queue:slow_thief" => push_and_pop::<D>(size, Some(Duration::from_micros(5))),
        "queue:busy_thief" => push_and_pop::<D>(size, Some(Duration::ZERO)),
        "queue:steal" => steal::<D>(size),
        _ => bail!("no workload for the row `{row}`"),
    }))
}

/// Keeps one thread's data off the cache lines that the other writes.
#[repr(align(128))]
struct Padded<T>(T);

fn push_and_pop<D: Deque>(size: usize, thief_pause: Option<Duration>) -> Metrics {
    let bursts = size.div_ceil(BURST);
    let (owner, stealer) = D::queue();
    let (mut owner, stealer) = (Padded(owner), Padded(stealer));
    let done = Padded(AtomicBool::new(false));
    let thief_ready = Barrier::new(2);

    let (elapsed, sum) = thread::scope(|scope| {
        let thief = thief_pause.map(|pause| {
            let (stealer, done, ready) = (&stealer.0, &done.0, &thief_ready);
            let thief = scope.spawn(move || {
                ready.wait();
                steal_until::<D>(done, stealer, pause)
            });
            ready.wait();
            thief
        });
        let start = Instant::now();
        let mut popped = 0;
        for burst in 0..bursts {
            fill::<D>(&mut owner.0, burst);
            popped += drain::<D>(&mut owner.0);
        }
        let elapsed = start.elapsed();
        done.0.store(true, Relaxed);
        (elapsed, popped + thief.map_or(0, |thief| thief.join().expect("the thief finishes")))
    });

    assert_eq!(sum, sum_of_bursts(bursts));
    Metrics::default().with_time_per_op(elapsed, (bursts * BURST) as u64)
}

/// Returns the sum of the stolen items.
fn steal_until<D: Deque>(done: &AtomicBool, victim: &D::Stealer, pause: Duration) -> u64 {
    let (mut own, _stealer) = D::queue();
    let mut sum = 0;
    while !done.load(Relaxed) {
        if let Some(item) = D::steal_half(victim, &mut own) {
            sum += item as u64 + drain::<D>(&mut own);
        }
        if !pause.is_zero() {
            let start = Instant::now();
            while start.elapsed() < pause {
                spin_loop();
            }
        }
    }
    sum
}

fn steal<D: Deque>(steals: usize) -> Metrics {
    let readings = steals.div_ceil(STEALS_PER_READING);
    let mut pairs: [_; STEALS_PER_READING] = array::from_fn(|_| (D::queue(), D::queue()));
    let mut elapsed = Duration::ZERO;
    let mut sum = 0;
    for reading in 0..readings {
        for (index, ((victim, _), _)) in pairs.iter_mut().enumerate() {
            fill::<D>(victim, reading * STEALS_PER_READING + index);
        }
        let start = Instant::now();
        for ((_, stealer), (thief, _)) in &mut pairs {
            sum += D::steal_half(stealer, thief).expect("an uncontended steal succeeds") as u64;
        }
        elapsed += start.elapsed();
        for ((victim, _), (thief, _)) in &mut pairs {
            sum += drain::<D>(victim) + drain::<D>(thief);
        }
    }
    let steals = readings * STEALS_PER_READING;
    assert_eq!(sum, sum_of_bursts(steals));
    Metrics::default().with_time_per_op(elapsed, steals as u64)
}

/// Pushes the items of one burst. Items are numbered from 1, across all bursts.
fn fill<D: Deque>(owner: &mut D::Owner, burst: usize) {
    for item in burst * BURST + 1..(burst + 1) * BURST + 1 {
        // A thief that stalls in mid-steal can make a ring look full.
        while !D::push(owner, item) {
            spin_loop();
        }
    }
}

/// Pops until the queue is empty, and returns the sum of the items.
fn drain<D: Deque>(owner: &mut D::Owner) -> u64 {
    iter::from_fn(|| D::pop(owner)).map(|item| item as u64).sum()
}

fn sum_of_bursts(bursts: usize) -> u64 {
    let items = (bursts * BURST) as u64;
    items * (items + 1) / 2
}

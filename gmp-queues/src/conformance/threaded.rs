//! Stress on real threads. Whoever takes an item drops it, and the ledger counts the drops.

use std::panic::resume_unwind;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{iter, thread};

use gmp_core::{Owner, RunQueue, Steal, Stealer};

use super::{Item, Ledger, capacity, fill};

const ITEMS: usize = 1 << 18;

/// Short bursts make thieves take single items and fight over the last one. Long ones make them
/// take batches while the queue overflows or grows.
const BURSTS: [usize; 8] = [1, 2, 3, 1, 40, 300, 2, 1100];

/// Runs `check`, and fails if it hangs.
fn with_watchdog(check: impl FnOnce() + Send + 'static) {
    const LIMIT: Duration = Duration::from_secs(120);

    let (running, ended) = mpsc::channel::<()>();
    let checker = thread::spawn(move || {
        let _running = running;
        check();
    });
    assert_ne!(ended.recv_timeout(LIMIT), Err(RecvTimeoutError::Timeout), "hung for {LIMIT:?}");
    checker.join().unwrap_or_else(|panic| resume_unwind(panic));
}

/// Raises a flag when its thread leaves, even by a panic, so that the others do not wait for ever.
struct RaiseOnExit<'a>(&'a AtomicBool);

impl Drop for RaiseOnExit<'_> {
    fn drop(&mut self) {
        self.0.store(true, Release);
    }
}

/// Pushes as a P does: on overflow, half of the queue goes elsewhere.
fn push_or_shed(owner: &mut impl Owner<Item>, item: Item) {
    if let Err(item) = owner.push(item) {
        owner.shed_half(&mut vec![item]);
    }
}

/// Takes up to `count` items, now and then from the oldest end.
fn take(owner: &mut impl Owner<Item>, count: usize) {
    for turn in 1..=count {
        let item = if turn % 7 == 0 { owner.pop_oldest() } else { owner.pop() };
        if item.is_none() {
            assert!(owner.is_empty(), "the owner got nothing from a queue that holds items");
            return;
        }
    }
}

/// A length that has drifted would keep the scheduler's threads from ever parking.
fn expect_exact_len<Q: RunQueue<Item>>(owner: &mut Q::Owner, stealer: &Q::Stealer) {
    let len = stealer.len();
    assert_eq!(len, iter::from_fn(|| owner.pop()).count(), "the stealer's len after the races");
}

/// Steals until `done`. A thief that keeps `ballast` items queued has less room for loot.
fn rob<Q: RunQueue<Item>>(victim: &Q::Stealer, ballast: usize, done: &AtomicBool) {
    let _done = RaiseOnExit(done);
    let mut ledger = Ledger::new(ballast);
    let (mut thief, stealer) = Q::queue();
    fill(&mut thief, &mut ledger, ballast);
    while !done.load(Acquire) {
        let Steal::Taken { count, .. } = victim.steal_half(&mut thief) else {
            thread::yield_now();
            continue;
        };
        assert_eq!(thief.len(), ballast + count - 1, "the thief's length after taking {count}");
        let queued = iter::from_fn(|| thief.pop_oldest()).take(count - 1);
        let ids: Vec<_> = queued.map(|item| item.id()).collect();
        assert!(ballast > 0 || ids.is_sorted(), "stolen out of order: {ids:?}");
    }
    expect_exact_len::<Q>(&mut thief, &stealer);
}

/// An owner pushes and pops in bursts, through overflow or growth, while three thieves take single
/// items and batches. Each item is taken exactly once.
pub fn thieves_take_each_item_once<Q: RunQueue<Item>>() {
    with_watchdog(|| {
        let full = Some(capacity::<Q>()).filter(|&capacity| capacity != usize::MAX);
        let mut ledger = Ledger::new(ITEMS);
        let (mut owner, stealer) = Q::queue();
        let (stealer, done) = (&stealer, &AtomicBool::new(false));
        thread::scope(|scope| {
            let _done = RaiseOnExit(done);
            for ballast in [0, 0, full.unwrap_or(0)] {
                scope.spawn(move || rob::<Q>(stealer, ballast, done));
            }
            for (round, burst) in BURSTS.into_iter().cycle().enumerate() {
                if ledger.issued() + burst > ITEMS {
                    break;
                }
                (0..burst).for_each(|_| push_or_shed(&mut owner, ledger.issue()));
                // Now and then wait for a theft, so that there are some even on a single core.
                let len = if round % 61 == 0 { owner.len() } else { 0 };
                while len > 0 && owner.len() == len && !done.load(Acquire) {
                    thread::yield_now();
                }
                take(&mut owner, if round % 3 == 0 { burst / 2 } else { usize::MAX });
            }
        });
        expect_exact_len::<Q>(&mut owner, stealer);
    });
}

/// Four owners steal from each other, so that loot is stolen again while it arrives. Each item is
/// taken exactly once.
pub fn peers_take_each_item_once<Q: RunQueue<Item>>() {
    const PEERS: usize = 4;

    with_watchdog(|| {
        let mut ledgers: Vec<_> = (0..PEERS).map(|_| Ledger::new(ITEMS / PEERS)).collect();
        let (mut owners, stealers): (Vec<_>, Vec<_>) = (0..PEERS).map(|_| Q::queue()).unzip();
        let stealers = &stealers;
        thread::scope(|scope| {
            for (me, (owner, ledger)) in owners.iter_mut().zip(&mut ledgers).enumerate() {
                scope.spawn(move || {
                    for (round, burst) in BURSTS.into_iter().cycle().enumerate().skip(me) {
                        if ledger.issued() + burst > ITEMS / PEERS {
                            break;
                        }
                        (0..burst).for_each(|_| push_or_shed(owner, ledger.issue()));
                        take(owner, burst);
                        let victim = &stealers[(me + 1 + round % (PEERS - 1)) % PEERS];
                        drop(victim.steal_half(owner));
                    }
                });
            }
        });
        owners.iter_mut().zip(stealers).for_each(|(owner, it)| expect_exact_len::<Q>(owner, it));
    });
}

/// While the owner pushes and pops on top of one item, no other thread finds the queue empty.
pub fn never_looks_empty_while_holding_an_item<Q: RunQueue<Item>>() {
    const ROUNDS: usize = 100_000;

    if capacity::<Q>() < 2 {
        return;
    }
    with_watchdog(|| {
        let mut ledger = Ledger::new(ROUNDS + 1);
        let (mut owner, stealer) = Q::queue();
        fill(&mut owner, &mut ledger, 1);
        let (done, looks) = (AtomicBool::new(false), AtomicUsize::new(0));
        thread::scope(|scope| {
            let _done = RaiseOnExit(&done);
            scope.spawn(|| {
                let _done = RaiseOnExit(&done);
                while !done.load(Acquire) {
                    assert!(!stealer.is_empty(), "a thief found the queue empty");
                    looks.fetch_add(1, Relaxed);
                }
            });
            while looks.load(Relaxed) == 0 && !done.load(Acquire) {
                thread::yield_now();
            }
            for round in 0..ROUNDS {
                fill(&mut owner, &mut ledger, 1);
                let item = if round % 2 == 0 { owner.pop() } else { owner.pop_oldest() };
                assert!(item.is_some(), "the owner found the queue empty");
            }
        });
    });
}

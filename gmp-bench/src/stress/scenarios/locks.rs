//! Locks, semaphores and wait groups.

use crate::ledger::Token;
use crate::plan::up_to;
use crate::world::{OnDrop, World, dawdle, foreign_timeout};
use fastrand::Rng;
use futures_lite::future::poll_once;
use gmp_runtime::prelude::*;
use gmp_runtime::sync::{Mutex, RwLock, Semaphore, WaitGroup};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const PERMITS: usize = 8;

struct Locks {
    mutex: Mutex<()>,
    rwlock: RwLock<()>,
    semaphore: Semaphore,
    /// How much of each is held, out of `PERMITS`.
    held: [AtomicUsize; 3],
}

/// No lock is ever held beyond its capacity, and all are free at the end, though waiters give up.
pub async fn exclusion(world: World, mut rng: Rng) {
    let locks = Arc::new(Locks {
        mutex: Mutex::new(()),
        rwlock: RwLock::new(()),
        semaphore: Semaphore::new(PERMITS),
        held: Default::default(),
    });
    let which = rng.usize(..3);
    let contender = |_| {
        let (locks, mut own) = (Arc::clone(&locks), rng.fork());
        world.start(&mut rng, async move {
            for _ in 0..own.u8(..40) {
                let (turn, limit) = (take_turn(&locks, which, own.fork()), up_to(&mut own, 500));
                match own.u8(..) {
                    0 => wait_behind_one_put_aside(&locks, which, turn).await,
                    1..50 => _ = turn.timeout(limit).await,
                    50..100 => _ = foreign_timeout(limit, turn).await,
                    _ => turn.await,
                }
            }
            0
        })
    };
    let contenders = (0..6).map(contender).collect();
    world.join_all(contenders).await;
    assert!(locks.mutex.try_lock().is_some() && locks.rwlock.try_write().is_some());
    assert_eq!(locks.semaphore.available_permits(), PERMITS);
}

/// A waiter that is kept but no longer polled must not hold up `turn`.
async fn wait_behind_one_put_aside(locks: &Locks, which: usize, turn: impl Future<Output = ()>) {
    let mut put_aside = pin!(async {
        match which {
            0 => drop(locks.mutex.lock().await),
            1 => drop(locks.rwlock.write().await),
            _ => drop(locks.semaphore.acquire_many(PERMITS).await),
        }
    });
    poll_once(&mut put_aside).await;
    turn.await;
}

async fn take_turn(locks: &Locks, which: usize, mut rng: Rng) {
    let share = rng.usize(1..=PERMITS);
    let (_guard, share): (Box<dyn Send + '_>, _) = match which {
        0 => (Box::new(locks.mutex.lock().await), PERMITS),
        1 if share > 5 => (Box::new(locks.rwlock.write().await), PERMITS),
        1 => (Box::new(locks.rwlock.read().await), 1),
        _ => (Box::new(locks.semaphore.acquire_many(share).await), share),
    };
    let (held, _token) = (&locks.held[which], Token::new());
    assert!(held.fetch_add(share, Relaxed) + share <= PERMITS, "lock {which} let too many in");
    let _leave = OnDrop(|| _ = held.fetch_sub(share, Relaxed));
    dawdle(&mut rng).await;
}

/// When a reused group is joined, every member has been dropped.
pub async fn wait_group(_: World, mut rng: Rng) {
    let (group, members) = (WaitGroup::new(), Arc::new(()));
    for _ in 0..rng.u8(1..5) {
        for _ in 0..rng.u8(..12) {
            let (owned, mut own) = ((Arc::clone(&members), Token::new()), rng.fork());
            let member = match rng.bool() {
                true => group.go(move || drop(owned)),
                false => group.spawn(async move {
                    dawdle(&mut own).await;
                    drop(owned);
                }),
            };
            if rng.u8(..5) == 0 {
                member.abort();
            }
        }
        group.join().await;
        assert_eq!(Arc::strong_count(&members), 1, "a member outlived the join");
    }
}

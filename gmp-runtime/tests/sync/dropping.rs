//! Futures that are dropped or forgotten at any point, and wakers that misbehave.

use crate::common::waiters::with_timers_stopped;
use crate::common::{on_every_runtime, watched};
use crate::support::{Manual, join_all, start_mixed};
use gmp_runtime::prelude::*;
use gmp_runtime::sync::{Mutex, RwLock, Semaphore, WaitGroup};
use gmp_runtime::{Ctx, yield_now};
use std::mem;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

const ACTORS: usize = 3;
const STEPS: u32 = 7;

enum Actor<'a, G> {
    Idle,
    Waiting(Manual<'a, G>),
    Holding(G),
}

impl<G> Actor<'_, G> {
    fn poll(&mut self) {
        if let Self::Waiting(future) = self
            && let Poll::Ready(guard) = future.poll()
        {
            *self = Self::Holding(guard);
        }
    }
}

/// Plays every script in which, at each step, one actor either polls or drops what it has. Then all
/// who still wait must get their turn by wakes alone. Actors conflict if their weights exceed two.
fn play_every_script<'a, G>(weights: [usize; ACTORS], acquire: impl Fn(usize) -> Manual<'a, G>) {
    let check_exclusion = |actors: &[Actor<'a, G>; ACTORS]| {
        let holders = (0..ACTORS).filter(|&at| matches!(actors[at], Actor::Holding(_)));
        assert!(holders.map(|at| weights[at]).sum::<usize>() <= 2);
    };
    'scripts: for script in 0..(2 * ACTORS).pow(STEPS) {
        let mut actors = [const { Actor::Idle }; ACTORS];
        for step in 0..STEPS {
            let choice = script / (2 * ACTORS).pow(step) % (2 * ACTORS);
            let (at, drops) = (choice / 2, choice % 2 == 1);
            match (&actors[at], drops) {
                (Actor::Idle, true) | (Actor::Holding(_), false) => continue 'scripts,
                (Actor::Idle, false) => actors[at] = Actor::Waiting(acquire(weights[at])),
                (Actor::Waiting(_), false) => {}
                (_, true) => actors[at] = Actor::Idle,
            }
            actors[at].poll();
            check_exclusion(&actors);
        }
        for _round in 0..2 * ACTORS {
            for at in 0..ACTORS {
                match &actors[at] {
                    Actor::Holding(_) => actors[at] = Actor::Idle,
                    Actor::Waiting(future) if future.is_woken() => actors[at].poll(),
                    _ => {}
                }
                check_exclusion(&actors);
            }
        }
        assert!(actors.iter().all(|actor| matches!(actor, Actor::Idle)), "script {script}");
    }
    assert!(acquire(2).poll().is_ready());
}

#[test]
fn a_mutex_survives_a_drop_at_every_point() {
    with_timers_stopped(|| {
        let mutex = Mutex::new(());
        play_every_script([2, 2, 2], |_| Manual::new(mutex.lock()));
    });
}

#[test]
fn a_semaphore_survives_a_drop_at_every_point() {
    with_timers_stopped(|| {
        let semaphore = Semaphore::new(2);
        play_every_script([1, 2, 1], |count| Manual::new(semaphore.acquire_many(count)));
        assert_eq!(semaphore.available_permits(), 2);
    });
}

#[test]
fn a_read_write_lock_survives_a_drop_at_every_point() {
    with_timers_stopped(|| {
        let lock = &RwLock::new(());
        play_every_script([2, 1, 2], |weight| match weight {
            1 => Manual::new(async { Ok(lock.read().await) }),
            _ => Manual::new(async { Err(lock.write().await) }),
        });
    });
}

#[test]
fn timeouts_that_race_with_grants_lose_nothing() {
    on_every_runtime(&[4], |rt| {
        let shared = Arc::new((Mutex::new(0), Semaphore::new(2)));
        join_all(start_mixed(&rt, 10, &shared, |shared, n| async move {
            for turn in 0..100 {
                let limit = Duration::from_micros((n + turn) as u64 % 40);
                let attempt = (shared.0.lock().timeout(limit).await, yield_now().await);
                drop(attempt);
                let attempt = (shared.1.acquire_many(2).timeout(limit).await, yield_now().await);
                drop(attempt);
                let _permit = shared.1.acquire().await;
                *shared.0.lock().await += 1;
            }
        }));
        assert_eq!((*shared.0.try_lock().unwrap(), shared.1.available_permits()), (1000, 2));
    });
}

#[test]
fn a_dropped_joiner_or_context_waiter_leaves_the_others_waiting() {
    let (group, ctx) = (WaitGroup::new(), Ctx::root());
    group.add(1);
    for dropped in 0..3 {
        let child = ctx.child();
        let mut joiners: Vec<_> = (0..3).map(|_| Manual::waiting(group.join())).collect();
        let mut watchers: Vec<_> = (0..3).map(|_| Manual::waiting(child.done())).collect();
        drop((joiners.remove(dropped), watchers.remove(dropped)));
        assert!(!joiners.iter().chain(&watchers).any(Manual::is_woken));
        group.done();
        group.add(1);
        child.cancel();
        drop((joiners.remove(0), watchers.remove(0)));
        joiners.into_iter().chain(watchers).for_each(Manual::finish);
    }
}

#[test]
fn a_forgotten_waiter_leaves_no_pointer_to_a_lock_that_moves() {
    with_timers_stopped(|| {
        let mut mutex = Box::new(Mutex::new(1));
        let holder = mutex.try_lock().unwrap();
        mem::forget(Manual::waiting(mutex.lock()));
        drop(holder);
        *mutex.get_mut() += 1;
        let moved = *mutex;
        mem::forget(moved.try_lock().unwrap());
        assert!(moved.try_lock().is_none());
        assert_eq!(moved.into_inner(), 2);

        let lock = RwLock::new(1);
        let reader = lock.try_read().unwrap();
        mem::forget(Manual::waiting(lock.write()));
        drop(reader);
        assert!(lock.try_read().is_none(), "the forgotten writer holds it");
        assert_eq!(lock.into_inner(), 1);
    });
}

/// A waker that uses its semaphore when it is called and when it is dropped, and then panics.
struct ReentrantWaker(&'static Semaphore);

impl Wake for ReentrantWaker {
    fn wake(self: Arc<Self>) {
        drop(Manual::waiting(self.0.acquire_many(100)));
        panic!("in a waker");
    }
}

impl Drop for ReentrantWaker {
    fn drop(&mut self) {
        drop(Manual::waiting(self.0.acquire_many(100)));
    }
}

#[test]
fn a_waker_may_reenter_or_panic() {
    static SEMAPHORE: Semaphore = Semaphore::new(0);
    watched("one thread", || {
        let mut first = pin!(SEMAPHORE.acquire());
        for _replace in 0..2 {
            let waker = Waker::from(Arc::new(ReentrantWaker(&SEMAPHORE)));
            assert!(first.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
        }
        let second = Manual::waiting(SEMAPHORE.acquire());
        SEMAPHORE.add_permits(2);
        drop((second.finish(), first.wait()));
        assert_eq!(SEMAPHORE.available_permits(), 2);
    });
}

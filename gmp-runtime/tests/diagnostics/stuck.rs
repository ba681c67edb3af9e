//! Deadlocks and leaks among some Gs, beside the harness's threads and a G that keeps running.

use crate::common::{eventually, watched};
use gmp_runtime::diagnostics::{Awaited, Stuck, WaitReason, Waiter};
use gmp_runtime::prelude::*;
use gmp_runtime::sync::{Mutex, RwLock, WaitGroup};
use gmp_runtime::{Handle, JoinHandle, Runtime, chan, spawn, time};
use std::future::{pending, poll_fn};
use std::sync::{Arc, mpsc};
use std::task::Poll;
use std::thread;
use std::time::Duration;

const HOUR: Duration = Duration::from_secs(3600);

/// Runs `start`, and returns who is stuck once all that it has started is old enough to be.
fn stuck_after<T>(start: impl FnOnce(&Handle) -> T, expected: usize) -> (T, Vec<Stuck>) {
    watched("stuck Gs", || {
        let rt = Runtime::builder().procs(2).deadlock_report(false).build().unwrap();
        rt.spawn(async {
            loop {
                time::sleep(Duration::from_millis(5)).await;
            }
        });
        let kept = start(&rt);
        // The second leaves the others a whole second in which to have begun their waits.
        for _ in 0..2 {
            let clock = rt.spawn(pending::<()>());
            eventually(|| {
                rt.dump().groups.iter().any(|it| it.leaked == 1 && it.ids == [clock.id()])
            });
            clock.abort();
            assert!(clock.wait().is_err());
        }
        let mut stuck = Vec::new();
        eventually(|| {
            stuck = rt.dump().stuck;
            stuck.len() >= expected
        });
        assert_eq!(stuck.len(), expected, "{stuck:#?}");
        rt.shutdown(Duration::ZERO);
        (kept, stuck)
    })
}

fn waits_of<'a, T>(stuck: &'a [Stuck], g: &JoinHandle<T>) -> &'a [Awaited] {
    &stuck.iter().find(|it| it.waiter == Waiter::G(g.id())).unwrap().waits_for
}

fn lock_of<T>(g: &JoinHandle<T>) -> [Awaited; 1] {
    [Awaited::Lock(Waiter::G(g.id()))]
}

/// Two futures that each take one lock and then want the other's.
fn opposite_orders(limit: Option<Duration>) -> [impl Future<Output = ()> + Send + use<>; 2] {
    let (locks, met) = (Arc::new([(); 2].map(Mutex::new)), WaitGroup::new());
    met.add(2);
    [0, 1].map(|own| {
        let (locks, met) = (Arc::clone(&locks), met.clone());
        async move {
            let _held = locks[own].lock().await;
            met.done();
            met.join().await;
            match limit.filter(|_| own == 0) {
                Some(limit) => drop(locks[1 - own].lock().timeout(limit).await),
                None => drop(locks[1 - own].lock().await),
            }
        }
    })
}

#[test]
fn a_cycle_of_locks_is_found_among_every_kind_of_g() {
    let start = |rt: &Handle| {
        let ([a, b], [c, d]) = (opposite_orders(None), opposite_orders(None));
        // SAFETY: the future uses no thread-local.
        let stackful = unsafe { rt.go_stackful(|| d.wait()) };
        [rt.named("left").spawn(Box::pin(a)), rt.go(|| b.wait()), rt.go(|| c.wait()), stackful]
    };
    let (gs, stuck) = stuck_after(start, 4);
    for (at, g) in gs.iter().enumerate() {
        assert_eq!(waits_of(&stuck, g), lock_of(&gs[at ^ 1]));
    }
    let (id, other, site) = (gs[0].id(), gs[1].id(), stuck[1].site.unwrap());
    let text = format!("G {id} \"left\", spawned at {site}, waits for a lock that G {other} took");
    assert_eq!(stuck[1].to_string(), text);
}

#[test]
fn a_parent_that_joins_a_child_which_wants_its_lock_is_found_with_its_own_joiner() {
    static LOCK: Mutex<()> = Mutex::new(());
    let start = |rt: &Handle| {
        let parent = rt.spawn(async {
            let _held = LOCK.lock().await;
            spawn(async { drop(LOCK.lock().await) }).await.unwrap();
        });
        let id = parent.id();
        thread::spawn(|| parent.wait());
        id
    };
    let (parent, stuck) = stuck_after(start, 3);
    let waits: Vec<_> = stuck.iter().map(|it| it.waits_for[0]).collect();
    let Some(Waiter::G(child)) =
        stuck.iter().map(|it| it.waiter).find(|&it| it != Waiter::G(parent))
    else {
        panic!("{stuck:?}")
    };
    assert_eq!(stuck[2].waiter, Waiter::Thread);
    for wait in [Awaited::End(child), Awaited::Lock(Waiter::G(parent)), Awaited::End(parent)] {
        assert!(waits.contains(&wait), "{stuck:?}");
    }
}

#[test]
fn a_g_that_wants_a_lock_that_it_holds_is_found() {
    let start = |rt: &Handle| {
        let twice = async {
            let lock = Mutex::new(());
            drop((lock.lock().await, lock.lock().await));
        };
        let upgrade = async {
            let lock = RwLock::new(());
            drop((lock.read().await, lock.write().await));
        };
        let reads_own_write = async {
            let lock = RwLock::new(());
            drop((lock.try_write(), lock.read().await));
        };
        [rt.spawn(twice), rt.spawn(upgrade), rt.spawn(reads_own_write)]
    };
    let (gs, stuck) = stuck_after(start, 3);
    gs.iter().for_each(|g| assert_eq!(waits_of(&stuck, g), lock_of(g)));
}

#[test]
fn a_reader_that_reads_again_behind_a_writer_is_found() {
    static LOCK: RwLock<()> = RwLock::new(());
    let start = |rt: &Handle| {
        let (tx, rx) = chan::bounded(0);
        let reader = rt.spawn(async move {
            drop((LOCK.read().await, rx.recv().await, rx.recv().await, LOCK.read().await));
        });
        tx.send(()).wait().unwrap();
        let writer = rt.spawn(async { drop(LOCK.write().await) });
        eventually(|| rt.dump().groups.iter().any(|it| it.waits_on == [WaitReason::Lock]));
        tx.send(()).wait().unwrap();
        [reader, writer]
    };
    let (gs, stuck) = stuck_after(start, 2);
    gs.iter().for_each(|g| assert_eq!(waits_of(&stuck, g), lock_of(&gs[0])));
}

#[test]
fn a_g_with_no_waker_is_found_with_those_that_it_holds_up() {
    static LOCK: Mutex<()> = Mutex::new(());
    let start = |rt: &Handle| {
        let leaked = rt.spawn(async { drop((LOCK.lock().await, pending::<()>().await)) });
        eventually(|| LOCK.try_lock().is_none());
        [leaked, rt.spawn(async { drop(LOCK.lock().await) })]
    };
    let ([leaked, behind], stuck) = stuck_after(start, 2);
    assert_eq!(waits_of(&stuck, &leaked), []);
    assert_eq!(waits_of(&stuck, &behind), lock_of(&leaked));
}

#[test]
fn a_wait_that_something_could_end_is_not_reported() {
    static HELD_BY_SLEEPER: Mutex<()> = Mutex::new(());
    let start = |rt: &Handle| {
        opposite_orders(Some(HOUR)).into_iter().for_each(|it| drop(rt.spawn(it)));
        // Another crate's future notes nothing in the dump, but it keeps a waker.
        let ((stop, stopped), [a, b]) = (mpsc::channel(), opposite_orders(None));
        let keep_waker = poll_fn(move |cx| (stop.send(cx.waker().clone()), Poll::Pending).1);
        rt.spawn(futures_lite::future::or(a, keep_waker));
        rt.go(|| b.wait());
        for _ in 0..2 {
            rt.spawn(async { drop((HELD_BY_SLEEPER.lock().await, time::sleep(HOUR).await)) });
        }
        let (tx, rx) = chan::bounded::<()>(0);
        rt.spawn(async { spawn(async move { rx.recv().await }).await });
        (stopped, tx)
    };
    stuck_after(start, 0);
}

#[test]
fn a_g_is_not_blamed_for_a_guard_that_it_has_given_away() {
    static LOCKS: [Mutex<()>; 2] = [const { Mutex::new(()) }; 2];
    let start = |rt: &Handle| {
        rt.spawn(async {
            let guard = LOCKS[0].lock().await;
            spawn(async { drop((guard, time::sleep(HOUR).await)) });
            drop(LOCKS[0].lock().await);
        });
        let (tx, rx) = chan::bounded(1);
        rt.spawn(async move { drop((rx.recv().await, time::sleep(HOUR).await)) });
        rt.spawn(async move {
            tx.send(LOCKS[1].lock().await).await.unwrap();
            drop(LOCKS[1].lock().await);
        });
    };
    stuck_after(start, 0);
}

#[test]
#[cfg_attr(gmp_qemu, ignore = "the kernel gives the emulator's stack pointer")]
fn a_g_is_not_blamed_for_a_guard_that_it_has_given_to_a_thread() {
    static LOCK: Mutex<()> = Mutex::new(());
    let start = |rt: &Handle| {
        let (release, released) = mpsc::channel::<()>();
        rt.spawn(async {
            let guard = LOCK.lock().await;
            thread::spawn(move || drop((released.recv(), guard)));
            drop(LOCK.lock().await);
        });
        release
    };
    stuck_after(start, 0);
}

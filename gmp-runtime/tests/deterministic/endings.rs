//! Deadlocks, Gs that block for good, and shutdown.

use crate::common::{in_children, watched};
use crate::{HOUR, MS, failure, runtime, with_seed};
use gmp_runtime::net::TcpListener;
use gmp_runtime::prelude::*;
use gmp_runtime::sync::{Mutex, RwLock};
use gmp_runtime::{chan, go, named, scope, spawn, spawn_blocking, time, yield_now};
use std::future::pending;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, mpsc};
use std::thread;

#[test]
fn a_deadlock_fails_with_the_seed_and_the_dump_and_unwinds_closures() {
    let held = Arc::new(());
    let theirs = Arc::clone(&held);
    let message = failure(17, async {
        let (_tx, rx) = chan::bounded::<()>(1);
        named("stuck").go(move || (rx.recv().wait(), theirs).0).await.unwrap();
    });
    let message = message.unwrap();
    for part in
        ["deadlock with seed 17", "[channel receive]", "\"stuck\"", file!(), "[join]: in block_on"]
    {
        assert!(message.contains(part), "{message}");
    }
    assert_eq!(Arc::strong_count(&held), 1);
}

#[test]
fn a_deadlock_inside_a_scope_unwinds_it() {
    let message = failure(0, async {
        let mutex = Mutex::new(());
        let _held = mutex.lock().await;
        scope(|s| (0..4).for_each(|_| _ = s.go(|| drop(mutex.lock().wait()))));
    });
    assert!(message.unwrap().contains("deadlock with seed 0"));
}

#[test]
fn a_lock_whose_own_timer_ticks_hides_no_deadlock() {
    static LOCK: RwLock<()> = RwLock::new(());
    let message = failure(0, async {
        let _first = LOCK.read().await;
        spawn(async { drop(LOCK.write().await) });
        time::sleep(MS).await;
        drop(LOCK.read().await);
    });
    assert!(message.unwrap().contains("deadlock"));
}

#[test]
fn an_idle_listener_hides_no_deadlock() {
    let message = failure(0, async {
        let listener = TcpListener::from_std(std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        listener.unwrap().accept().await.unwrap();
    });
    assert!(message.unwrap().contains("[socket]"));
}

#[test]
fn a_g_that_blocks_for_good_is_named() {
    let (_never, blocked) = mpsc::channel::<()>();
    let message = failure(0, async { named("blocker").spawn(async move { blocked.recv() }).await });
    let message = message.unwrap();
    assert!(
        message.contains("has blocked its thread") && message.contains("\"blocker\""),
        "{message}"
    );
}

#[test]
fn a_deadlock_behind_a_ticker_is_pointed_out() {
    if std::env::var_os("GMP_TEST_TICKS").is_some() {
        return with_seed(5, async {
            spawn(async {
                loop {
                    time::sleep(HOUR).await;
                    thread::sleep(MS);
                }
            });
            pending().await
        });
    }
    let mut command = crate::common::this_program();
    command.args([thread::current().name().unwrap(), "--exact"]).env("GMP_TEST_TICKS", "1");
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(child.stderr.take().unwrap()).lines().next();
    child.kill().and_then(|()| child.wait()).unwrap();
    let line = line.unwrap().unwrap();
    assert!(line.contains("with seed 5, `block_on` has made no progress"), "{line}");
}

#[test]
fn shutdown_ends_every_closure_and_leaves_no_thread() {
    let body = |_: &str| {
        let held = Arc::new(());
        for seed in 0..10 {
            let rt = runtime(seed);
            let endless: [fn(); 3] =
                [|| pending().wait(), || time::sleep(MS).wait(), || yield_now().wait()];
            let gs = endless.map(|step| {
                let held = Arc::clone(&held);
                rt.go(move || {
                    while Arc::strong_count(&held) > 0 {
                        step()
                    }
                })
            });
            rt.block_on(async { (0..20).for_each(|_| yield_now().wait()) });
            let handle = rt.handle().clone();
            assert!(rt.shutdown(MS).is_clean());
            assert_eq!((Arc::strong_count(&held), handle.stats().threads), (1, 0));
            assert!(gs.into_iter().all(|g| g.wait().unwrap_err().is_cancelled()));
        }
    };
    let [output] = &in_children(&["closures"], |_, _| {}, body)[..] else { unreachable!() };
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn shutdown_unwinds_stackful_gs_and_stops_the_clock() {
    let (rt, ticks) = (runtime(0), Arc::new(AtomicU32::new(0)));
    let (theirs, (tx, rx)) = (Arc::clone(&ticks), chan::bounded(1));
    // SAFETY: they use no thread-local, and hold nothing across a wait that is not `Send`.
    unsafe {
        rt.go_stackful::<()>(move || {
            loop {
                time::sleep(MS).wait();
                theirs.fetch_add(1, SeqCst);
            }
        });
        watched("the sleep", || rt.block_on(async { time::sleep(7 * MS / 2).await }));
        rt.go_stackful(move || while tx.send(()).wait().is_ok() {});
        rt.go_stackful(move || while rx.recv().wait().is_some() {});
    }
    rt.block_on(async { (0..50).for_each(|_| yield_now().wait()) });
    assert!(watched("shutdown", || rt.shutdown(HOUR)).is_clean());
    assert_eq!((ticks.load(SeqCst), Arc::strong_count(&ticks)), (3, 1));
}

#[test]
fn dropping_the_runtime_runs_its_jobs_to_their_ends() {
    for seed in 0..10 {
        let (tx, rx) = mpsc::channel();
        with_seed(seed, async {
            spawn_blocking(move || {
                // Long enough, once, to lose the P.
                thread::sleep(if seed == 0 { 300 * MS } else { MS });
                time::sleep(HOUR).wait();
                tx.send(())
            });
        });
        assert_eq!(rx.try_recv(), Ok(()));
    }
}

#[test]
fn a_g_can_drop_its_own_runtime() {
    let (rt, (tx, rx)) = (runtime(0), mpsc::channel());
    let handle = rt.handle().clone();
    let dropper = handle.spawn(async move {
        go(|| pending::<()>().wait());
        drop(rt);
        tx.send(()).unwrap();
    });
    watched("the drop", || rx.recv().unwrap());
    drop(dropper);
}

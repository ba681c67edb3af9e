//! Running out of threads, and giving spare ones back.

use crate::common::probes::{Count, Gate, threads_named};
use crate::common::{eventually, in_g, isolated, join_all, shut_down_cleanly, spawn_many};
use crate::hogs::{Hogs, with_short_slices};
use gmp_runtime::net::UdpSocket;
use gmp_runtime::prelude::*;
use gmp_runtime::{Handle, JoinHandle, Preemption, blocking, time, yield_now};
use libc::{c_int, c_void, pthread_attr_t, pthread_t};
use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Poll;
use std::thread;
use std::time::Duration;

/// How many more threads this process may create. Only a test in a process of its own lowers it.
static ALLOWED: AtomicUsize = AtomicUsize::new(usize::MAX);
static REFUSED: AtomicUsize = AtomicUsize::new(0);

type Start = extern "C" fn(*mut c_void) -> *mut c_void;
type Create =
    unsafe extern "C" fn(*mut pthread_t, *const pthread_attr_t, Start, *mut c_void) -> c_int;

/// Takes the place of libc's for the whole test binary.
#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_create(
    thread: *mut pthread_t,
    attr: *const pthread_attr_t,
    start: Start,
    arg: *mut c_void,
) -> c_int {
    if ALLOWED.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_err() {
        REFUSED.fetch_add(1, SeqCst);
        return libc::EAGAIN;
    }
    // SAFETY: the function gets the same arguments.
    unsafe { displaced_create()(thread, attr, start, arg) }
}

#[cfg(not(gmp_asan))]
fn displaced_create() -> Create {
    // SAFETY: the next definition is libc's, which has this signature.
    unsafe { std::mem::transmute(libc::dlsym(libc::RTLD_NEXT, c"pthread_create".as_ptr())) }
}

/// The sanitizer's own, since it must learn of each thread.
#[cfg(gmp_asan)]
fn displaced_create() -> Create {
    unsafe extern "C" {
        #[link_name = "__interceptor_pthread_create"]
        fn create(_: *mut pthread_t, _: *const pthread_attr_t, _: Start, _: *mut c_void) -> c_int;
    }
    create
}

/// Spawns 100 Gs that block briefly, every other one without saying so, once `gate` is open.
fn brief_blockers(rt: &Handle, gate: &Gate) -> Vec<JoinHandle<usize>> {
    spawn_many(rt, 100, |n| {
        let gate = gate.clone();
        async move {
            let block = || {
                gate.pass();
                thread::sleep(Duration::from_millis(1));
            };
            if n % 2 == 0 {
                block()
            } else {
                blocking(block)
            }
            n
        }
    })
}

fn assert_one_warning(printed: Vec<String>, naming: &str) {
    for stderr in printed {
        assert!(stderr.lines().count() == 1 && stderr.contains(naming), "{stderr}");
    }
}

#[test]
fn work_waits_when_the_os_refuses_threads_and_goes_on_when_it_relents() {
    let printed = isolated(|builder| {
        let (rt, gate) = (builder.procs(2).build().unwrap(), Gate::default());
        ALLOWED.store(3, SeqCst);
        let blockers = brief_blockers(&rt, &gate);
        eventually(|| REFUSED.load(SeqCst) >= 3 && gate.arrivals.get() == 4);
        gate.open();
        assert!(join_all(&rt, blockers).into_iter().eq(0..100));

        let (gate, refused) = (Gate::default(), REFUSED.load(SeqCst));
        let blockers = brief_blockers(&rt, &gate);
        eventually(|| REFUSED.load(SeqCst) > refused);
        ALLOWED.store(usize::MAX, SeqCst);
        gate.arrivals.wait_for(100);
        gate.open();
        join_all(&rt, blockers);
        shut_down_cleanly(rt);
    });
    assert_one_warning(printed, "the OS refused a new thread");
}

#[test]
#[cfg_attr(gmp_portable, ignore = "the portable path never suspends")]
fn endless_hogs_leave_a_thread_for_the_other_gs_under_either_limit() {
    let printed = isolated(|builder| {
        for (max_threads, allowed, procs) in [(12, usize::MAX, 1), (1000, 20, 2)] {
            ALLOWED.store(allowed, SeqCst);
            let builder = builder.clone().max_threads(max_threads);
            let rt = with_short_slices(&builder, procs, Preemption::Adaptive);
            let hogs = Hogs::spawn(&rt, 100, |_| {});
            eventually(|| {
                let stats = rt.stats();
                let is_at_limit = stats.threads == max_threads || REFUSED.load(SeqCst) > 0;
                is_at_limit && stats.idle_procs > 0 && stats.idle_threads < 2 * procs
            });
            for _ in 0..100 {
                in_g(&rt, time::sleep(Duration::from_millis(1)));
            }
            hogs.finish(&rt);
        }
    });
    for stderr in printed {
        assert!(stderr.contains("max_threads (12)") && stderr.contains("OS refused"), "{stderr}");
    }
}

#[test]
fn closures_that_sleep_all_finish_on_the_threads_that_the_os_allows() {
    isolated(|builder| {
        for allowed in [3, 4, 10] {
            ALLOWED.store(allowed, SeqCst);
            let rt = builder.clone().procs(2).build().unwrap();
            let sleep = |n| rt.go(move || (time::sleep(Duration::from_millis(1)).wait(), n).1);
            assert!(join_all(&rt, (0..20).map(sleep).collect()).into_iter().eq(0..20));
            shut_down_cleanly(rt);
        }
    });
}

#[test]
fn timers_and_sockets_end_waits_that_hold_every_thread_that_the_os_allows() {
    isolated(|builder| {
        ALLOWED.store(6, SeqCst);
        let rt = builder.procs(2).build().unwrap();
        let waiters = spawn_many(&rt, 12, |n| async move {
            time::sleep(Duration::from_millis(1)).wait();
            let (socket, peer) = (UdpSocket::bind("127.0.0.1:0").unwrap(), sender());
            let mut byte = [0];
            let mut received = pin!(socket.recv(&mut byte));
            assert!(poll_fn(|cx| Poll::Ready(received.as_mut().poll(cx).is_pending())).wait());
            peer.send_to(&[1], socket.local_addr().unwrap()).unwrap();
            n + received.wait().unwrap()
        });
        assert!(join_all(&rt, waiters).into_iter().eq(1..13));
    });
}

fn sender() -> std::net::UdpSocket {
    std::net::UdpSocket::bind("127.0.0.1:0").unwrap()
}

#[test]
fn a_flood_of_blocking_jobs_leaves_threads_for_the_procs() {
    isolated(|builder| {
        for (allowed, max_threads) in [(usize::MAX, 8), (10, 10_000)] {
            ALLOWED.store(allowed, SeqCst);
            let rt = builder.clone().procs(2).max_threads(max_threads).build().unwrap();
            let gate = Gate::default();
            let start = |gate: Gate| rt.spawn_blocking(move || gate.pass());
            let jobs: Vec<_> = vec![gate.clone(); 200].into_iter().map(start).collect();
            gate.arrivals.wait_for(4);
            rt.go(|| time::sleep(Duration::from_millis(1)).wait()).wait().unwrap();
            in_g(&rt, async { time::sleep(Duration::from_millis(1)).await });
            assert_eq!(gate.arrivals.get(), 4);
            gate.open();
            assert_eq!(join_all(&rt, jobs).len(), 200);
            shut_down_cleanly(rt);
        }
    });
}

#[test]
fn jobs_run_when_closures_that_wait_for_them_fill_the_limit() {
    isolated(|builder| {
        let rt = builder.procs(2).max_threads(4).build().unwrap();
        let start = |n| rt.go(move || gmp_runtime::spawn_blocking(move || n).wait().unwrap());
        assert!(join_all(&rt, (0..50).map(start).collect()).into_iter().eq(0..50));
    });
}

#[test]
fn dropping_the_runtime_runs_the_jobs_that_wait_for_a_thread() {
    isolated(|builder| {
        let (rt, done) = (builder.procs(1).max_threads(2).build().unwrap(), Count::default());
        for done in vec![done.clone(); 20] {
            drop(rt.spawn_blocking(move || (thread::yield_now(), done.add())));
        }
        drop(rt);
        assert_eq!(done.get(), 20);
    });
}

#[test]
fn a_refused_first_thread_fails_the_build_and_leaves_none_behind() {
    isolated(|builder| {
        for allowed in 0..3 {
            ALLOWED.store(allowed, SeqCst);
            let error = builder.clone().build().unwrap_err();
            assert_eq!(error.kind(), std::io::ErrorKind::WouldBlock, "{error}");
            eventually(|| threads_named("gmp-") == 0);
        }
    });
}

#[test]
fn work_waits_at_max_threads() {
    let printed = isolated(|builder| {
        let (started, gate) = (Count::default(), Gate::default());
        let starts = started.clone();
        // A G that is slow to reach its call must not count as a hog.
        let builder = builder.time_slice(Duration::from_secs(60));
        let builder = builder.procs(2).max_threads(4).on_thread_start(move || _ = starts.add());
        let rt = builder.build().unwrap();
        let blockers = brief_blockers(&rt, &gate);
        eventually(|| gate.arrivals.get() == 4 && rt.stats().total().handoffs >= 4);
        gate.open();
        assert!(join_all(&rt, blockers).into_iter().eq(0..100));
        shut_down_cleanly(rt);
        assert_eq!(started.get(), 4);
    });
    assert_one_warning(printed, "max_threads (4)");
}

#[test]
fn suspended_hogs_go_on_when_no_thread_is_left_to_resume_them() {
    isolated(|builder| {
        let rt = with_short_slices(&builder.max_threads(3), 1, Preemption::Suspend);
        // Each is of a type of its own, or the last would be expected to hog, and be held back.
        let all =
            [Hogs::spawn(&rt, 1, |_| {}), Hogs::spawn(&rt, 1, |_| {}), Hogs::spawn(&rt, 1, |_| {})];
        (0..3).for_each(|_| all.iter().for_each(Hogs::wait_for_progress));
        all.into_iter().for_each(|hog| hog.finish(&rt));
    });
}

#[test]
fn a_thread_that_only_yields_serves_the_procs_that_have_none() {
    isolated(|builder| {
        let (rt, laps) =
            (with_short_slices(&builder.max_threads(1), 2, Preemption::Off), Count::default());
        let lapping = laps.clone();
        drop(rt.spawn(async move {
            loop {
                lapping.add();
                yield_now().await;
            }
        }));
        laps.wait_for(100);
        // This thread borrows the other P to spawn, and leaves the Gs and a timer on it.
        rt.block_on(async {
            let children = spawn_many(&rt, 10, |_| async {});
            gmp_runtime::time::sleep(Duration::from_millis(1)).await;
            for child in children {
                child.await.unwrap();
            }
        });
    });
}

#[test]
fn spare_threads_retire_and_come_back() {
    let printed = isolated(|builder| {
        let rt = builder.procs(2).thread_keep_alive(Duration::from_millis(5)).build().unwrap();
        for _ in 0..2 {
            let gate = Gate::default();
            let blockers = brief_blockers(&rt, &gate);
            gate.arrivals.wait_for(100);
            assert!(threads_named("gmp-worker") >= 100);
            gate.open();
            join_all(&rt, blockers);
            // One stays for each P, and perhaps another that waits for timers and sockets.
            eventually(|| rt.stats().threads <= 3 && threads_named("gmp-worker") <= 3);
        }
        in_g(&rt, yield_now());
    });
    assert_eq!(printed.concat(), "");
}

//! Sockets are served whatever the other Gs do, and do not starve them.

use crate::common::{eventually, on_every_backend, on_every_runtime};
use crate::support::*;
use gmp_runtime::net::{TcpStream, UnixStream};
use gmp_runtime::{Preemption, Runtime, spawn, time, yield_now};
use std::future::poll_fn;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Barrier};
use std::task::Poll;
use std::time::Duration;

/// Runs a G of `load` for each P and one more, and checks that an echo is served meanwhile.
fn assert_served_beside<F>(rt: &Runtime, load: impl Fn(Arc<AtomicBool>) -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    let ((listener, address), stop) = (listener(), Arc::new(AtomicBool::new(false)));
    let (started, gs) = (Arc::new(AtomicUsize::new(0)), rt.procs() + 1);
    rt.spawn(serve_echo(listener));
    assert_served(address);
    for _ in 0..gs {
        let (started, load) = (Arc::clone(&started), load(Arc::clone(&stop)));
        rt.spawn(async move {
            started.fetch_add(1, SeqCst);
            load.await;
        });
    }
    eventually(|| started.load(SeqCst) == gs);
    (0..3).for_each(|_| assert_served(address));
    stop.store(true, SeqCst);
}

#[test]
fn sockets_are_served_while_every_p_is_busy_with_yielding_gs() {
    on_every_backend(|builder| {
        for procs in [1, 2] {
            let rt = builder.clone().procs(procs).preemption(Preemption::Off).build().unwrap();
            assert_served_beside(&rt, async |stop| {
                while !stop.load(SeqCst) {
                    yield_now().await;
                }
            });
        }
    });
}

#[test]
fn sockets_are_served_while_every_p_is_hogged() {
    on_every_backend(|builder| {
        for mode in [Preemption::Adaptive, Preemption::Detach, Preemption::Suspend] {
            for procs in [1, 2] {
                let rt = builder.clone().procs(procs).preemption(mode).build().unwrap();
                assert_served_beside(&rt, async |stop| {
                    while !stop.load(SeqCst) {
                        std::hint::spin_loop();
                    }
                });
            }
        }
    });
}

#[test]
fn an_echo_is_served_while_gs_woken_by_timers_block_their_threads() {
    on_every_runtime(&[1, 2], |rt| {
        let (listener, address) = listener();
        rt.spawn(serve_echo(listener));
        for gs in [1, 2 * rt.procs()] {
            eventually(|| rt.stats().idle_procs == rt.procs());
            let all_blocked = Arc::new(Barrier::new(gs));
            let blockers = Vec::from_iter(vec![all_blocked; gs].into_iter().map(|all_blocked| {
                rt.spawn(async move {
                    time::sleep(Duration::from_millis(5)).await;
                    all_blocked.wait();
                    assert_served(address);
                })
            }));
            blockers.into_iter().for_each(|blocker| foreign_block_on(blocker).unwrap());
        }
    });
}

#[test]
fn a_loop_on_an_operation_that_never_waits_lets_others_run() {
    on_every_backend(|builder| {
        let rt = builder.procs(1).preemption(Preemption::Off).build().unwrap();
        for operation in 0..6 {
            let ((at_end, _), (closed, _)) = (UnixStream::pair().unwrap(), pair());
            closed.close();
            let looping = rt.spawn(async move {
                let other_ran = Arc::new(AtomicBool::new(false));
                let flag = Arc::clone(&other_ran);
                spawn(async move { flag.store(true, SeqCst) });
                while !other_ran.load(SeqCst) {
                    match operation {
                        0 => _ = at_end.read(&mut [0]).await,
                        1 => _ = at_end.write(b"x").await,
                        2 => _ = at_end.write_all(&[]).await,
                        3 => _ = closed.read(&mut [0]).await,
                        4 => _ = TcpStream::connect(&[][..]).await,
                        _ => _ = UnixStream::connect("\0").await,
                    }
                }
            });
            foreign_block_on(looping).unwrap();
        }
    });
}

#[test]
fn one_g_can_watch_more_idle_sockets_than_its_budget() {
    on_every_runtime(&[1], |rt| {
        let (ours, theirs): (Vec<_>, Vec<_>) =
            (0..200).map(|_| UnixStream::pair().unwrap()).unzip();
        let watching = rt.spawn(async move {
            let read = async |stream: UnixStream| stream.read(&mut [0]).await;
            let mut reads = Vec::from_iter(ours.into_iter().map(read).map(Box::pin));
            poll_fn(|cx| {
                let ready = reads.iter_mut().position(|read| read.as_mut().poll(cx).is_ready());
                ready.map_or(Poll::Pending, Poll::Ready)
            })
            .await
        });
        eventually(|| rt.stats().total().runs > 1 && rt.stats().idle_procs == 1);
        rt.block_on(theirs[199].write_all(b"x")).unwrap();
        assert_eq!(rt.block_on(watching).unwrap(), 199);
    });
}

use crate::common::{eventually, isolated, on_every_backend, on_every_runtime, watched};
use crate::{stackful, this_thread};
use gmp_runtime::prelude::*;
use gmp_runtime::sync::WaitGroup;
use gmp_runtime::{Preemption, block_on, chan, go, spawn, time, yield_now};
use std::future::{pending, poll_fn};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, mpsc};
use std::task::Poll;
use std::time::Duration;

const BRIEF: Duration = Duration::from_millis(1);

/// Holds its waiters until `done` is called once.
pub fn barrier() -> WaitGroup {
    let group = WaitGroup::new();
    group.add(1);
    group
}

#[test]
fn wait_works_in_every_context() {
    on_every_runtime(&[1, 2], |rt| {
        let work = || {
            time::sleep(BRIEF).wait();
            yield_now().wait();
            spawn(async { 3 }).wait().unwrap() + block_on(go(|| 4)).unwrap()
        };
        assert_eq!(rt.go(work).wait().unwrap(), 7);
        assert_eq!(rt.spawn(async move { work() }).wait().unwrap(), 7);
        assert_eq!(stackful(&rt, work).wait().unwrap(), 7);
        assert_eq!(rt.spawn_blocking(work).wait().unwrap(), 7);
        assert_eq!(rt.block_on(async { work() }), 7);
    });
}

#[test]
fn a_closure_stays_on_its_thread_while_others_use_its_proc() {
    on_every_backend(|builder| {
        let rt = builder.procs(1).preemption(Preemption::Off).build().unwrap();
        let everyone = WaitGroup::new();
        everyone.add(50);
        let meet = |everyone: WaitGroup| {
            let before = this_thread();
            everyone.done();
            everyone.join().wait();
            before == this_thread()
        };
        let handles: Vec<_> =
            vec![everyone; 50].into_iter().map(|all| rt.go(move || meet(all))).collect();
        assert!(handles.into_iter().all(|handle| handle.wait().unwrap()));
    });
}

#[test]
fn closures_that_pass_a_value_round_a_ring_starve_no_other_g() {
    const RING: usize = 3;
    on_every_runtime(&[1, 2, 4], |rt| {
        let (senders, receivers): (Vec<_>, Vec<_>) = (0..RING).map(|_| chan::bounded(1)).unzip();
        let ends = Arc::new(AtomicBool::new(false));
        let member = |(number, from): (usize, chan::Receiver<usize>)| {
            let (to, ends) = (senders[(number + 1) % RING].clone(), Arc::clone(&ends));
            rt.go(move || {
                let mut expected = number;
                while let Some(value) = from.recv().wait() {
                    assert_eq!(value, expected);
                    expected += RING;
                    if (value > 2_000 && ends.load(SeqCst)) || to.send(value + 1).wait().is_err() {
                        break;
                    }
                }
            })
        };
        let members: Vec<_> = receivers.into_iter().enumerate().map(member).collect();
        senders[0].send(0).wait().unwrap();
        drop(senders);
        drop(rt.spawn(async move {
            time::sleep(BRIEF).await;
            yield_now().await;
            ends.store(true, SeqCst);
        }));
        members.into_iter().for_each(|member| member.wait().unwrap());
    });
}

#[test]
fn a_nested_wait_does_not_swallow_the_outer_wake() {
    on_every_runtime(&[1], |rt| {
        let nested = || {
            let mut polls = 0;
            poll_fn(|cx| {
                polls += 1;
                if polls == 2 {
                    return Poll::Ready(());
                }
                cx.waker().wake_by_ref();
                time::sleep(BRIEF).wait();
                Poll::Pending
            })
            .wait();
            polls
        };
        assert_eq!(rt.go(nested).wait().unwrap(), 2);
        assert_eq!(stackful(&rt, nested).wait().unwrap(), 2);
    });
}

#[test]
fn a_closure_that_never_has_to_wait_still_lets_a_sleeper_wake() {
    on_every_backend(|builder| {
        let rt = builder.procs(1).preemption(Preemption::Off).build().unwrap();
        let outlast_a_sleeper = || {
            let sleeper = spawn(time::sleep(BRIEF));
            while !sleeper.is_finished() {
                time::sleep(Duration::ZERO).wait();
            }
            sleeper.wait()
        };
        assert!(rt.go(outlast_a_sleeper).wait().unwrap().is_ok());
        assert!(stackful(&rt, outlast_a_sleeper).wait().unwrap().is_ok());
    });
}

#[test]
fn closures_beyond_the_thread_limit_wait_aside_with_one_warning() {
    let logs = isolated(|builder| {
        let rt = builder.procs(2).max_threads(6).build().unwrap();
        let (release, started) = (barrier(), Arc::new(AtomicUsize::new(0)));
        let start = |n: usize| {
            let (release, started) = (release.clone(), Arc::clone(&started));
            rt.go(move || {
                started.fetch_add(1, SeqCst);
                release.join().wait();
                time::sleep(BRIEF).wait();
                n
            })
        };
        let mut handles: Vec<_> = (0..4).map(start).collect();
        eventually(|| started.load(SeqCst) == 4);
        let aborted: Vec<_> = (0..20).map(start).collect();
        handles.extend((4..100).map(start));
        eventually(|| rt.stats().idle_procs == 2);
        assert_eq!(started.load(SeqCst), 4);
        aborted.iter().for_each(|handle| handle.abort());
        assert!(aborted.into_iter().all(|handle| handle.wait().unwrap_err().is_cancelled()));
        // The reserved threads still run async Gs.
        rt.spawn(async move { release.done() }).wait().unwrap();
        assert!(handles.into_iter().map(|handle| handle.wait().unwrap()).eq(0..100));
        assert!(rt.stats().threads <= 6);
    });
    for log in logs {
        assert_eq!(log.matches("all max_threads (6) threads are in use").count(), 1, "{log}");
    }
}

#[test]
fn a_wait_that_would_take_the_last_thread_panics() {
    on_every_backend(|builder| {
        let rt = builder.procs(1).max_threads(3).build().unwrap();
        let (release, (ended, endings)) = (barrier(), mpsc::channel());
        for _ in 0..3 {
            let (release, ended) = (release.clone(), ended.clone());
            let waiter = rt.spawn(async move { release.join().wait() });
            rt.spawn(async move { ended.send(waiter.await).unwrap() });
        }
        let error = endings.recv().unwrap().unwrap_err();
        assert!(error.to_string().contains("max_threads (3)"), "{error}");
        release.done();
        assert!(endings.iter().take(2).all(|ending| ending.is_ok()));
    });
}

#[test]
fn abort_never_interrupts_a_started_closure() {
    on_every_runtime(&[1, 2], |rt| {
        for on_own_stack in [false, true] {
            let (release, started) = (barrier(), Arc::new(AtomicBool::new(false)));
            let (held, flag) = (release.clone(), Arc::clone(&started));
            let work = move || {
                flag.store(true, SeqCst);
                held.join().wait();
                "finished"
            };
            let handle = if on_own_stack { stackful(&rt, work) } else { rt.go(work) };
            eventually(|| started.load(SeqCst));
            handle.abort();
            release.done();
            assert_eq!(handle.wait().unwrap(), "finished");
        }
    });
}

#[test]
fn shutdown_reports_started_closures_and_drops_nothing_of_theirs() {
    isolated(|builder| {
        let rt = builder.procs(2).build().unwrap();
        let held = Arc::new(AtomicUsize::new(0));
        let stuck = || {
            let held = Arc::clone(&held);
            move || {
                held.fetch_add(1, SeqCst);
                pending::<()>().wait();
            }
        };
        let handles = [rt.go(stuck()), stackful(&rt, stuck())];
        eventually(|| held.load(SeqCst) == 2);
        let report = rt.shutdown(Duration::ZERO);
        assert_eq!(report.left_behind.len(), 2, "{report}");
        assert!(report.left_behind.iter().all(|site| site.file() == file!()), "{report}");
        assert!(!handles.iter().any(|handle| handle.is_finished()));
        drop(handles);
        assert_eq!(Arc::strong_count(&held), 3);
    });
}

#[test]
fn a_closure_that_shutdown_wakes_runs_to_its_end() {
    on_every_runtime(&[1, 2], |rt| {
        let started = Arc::new(AtomicUsize::new(0));
        let outlive_a_child = || {
            let started = Arc::clone(&started);
            move || {
                started.fetch_add(1, SeqCst);
                spawn(pending::<()>()).wait().unwrap_err().is_cancelled()
            }
        };
        let handles = [rt.go(outlive_a_child()), stackful(&rt, outlive_a_child())];
        eventually(|| started.load(SeqCst) == 2);
        assert!(rt.shutdown(Duration::MAX).is_clean());
        assert!(handles.into_iter().all(|handle| handle.wait().unwrap()));
    });
}

#[test]
fn go_starts_the_default_runtime() {
    assert_eq!(watched("the default runtime", || go(|| 1).wait()).unwrap(), 1);
}

use crate::common::probes::Count;
use crate::common::{eventually, fewer, join_all, on_every_backend, on_every_runtime, spawn_many};
use gmp_runtime::{Preemption, Runtime, chan, time, yield_now};
use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

#[test]
fn added_procs_run_gs_at_once_that_already_wait() {
    on_every_backend(|builder| {
        // Without preemption, these can meet only if each has a P.
        let rt = builder.procs(1).preemption(Preemption::Off).build().unwrap();
        let started = Count::default();
        let gs = spawn_many(&rt, 3, |_| {
            let started = started.clone();
            async move { (started.add(), started.spin_for(3)) }
        });
        started.wait_for(1);
        rt.set_procs(3).unwrap();
        join_all(&rt, gs);
        assert_eq!((rt.procs(), rt.stats().procs.len()), (3, 3));
    });
}

#[test]
fn removed_procs_run_nothing_more_and_no_total_falls() {
    on_every_runtime(&[4], |rt| {
        let crowd = || join_all(&rt, spawn_many(&rt, 1000, |_| yield_now()));
        crowd();
        let before = rt.stats().total().runs;
        rt.set_procs(1).unwrap();
        eventually(|| rt.stats().idle_procs == 1 && !rt.stats().total().is_busy);
        let elsewhere = || Some(rt.stats()).map(|it| it.total().runs - it.procs[0].runs);
        let removed_runs = elsewhere();
        assert!(rt.stats().total().runs >= before);
        crowd();
        eventually(|| !rt.stats().total().is_busy);
        assert_eq!((elsewhere(), rt.stats().procs.len()), (removed_runs, 1));
    });
}

#[test]
fn no_g_or_timer_is_lost_while_gs_change_the_number_up_and_down() {
    on_every_runtime(&[1, 3], |rt| {
        let ((tx, rx), next) = (chan::bounded(2), Arc::new(AtomicUsize::new(0)));
        let rounds = fewer(200);
        let gs = spawn_many(&rt, 16, |_| {
            let (tx, next, rt) = (tx.clone(), Arc::clone(&next), rt.handle().clone());
            async move {
                for _ in 0..rounds {
                    rt.set_procs([1, 2, 1, 7, 3, 1, 40][next.fetch_add(1, SeqCst) % 7]).unwrap();
                    rt.spawn(time::sleep(Duration::from_micros(50))).await.unwrap();
                    tx.send(()).await.unwrap();
                }
            }
        });
        drop(tx);
        assert_eq!(rx.into_iter().count(), 16 * rounds);
        join_all(&rt, gs);
    });
}

#[test]
fn the_whole_range_works_and_anything_else_is_refused_by_name() {
    let rt = Runtime::builder().procs(2).build().unwrap();
    for count in [1024, 1] {
        rt.set_procs(count).unwrap();
        assert_eq!(rt.block_on(rt.spawn(async move { count })).unwrap(), rt.procs());
    }
    for count in [0, 1025] {
        let error = rt.set_procs(count).unwrap_err();
        assert_eq!((error.kind(), rt.procs()), (ErrorKind::InvalidInput, 1));
        assert!(error.to_string().starts_with(&format!("set_procs({count})")), "{error}");
    }
    let handle = rt.handle().clone();
    drop(rt);
    assert!(handle.set_procs(2).unwrap_err().to_string().contains("shut down"));
}

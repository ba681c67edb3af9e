use crate::common::{eventually, isolated, on_every_backend};
use crate::{await_state, blocker, hog, join};
use gmp_runtime::diagnostics::{GState, Stall, StallKind};
use gmp_runtime::prelude::*;
use gmp_runtime::{Builder, Preemption, Runtime, blocking, chan, yield_now};
use std::io::ErrorKind;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{fs, thread};

const THRESHOLD: Duration = Duration::from_millis(20);

fn reporting(builder: Builder) -> (Runtime, Receiver<Stall>) {
    let (tx, stalls) = mpsc::channel();
    (builder.on_stall(THRESHOLD, move |stall| _ = tx.send(stall.clone())).build().unwrap(), stalls)
}

fn next_of(stalls: &Receiver<Stall>, name: &str) -> Stall {
    stalls.iter().find(|stall| stall.name.as_deref() == Some(name)).unwrap()
}

#[test]
fn a_blocked_g_is_named_while_it_is_stuck_and_after_it_has_lost_its_p() {
    on_every_backend(|builder| {
        let (rt, stalls) = reporting(builder.procs(1));
        let (began, (_hold, block)) = (Instant::now(), blocker());
        let (_, line) = (rt.named("disk\n").spawn(async { block() }), line!());
        await_state(&rt, "disk\n", GState::Blocked);
        join(&rt, rt.spawn(async {}));
        let (first, second) = (next_of(&stalls, "disk\n"), next_of(&stalls, "disk\n"));
        assert_eq!((first.site.file(), first.site.line()), (file!(), line));
        assert_eq!(second.kind, StallKind::Blocked);
        assert!(THRESHOLD <= first.duration && 2 * first.duration <= second.duration);
        assert!(second.duration <= began.elapsed());
        let (site, millis) = (second.site, second.duration.as_millis());
        let text = format!(
            r#"stall: G "disk\n" spawned at {site} has blocked its thread for {millis} ms"#
        );
        assert_eq!(second.to_string(), text);
    });
}

#[test]
fn hogs_are_named_whether_detached_or_suspended() {
    for preemption in [Preemption::Detach, Preemption::Suspend] {
        on_every_backend(|builder| {
            let (rt, stalls) = reporting(builder.procs(1).preemption(preemption));
            let mut unreported = vec!["one", "two", "three"];
            let start = |name: &&str| {
                let (hold, spin) = hog();
                rt.named(*name).go(spin);
                hold
            };
            let _holds: Vec<_> = unreported.iter().map(start).collect();
            while !unreported.is_empty() {
                let stall = stalls.recv().unwrap();
                assert_eq!(stall.kind, StallKind::Hogged, "{stall}");
                unreported.retain(|name| stall.name.as_deref() != Some(name));
            }
        });
    }
}

#[test]
fn declared_waits_are_not_stalls_but_what_follows_them_is() {
    on_every_backend(|builder| {
        let (rt, stalls) = reporting(builder.procs(2));
        let ((declared, declare), (_after, block)) = (blocker(), blocker());
        let (_tx, rx) = chan::bounded::<()>(0);
        rt.named("declared").go(|| (blocking(declare), block()));
        rt.named("waits").go(move || rx.recv().wait());
        rt.named("yields").spawn(async {
            loop {
                yield_now().await;
            }
        });
        await_state(&rt, "declared", GState::Blocking);
        await_state(&rt, "waits", GState::WaitingOnThread);
        // Its reports show that the others had the time to be reported too.
        let (_clock, tick) = blocker();
        rt.named("clock").go(tick);
        next_of(&stalls, "clock");
        for stall in stalls.iter().take(2) {
            assert_eq!(stall.name.as_deref(), Some("clock"));
        }
        let released = Instant::now();
        drop(declared);
        assert!(next_of(&stalls, "declared").duration <= released.elapsed());
    });
}

#[test]
fn a_flood_of_stalls_is_cut_to_ten_a_second_and_counted() {
    on_every_backend(|builder| {
        let began = Instant::now();
        let (rt, stalls) = reporting(builder.procs(2));
        let start = |_| {
            let (hold, block) = blocker();
            rt.go(block);
            hold
        };
        let _holds: Vec<_> = (0..100).map(start).collect();
        let (mut reported, mut left_out) = (0, 0);
        while reported + left_out < 100 {
            left_out += stalls.recv().unwrap().left_out;
            reported += 1;
        }
        assert!(reported <= 10 * (began.elapsed().as_secs() + 1));
    });
}

#[test]
fn a_callback_that_panics_and_then_blocks_harms_nothing() {
    on_every_backend(|builder| {
        let ((tx, calls), (_callback, block_callback)) = (mpsc::channel(), blocker());
        let script = Mutex::new(vec![Some(block_callback), None]);
        let report = move |_: &Stall| {
            tx.send(thread::current().name().map(str::to_owned)).unwrap();
            let step = script.lock().unwrap().pop();
            step.flatten().expect("the first call panics")();
        };
        let rt = builder.procs(1).on_stall(THRESHOLD, report).build().unwrap();
        let (hold, block) = blocker();
        let stuck = rt.go(block);
        assert!(calls.iter().take(2).all(|thread| thread.as_deref() == Some("gmp-stalls")));
        join(&rt, rt.spawn(async {}));
        drop(hold);
        join(&rt, stuck);
        assert!(rt.shutdown(Duration::from_secs(30)).is_clean());
    });
}

#[test]
fn the_watching_thread_exists_only_while_it_is_wanted() {
    isolated(|builder| {
        let threads = || fs::read_dir("/proc/self/task").unwrap().count();
        let before = threads();
        let plain = builder.clone().build().unwrap();
        let each = threads() - before;
        let watched = builder.on_stall(Duration::MAX, |_| {}).build().unwrap();
        assert_eq!(threads(), before + 2 * each + 1);
        drop((plain, watched));
        eventually(|| threads() == before);
    });
}

#[test]
fn a_threshold_under_a_millisecond_is_refused() {
    let error = Runtime::builder().on_stall(Duration::ZERO, |_| {}).build().unwrap_err();
    assert!(error.kind() == ErrorKind::InvalidInput && error.to_string().contains("on_stall"));
}

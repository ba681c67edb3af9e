//! What the scheduler did: steals, hand-offs, preemptions and queues.

use crate::common::{eventually, on_every_backend, on_every_runtime};
use crate::document::{Document, traced};
use gmp_runtime::{Preemption, blocking, named, spawn};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};

/// Checks that the first slice of `stuck` ends at a `mark`, before "other" runs on its P.
fn assert_cut(trace: &Document, stuck: &str, mark: &str) {
    let (first, other) = (trace.slices(stuck)[0], trace.slices("other")[0]);
    assert!(trace.marks(mark).iter().any(|mark| mark.start == first.end), "no {mark}");
    assert!(first.end <= other.start && first.track == other.track);
}

#[test]
fn a_slice_ends_where_a_blocked_thread_loses_its_p() {
    on_every_backend(|builder| {
        let rt = builder.procs(1).preemption(Preemption::Off).build().unwrap();
        for declared in [false, true] {
            let trace = traced(&rt, || {
                let blocker = rt.named("blocker").go(move || {
                    let (tx, rx) = mpsc::channel();
                    named("other").spawn(async move { tx.send(()).unwrap() });
                    if declared { blocking(|| rx.recv()) } else { rx.recv() }.unwrap();
                });
                blocker.wait().unwrap();
            });
            assert_cut(&trace, "blocker", "hand-off");
            // Only a declared block gets a P back in the middle of its run.
            assert_eq!(trace.slices("blocker").len(), 1 + usize::from(declared));
        }
    });
}

#[test]
fn a_slice_ends_where_a_hog_is_preempted_and_goes_on_where_it_resumes() {
    for mode in [Preemption::Detach, Preemption::Suspend] {
        on_every_backend(|builder| {
            let rt = builder.procs(1).preemption(mode).build().unwrap();
            let hog = || {
                let done = Arc::new(AtomicBool::new(false));
                let flag = Arc::clone(&done);
                named("other").spawn(async move { flag.store(true, Relaxed) });
                while !done.load(Relaxed) {}
            };
            // On a busy machine the signal can be late, and the hog is then detached.
            eventually(|| {
                let trace = traced(&rt, || rt.named("hog").go(hog).wait().unwrap());
                assert_cut(&trace, "hog", "preempt");
                (trace.slices("hog").len() > 1)
                    == (mode == Preemption::Suspend && !cfg!(gmp_portable))
            });
        });
    }
}

#[test]
fn a_thief_spins_and_names_its_victim() {
    on_every_backend(|builder| {
        let rt = builder.procs(2).preemption(Preemption::Off).build().unwrap();
        let trace = traced(&rt, || {
            let victim = rt.named("victim").go(|| {
                let loot = named("loot").spawn(async {});
                while !loot.is_finished() {}
            });
            victim.wait().unwrap();
        });
        let (victim, loot) = (trace.slices("victim")[0], trace.slices("loot")[0]);
        assert_ne!(victim.track, loot.track);
        assert!(trace.slices("spinning").iter().any(|spin| spin.track == loot.track));
        let steals = trace.marks("steal");
        assert_eq!(steals.len(), usize::from(rt.queue_name() != "global-only"));
        for steal in steals {
            assert_eq!(steal.track, loot.track);
            assert_eq!(format!("P{}", steal.json["args"]["from_p"]), victim.track);
            assert_eq!(steal.json["args"]["count"], 1);
        }
    });
}

#[test]
fn counters_follow_the_queues() {
    on_every_backend(|builder| {
        let rt = builder.procs(1).preemption(Preemption::Off).build().unwrap();
        let slow = || async { std::thread::sleep(std::time::Duration::from_micros(20)) };
        let trace = traced(&rt, || {
            let gs = rt.go(move || (0..100).map(|_| spawn(slow())).collect::<Vec<_>>());
            gs.wait().unwrap().into_iter().for_each(|g| g.wait().unwrap());
            eventually(|| rt.stats().idle_procs == 1);
        });
        let name = if rt.queue_name() == "global-only" { "global queue" } else { "P0 queue" };
        let samples = trace.of("C").filter(|sample| sample.name == name);
        let lengths: Vec<_> = samples.map(|sample| sample.json["args"]["Gs"].as_u64()).collect();
        assert!(lengths.contains(&Some(50)) && lengths.last() == Some(&Some(0)), "{lengths:?}");
    });
}

#[test]
fn the_marks_agree_with_the_stats() {
    on_every_runtime(&[2], |rt| {
        let trace = traced(&rt, || {
            let fan_out = rt.go(|| {
                let gs: Vec<_> = (0..2000).map(|_| spawn(async {})).collect();
                gs.into_iter().for_each(|g| g.wait().unwrap());
            });
            fan_out.wait().unwrap();
            eventually(|| rt.stats().idle_procs == 2);
        });
        for (id, proc) in rt.stats().procs.iter().enumerate() {
            let on_track = |name| {
                trace.marks(name).iter().filter(|mark| mark.track == format!("P{id}")).count()
                    as u64
            };
            assert_eq!(
                ["steal", "overflow", "hand-off", "preempt"].map(on_track),
                [proc.steals, proc.overflows, proc.handoffs, proc.preemptions]
            );
        }
    });
}

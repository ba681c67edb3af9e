//! The ways in which a trace begins and ends.

use crate::common::{eventually, on_every_runtime};
use crate::document::{Document, traced};
use gmp_runtime::yield_now;
use std::fs;
use std::sync::mpsc;
use std::time::Duration;
use tempfile::NamedTempFile;

#[test]
fn dropping_the_guard_replaces_what_the_file_held() {
    on_every_runtime(&[2], |rt| {
        let file = NamedTempFile::new().unwrap();
        fs::write(file.path(), "old".repeat(100_000)).unwrap();
        let trace = rt.trace(file.path()).unwrap();
        rt.named("during").go(|| ()).wait().unwrap();
        drop(trace);
        let next = traced(&rt, || rt.named("later").go(|| ()).wait().unwrap());
        let count = |trace: &Document| ["during", "later"].map(|name| trace.slices(name).len());
        assert_eq!((count(&Document::read(file.path())), count(&next)), ([1, 0], [0, 1]));
    });
}

#[test]
fn shutdown_finishes_the_file_and_keeps_the_summary() {
    on_every_runtime(&[2], |rt| {
        let file = NamedTempFile::new().unwrap();
        let trace = rt.trace(file.path()).unwrap();
        rt.named("last").go(|| ()).wait().unwrap();
        rt.shutdown(Duration::from_secs(1));
        let document = Document::read(file.path());
        assert_eq!(document.slices("last").len(), 1);
        document.assert_agrees_with(trace.finish().unwrap());
    });
}

#[test]
fn the_file_is_whole_while_a_g_is_stuck_and_shows_that_g() {
    on_every_runtime(&[1], |rt| {
        let file = NamedTempFile::new().unwrap();
        let trace = rt.trace(file.path()).unwrap();
        let (release, released) = mpsc::channel::<()>();
        let stuck = rt.named("stuck").go(move || released.recv());
        eventually(|| {
            Document::try_read(file.path()).is_some_and(|d| d.slices("stuck").len() == 1)
        });
        drop(release);
        stuck.wait().unwrap().unwrap_err();
        trace.finish().unwrap();
        assert_eq!(Document::read(file.path()).slices("stuck").len(), 1);
    });
}

#[test]
fn a_g_can_start_and_finish_traces_while_others_run() {
    on_every_runtime(&[2], |rt| {
        for _ in 0..4 {
            rt.spawn(async {
                loop {
                    yield_now().await;
                    gmp_runtime::time::sleep(Duration::from_micros(100)).await;
                }
            });
        }
        let handle = rt.handle().clone();
        let tracer = rt.go(move || {
            for _ in 0..20 {
                let trace = traced(&handle, || handle.named("one").spawn(async {}).wait().unwrap());
                assert_eq!(trace.slices("one").len(), 1);
            }
        });
        tracer.wait().unwrap();
    });
}

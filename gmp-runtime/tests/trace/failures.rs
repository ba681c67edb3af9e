//! Bad paths, full disks, slow disks and traces that collide. The program always runs on.

use crate::common::{in_children, on_every_runtime, watched};
use crate::document::{Document, traced};
use gmp_runtime::{Handle, Runtime, yield_now};
use std::io::{self, ErrorKind, Read};
use std::os::fd::AsRawFd;
use std::{fs, thread};
use tempfile::NamedTempFile;

/// Makes a little more than `polls` events.
fn churn(rt: &Handle, polls: u64) {
    let g = rt.spawn(async move {
        for _ in 0..polls {
            yield_now().await;
        }
    });
    g.wait().unwrap();
}

fn assert_can_trace(rt: &Handle) {
    assert_eq!(traced(rt, || rt.named("g").go(|| ()).wait().unwrap()).slices("g").len(), 1);
}

#[test]
fn an_unwritable_path_is_refused_at_once() {
    on_every_runtime(&[1], |rt| {
        let directory = tempfile::tempdir().unwrap();
        let error = rt.trace(directory.path().join("missing/trace.json")).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotFound);
        assert!(error.to_string().contains("missing/trace.json"), "{error}");
        assert_eq!(rt.trace(directory.path()).unwrap_err().kind(), ErrorKind::IsADirectory);
        assert_can_trace(&rt);
    });
}

#[test]
fn a_full_disk_is_an_error_from_finish() {
    on_every_runtime(&[2], |rt| {
        let trace = rt.trace("/dev/full").unwrap();
        churn(&rt, 10_000);
        let error = trace.finish().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::StorageFull);
        assert!(error.to_string().contains("/dev/full"), "{error}");
        assert_can_trace(&rt);
    });
}

#[test]
fn a_file_that_runs_out_of_room_keeps_what_fitted() {
    let body = |_: &str| {
        let limit = libc::rlimit { rlim_cur: 1 << 20, rlim_max: 1 << 20 };
        // SAFETY: both calls get valid arguments, and this process runs only this test.
        unsafe {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            assert_eq!(libc::setrlimit(libc::RLIMIT_FSIZE, &limit), 0);
        }
        let (rt, file) = (Runtime::new().unwrap(), NamedTempFile::new().unwrap());
        let trace = rt.trace(file.path()).unwrap();
        churn(&rt, 30_000);
        assert_eq!(trace.finish().unwrap_err().kind(), ErrorKind::FileTooLarge);
        let document = Document::read(file.path());
        assert!(document.other["cut_short"] == true && document.of("X").count() > 1000);
    };
    let output = &in_children(&["a size limit"], |_, _| {}, body)[0];
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn a_second_trace_is_refused_and_harms_no_file() {
    on_every_runtime(&[1], |rt| {
        let (first, second) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        fs::write(second.path(), "kept").unwrap();
        let trace = rt.trace(first.path()).unwrap();
        rt.named("g").go(|| ()).wait().unwrap();
        let same_runtime = rt.trace(second.path()).unwrap_err();
        let same_file = Runtime::new().unwrap().trace(first.path()).unwrap_err();
        for (error, cause) in [(same_runtime, "already being traced"), (same_file, "another trace")]
        {
            assert!(error.kind() == ErrorKind::ResourceBusy && error.to_string().contains(cause));
        }
        trace.finish().unwrap();
        assert_eq!(Document::read(first.path()).slices("g").len(), 1);
        assert_eq!(fs::read(second.path()).unwrap(), b"kept");
    });
}

#[test]
fn a_runtime_that_has_shut_down_is_refused() {
    let handle = Runtime::new().unwrap().handle().clone();
    let error = handle.trace(NamedTempFile::new().unwrap().path()).unwrap_err();
    assert!(error.to_string().contains("has shut down"), "{error}");
}

#[test]
fn a_stalled_disk_drops_events_and_holds_up_no_p() {
    /// More than the writer can have in hand and the buffer can take, together.
    const POLLS: u64 = 150_000;
    watched("the default backend", || {
        let rt = gmp_runtime::Runtime::builder().procs(1).build().unwrap();
        let (mut reader, writer) = io::pipe().unwrap();
        let trace = rt.trace(format!("/proc/self/fd/{}", writer.as_raw_fd())).unwrap();
        drop(writer);
        churn(&rt, POLLS);
        let reading = thread::spawn(move || {
            let mut bytes = Vec::new();
            reader.read_to_end(&mut bytes).map(|_| bytes).unwrap()
        });
        let summary = trace.finish().unwrap();
        assert!(summary.dropped > 0 && summary.written + summary.dropped > POLLS, "{summary}");
        let bytes = reading.join().unwrap();
        assert!(bytes.ends_with(b"}\n"));
        // Parsing this much would outlast the watchdog.
        if !crate::common::SLOWED {
            Document::parse(&bytes).assert_agrees_with(summary);
        }
    });
}

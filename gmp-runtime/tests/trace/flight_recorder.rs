//! The flight recorder keeps the latest events, and saves them as a trace.

use crate::common::probes::Gate;
use crate::common::{eventually, in_g, on_every_runtime, spawn_many, watched};
use crate::document::{Document, traced};
use gmp_runtime::{FlightRecorder, Runtime, yield_now};
use std::future::pending;
use std::io::ErrorKind;
use std::time::{Duration, Instant};

fn saved(recorder: &FlightRecorder) -> Document {
    let file = tempfile::NamedTempFile::new().unwrap();
    let summary = recorder.save(file.path()).unwrap();
    let document = Document::read(file.path());
    document.assert_agrees_with(summary);
    document
}

async fn yield_times(count: usize) {
    for _ in 0..count {
        yield_now().await;
    }
}

#[test]
fn runs_have_their_site_id_name_arrow_and_real_time() {
    on_every_runtime(&[1], |rt| {
        let (began, recorder) = (Instant::now(), rt.flight_recorder(1 << 20).unwrap());
        let (tx, ran) = std::sync::mpsc::channel();
        let g = rt.named("worker").spawn(async move {
            std::thread::sleep(Duration::from_millis(5));
            tx.send(()).unwrap();
            pending::<()>().await;
        });
        ran.recv().unwrap();
        let document = saved(&recorder);
        let [slice] = document.slices("worker")[..] else { panic!("{:?}", document.events) };
        assert_eq!(slice.json["args"]["g"].to_string(), g.id().to_string());
        assert!(slice.json["args"]["site"].as_str().unwrap().contains(file!()));
        assert!(
            (4_000_000..began.elapsed().as_nanos() as u64).contains(&(slice.end - slice.start))
        );
        assert_eq!(document.wakers_of("worker")[0].track, "no P");
    });
}

#[test]
fn only_the_latest_events_are_kept_and_the_others_are_counted() {
    on_every_runtime(&[1], |rt| {
        let recorder = rt.flight_recorder(8 << 10).unwrap();
        in_g(&rt, yield_times(10_000));
        let last = rt.spawn(async {});
        let id: u64 = last.id().to_string().parse().unwrap();
        last.wait().unwrap();
        let document = saved(&recorder);
        let (written, dropped) = (&document.other["written"], &document.other["dropped"]);
        assert!((200..=512).contains(&written.as_u64().unwrap()) && dropped.as_u64() > Some(9_000));
        assert!(document.of("X").any(|slice| slice.json["args"]["g"] == id));
    });
}

#[test]
fn it_can_be_saved_while_ps_lap_it_and_a_trace_runs() {
    on_every_runtime(&[2], |rt| {
        let recorder = rt.flight_recorder(16 << 10).unwrap();
        let trace = traced(&rt, || in_g(&rt, yield_times(100)));
        assert!(trace.of("X").count() > 100 && saved(&recorder).of("X").count() > 100);
        spawn_many(&rt, 8, |_| yield_times(usize::MAX));
        for _ in 0..10 {
            let document = saved(&recorder);
            let mut runs = document.of("X").filter_map(|it| it.json["args"]["site"].as_str());
            assert!(runs.all(|site| site.contains("common/mod.rs")));
        }
    });
}

#[test]
fn a_stall_saves_it() {
    let (rt, directory) =
        (Runtime::builder().procs(1).build().unwrap(), tempfile::tempdir().unwrap());
    let (recorder, path) =
        (rt.flight_recorder(1 << 20).unwrap(), directory.path().join("stall.json"));
    recorder.save_on_stall(Duration::from_millis(5), &path).unwrap();
    let gate = Gate::default();
    let theirs = gate.clone();
    rt.named("stuck").spawn(async move { theirs.pass() });
    let shows_it = || Document::try_read(&path).is_some_and(|it| it.slices("stuck").len() == 1);
    watched("the stall", || eventually(shows_it));
    gate.open();
}

#[test]
fn bad_requests_are_refused_and_a_later_recorder_starts_empty() {
    let rt = Runtime::builder().procs(1).build().unwrap();
    for bytes in [0, 2047, usize::MAX] {
        let error = rt.flight_recorder(bytes).unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidInput && error.to_string().contains("from 2048 to")
        );
    }
    let first = rt.flight_recorder(1 << 16).unwrap();
    assert_eq!(rt.flight_recorder(1 << 16).unwrap_err().kind(), ErrorKind::ResourceBusy);
    assert!(first.save("/no such folder/x").unwrap_err().to_string().contains("no such folder"));
    assert_eq!(
        first.save_on_stall(Duration::ZERO, "x").unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
    watched("a G", || in_g(&rt, yield_times(10)));
    drop(first);
    let document = saved(&rt.flight_recorder(1 << 16).unwrap());
    assert!(document.of("X").all(|slice| slice.json["cat"] != "g"));
}

#[test]
fn a_p_that_is_added_meanwhile_gets_its_track_in_a_recording_and_a_trace() {
    watched("an added P", || {
        let rt =
            Runtime::builder().procs(1).preemption(gmp_runtime::Preemption::Off).build().unwrap();
        let recorder = rt.flight_recorder(1 << 20).unwrap();
        let trace = traced(&rt, || {
            rt.set_procs(2).unwrap();
            let started = crate::common::probes::Count::default();
            let gs = spawn_many(&rt, 2, |_| {
                let started = started.clone();
                async move { (started.add(), started.spin_for(2)) }
            });
            crate::common::join_all(&rt, gs);
        });
        for document in [trace, saved(&recorder)] {
            assert!(document.of("X").any(|slice| slice.track == "P1" && slice.json["cat"] == "g"));
        }
    });
}

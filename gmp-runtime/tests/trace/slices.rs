//! Which G ran when, and who woke it.

use crate::common::{eventually, on_every_backend, on_every_runtime};
use crate::document::{Event, traced};
use gmp_runtime::{Preemption, Runtime, chan, named, net, time, yield_now};
use std::fs;
use std::time::{Duration, Instant};

fn names<'a>(slices: &[&'a Event]) -> Vec<&'a str> {
    slices.iter().map(|slice| &*slice.name).collect()
}

fn await_idleness(rt: &Runtime) {
    eventually(|| rt.stats().idle_procs == rt.procs());
}

#[test]
fn every_poll_is_a_slice_with_its_name_and_spawn_site() {
    on_every_runtime(&[1, 3], |rt| {
        let thrice = || async {
            yield_now().await;
            yield_now().await;
        };
        let (start, line) = (|| (rt.named("known").spawn(thrice()), rt.spawn(thrice())), line!());
        let trace = traced(&rt, || {
            let gs: Vec<_> = (0..50).map(|_| start()).collect();
            gs.into_iter().for_each(|(a, b)| assert!(a.wait().is_ok() && b.wait().is_ok()));
        });
        let runs: Vec<_> = trace.of("X").filter(|slice| slice.json["cat"] == "g").collect();
        assert_eq!((runs.len(), trace.slices("known").len()), (300, 150));
        for run in runs {
            let site = run.json["args"]["site"].as_str().unwrap();
            assert!(site.starts_with(&format!("{}:{line}:", file!())), "{site}");
            assert!(run.name == "known" || run.name == site);
            assert!(run.track[1..].parse::<usize>().unwrap() < rt.procs());
        }
    });
}

#[test]
fn any_name_stays_text() {
    let names =
        ["a\"b\\c\\", "\"}],\"x\":[{", "\0\n\r\t\x1b\x7f", "</script><!--&", "é\u{2028}🦀", ""];
    on_every_runtime(&[1], |rt| {
        let file = tempfile::NamedTempFile::new().unwrap();
        let trace = rt.trace(file.path()).unwrap();
        names.iter().for_each(|&name| rt.named(name).go(|| ()).wait().unwrap());
        rt.named("é".repeat(10_000)).go(|| ()).wait().unwrap();
        trace.finish().unwrap();
        let trace = crate::document::Document::read(file.path());
        names.iter().for_each(|name| assert_eq!(trace.slices(name).len(), 1, "{name:?}"));
        assert_eq!(trace.slices(&("é".repeat(512) + "…")).len(), 1);
        let text = fs::read_to_string(file.path()).unwrap();
        // The last is valid, but trips Perfetto.
        for raw in ["</", "<!", "\x1b", "\x7f", "\u{2028}", "\\\\"] {
            assert!(!text.contains(raw), "{raw:?}");
        }
    });
}

#[test]
fn times_are_real_and_an_idle_p_shows_a_gap() {
    const PAUSE: Duration = Duration::from_millis(30);
    on_every_runtime(&[1], |rt| {
        let began = Instant::now();
        let trace = traced(&rt, || {
            rt.named("before").go(|| std::thread::sleep(PAUSE)).wait().unwrap();
            await_idleness(&rt);
            std::thread::sleep(PAUSE);
            rt.named("after").go(|| ()).wait().unwrap();
        });
        let (before, after) = (trace.slices("before")[0], trace.slices("after")[0]);
        let least = PAUSE.as_nanos() as u64 * 9 / 10;
        assert!(before.end - before.start >= least);
        assert!(after.end <= began.elapsed().as_nanos() as u64);
        let between = |slice: &&Event| slice.start >= before.end && slice.end <= after.start;
        let busy: u64 = trace.of("X").filter(between).map(|slice| slice.end - slice.start).sum();
        assert!(after.start - before.end - busy >= least);
    });
}

#[test]
fn arrows_lead_from_the_spawner_and_the_waker() {
    on_every_backend(|builder| {
        let rt = builder.procs(2).preemption(Preemption::Off).build().unwrap();
        let (tx, rx) = chan::bounded(1);
        let trace = traced(&rt, || {
            let parent = rt.named("parent").spawn(async move {
                Some(named("receiver").spawn(async move { rx.recv().await }))
            });
            let receiver = parent.wait().unwrap().unwrap();
            await_idleness(&rt);
            rt.named("sender").spawn(async move { tx.send(7).await.unwrap() });
            assert_eq!(receiver.wait().unwrap(), Some(7));
        });
        assert_eq!(names(&trace.wakers_of("receiver")), ["parent", "sender"]);
        assert_eq!(trace.wakers_of("parent")[0].track, "no P");
    });
}

#[test]
fn a_spawn_in_block_on_comes_from_the_p_that_it_borrowed() {
    on_every_runtime(&[1], |rt| {
        await_idleness(&rt);
        let spawn = || rt.block_on(async { named("child").spawn(async {}).await.unwrap() });
        eventually(|| names(&traced(&rt, spawn).wakers_of("child")) == ["block_on"]);
    });
}

#[test]
fn arrows_lead_from_timers_and_netpoll() {
    on_every_runtime(&[1], |rt| {
        let socket = net::UdpSocket::bind("127.0.0.1:0").unwrap();
        let address = socket.local_addr().unwrap();
        let trace = traced(&rt, || {
            let reader = rt.named("reader").spawn(async move {
                socket.recv_from(&mut [0]).await.unwrap();
                for _ in 0..10 {
                    time::sleep(Duration::from_millis(2)).await;
                }
            });
            eventually(|| rt.stats().procs[0].runs > 0);
            await_idleness(&rt);
            std::net::UdpSocket::bind("127.0.0.1:0").unwrap().send_to(&[1], address).unwrap();
            reader.wait().unwrap();
        });
        let wakers = trace.wakers_of("reader");
        // The poller delivers from no P if it finds the only one taken.
        assert!(wakers[1].name == "netpoll" || wakers[1].track == "no P", "{wakers:?}");
        assert!(names(&wakers).contains(&"timers"), "{wakers:?}");
    });
}

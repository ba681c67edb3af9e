use crate::common::{fewer, on_every_backend, on_every_runtime};
use crate::{await_state, hog, join};
use gmp_runtime::diagnostics::GState;
use gmp_runtime::{Latency, Preemption, yield_now};
use std::thread;
use std::time::{Duration, Instant};

#[test]
fn the_wait_behind_a_hog_is_measured() {
    on_every_backend(|builder| {
        let rt = builder.procs(1).preemption(Preemption::Off).build().unwrap();
        assert_eq!(rt.stats().latency, Latency::default());
        let (began, held) = (Instant::now(), Duration::from_millis(30));
        let (hold, spin) = hog();
        rt.named("hog").go(spin);
        await_state(&rt, "hog", GState::Running);
        // Several times the longest gap between samples, which a busy thread carries over.
        let queued: Vec<_> = (0..8000).map(|_| rt.spawn(async {})).collect();
        thread::sleep(held);
        drop(hold);
        queued.into_iter().for_each(|g| join(&rt, g));
        let stats = rt.stats();
        let Latency { p50, p99, max, .. } = stats.latency;
        assert!(held <= p50 && p50 <= p99 && p99 <= max, "{stats}");
        assert!(max <= began.elapsed() * 9 / 8, "{stats}");
        assert!(stats.to_string().contains(&format!("scheduling latency: p50 {p50:.1?}, p90")));
    });
}

#[test]
fn yields_are_sampled_for_as_long_as_they_go_on() {
    const YIELDS: u64 = fewer(100_000) as u64;
    on_every_runtime(&[1], |rt| {
        let yielder = async {
            for _ in 0..YIELDS {
                yield_now().await;
            }
        };
        join(&rt, rt.spawn(yield_now()));
        assert_eq!(rt.stats().latency.samples, 0, "nothing is sampled until somebody asks");
        join(&rt, rt.spawn(yielder));
        // The longest gap between samples is under 2,048.
        assert!(
            (YIELDS / 2048..YIELDS / 2).contains(&rt.stats().latency.samples),
            "{}",
            rt.stats()
        );
    });
}

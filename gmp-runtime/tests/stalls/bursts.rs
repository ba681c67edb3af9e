//! Hogs that arrive all at once. Waits are counted in the hogs that start meanwhile, and not in time.

use crate::common::probes::Count;
use crate::common::{in_g, join_all, on_every_backend, spawn_many};
use crate::hogs::{PREEMPTING, with_short_slices};
use gmp_runtime::{Handle, JoinHandle, spawn, time, yield_now};
use std::time::Duration;

const HOGS: usize = 400;

/// Starts Gs that all have one type and one spawn site. Each gives the number of hogs before it.
#[derive(Clone, Default)]
struct Burst {
    hogs_started: Count,
    stop: Count,
    of_closures: bool,
}

impl Burst {
    fn start(&self, rt: &Handle, is_hog: bool) -> JoinHandle<usize> {
        let this = self.clone();
        let body = move || {
            let before = this.hogs_started.get();
            if is_hog {
                this.hogs_started.add();
                this.stop.spin_for(1);
            }
            before
        };
        if self.of_closures { rt.go(body) } else { rt.spawn(async move { body() }) }
    }

    fn start_hogs(&self, rt: &Handle) -> Vec<JoinHandle<usize>> {
        (0..HOGS).map(|_| self.start(rt, true)).collect()
    }

    fn finish(&self, rt: &Handle, hogs: Vec<JoinHandle<usize>>) {
        self.stop.add();
        join_all(rt, hogs);
        assert_eq!(self.hogs_started.get(), HOGS);
    }
}

fn in_every_setting(test: fn(&Handle, Burst)) {
    on_every_backend(|builder| {
        for (mode, procs) in PREEMPTING.into_iter().flat_map(|mode| [(mode, 1), (mode, 2)]) {
            test(&with_short_slices(&builder, procs, mode), Burst::default());
        }
    });
}

#[test]
fn a_new_g_that_looks_like_the_hogs_passes_them() {
    in_every_setting(assert_new_g_passes);
}

#[test]
fn a_new_closure_passes_hogs_that_wait_for_threads() {
    in_every_setting(|rt, burst| assert_new_g_passes(rt, Burst { of_closures: true, ..burst }));
}

fn assert_new_g_passes(rt: &Handle, burst: Burst) {
    let hogs = burst.start_hogs(rt);
    let before = rt.block_on(burst.start(rt, false)).unwrap();
    // At worst a batch from the global queue lies on top of it, and the other end has as many turns.
    assert!(before < HOGS * 3 / 4, "it waited for {before} hogs");
    burst.finish(rt, hogs);
}

#[test]
fn gs_that_sleep_yield_and_spawn_go_on_through_a_burst() {
    in_every_setting(|rt, burst| {
        let inner = burst.clone();
        let hogs = in_g(rt, async move {
            let rt = Handle::current();
            let sleepers = spawn_many(&rt, 20, |_| time::sleep(Duration::from_millis(2)));
            let hogs = inner.start_hogs(&rt);
            yield_now().await;
            for sleeper in sleepers {
                sleeper.await.unwrap();
                spawn(async {}).await.unwrap();
            }
            let started = inner.hogs_started.get();
            inner.stop.add();
            assert!(started < HOGS / 2, "they waited for {started} hogs");
            hogs
        });
        burst.finish(rt, hogs);
    });
}

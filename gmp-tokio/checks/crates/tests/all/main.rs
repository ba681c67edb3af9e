//! Programs that are written for tokio, run on the drop-in.

mod libraries;
mod runtime;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{hint, process, thread};

/// Far more than any test needs, so that it ends only a hang.
const WATCHDOG: Duration = Duration::from_secs(60);

fn watched<T>(test: impl FnOnce() -> T) -> T {
    let (_running, ended) = mpsc::channel::<()>();
    thread::spawn(move || {
        if ended.recv_timeout(WATCHDOG) == Err(RecvTimeoutError::Timeout) {
            process::abort();
        }
    });
    test()
}

/// Runs `test` as a task on two workers, once that many tasks of each of `kinds` loop without an
/// `.await`. The real tokio would never get to it.
fn beside(count: usize, kinds: &[fn()], test: impl Future<Output = ()> + Send + 'static) {
    watched(|| {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(2).enable_all().build().unwrap();
        let (started, stop) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
        for &step in kinds.iter().cycle().take(count * kinds.len()) {
            let (started, stop) = (Arc::clone(&started), Arc::clone(&stop));
            runtime.spawn(async move {
                started.fetch_add(1, Relaxed);
                while !stop.load(Relaxed) {
                    step();
                }
            });
        }
        while started.load(Relaxed) < count * kinds.len() {
            thread::sleep(Duration::from_millis(1));
        }
        let outcome = runtime.block_on(runtime.spawn(test));
        stop.store(true, Relaxed);
        outcome.unwrap();
    });
}

fn beside_hogs_and_blockers(test: impl Future<Output = ()> + Send + 'static) {
    let hog = || drop(hint::black_box(format!("{:?}", [1; 100])));
    beside(8, &[hog, || thread::sleep(Duration::from_millis(10))], test);
}

/// Whether the caller is a task that runs as a G.
fn is_on_gmp() -> bool {
    gmp_runtime::Handle::try_current().is_some() && tokio::runtime::worker_index().is_some()
}

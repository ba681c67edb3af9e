//! Runs a G that a runtime may starve, without hanging the sample.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::contender::Runtime;

/// Tells the Gs that hold their threads to let go.
#[derive(Clone, Default)]
pub(super) struct Stop(Arc<AtomicBool>);

impl Stop {
    pub(super) fn raise(&self) {
        self.0.store(true, Relaxed);
    }

    #[inline]
    pub(super) fn is_raised(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// Runs `root` as a G, and raises `stop` when it ends or when `time_limit` runs out. The wait is on
/// the calling thread, which the runtime cannot starve. Also says whether `root` ended in time.
pub(super) fn run<R: Runtime, T: Send + 'static>(
    runtime: &R,
    time_limit: Duration,
    stop: &Stop,
    root: impl Future<Output = T> + Send + 'static,
) -> (T, bool) {
    let (sender, receiver) = mpsc::channel();
    let stop_at_end = stop.clone();
    runtime.detach_from_outside(async move {
        let output = root.await;
        stop_at_end.raise();
        sender.send(output).expect("the caller waits");
    });
    match receiver.recv_timeout(time_limit) {
        Ok(output) => (output, true),
        Err(RecvTimeoutError::Timeout) => {
            stop.raise();
            (receiver.recv().expect("the root G finishes"), false)
        }
        Err(RecvTimeoutError::Disconnected) => panic!("the root G did not finish"),
    }
}

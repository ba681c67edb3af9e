//! Waiting for a future by parking the thread.

use super::Worker;
use super::parker::Parker;
use gmp_core::NEVER;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

impl Wake for Parker {
    fn wake(self: Arc<Self>) {
        self.unpark();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.unpark();
    }
}

/// Polls `future` to its end. While it is pending, the thread sleeps and holds no P.
pub(super) fn park_on<F: Future>(worker: &Worker<'_>, mut future: Pin<&mut F>) -> F::Output {
    let parker = Arc::new(Parker::default());
    let waker = Waker::from(Arc::clone(&parker));
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        let old = worker.release_proc();
        while !parker.park(NEVER) {}
        worker.regain_proc(old);
    }
}

//! Running a model, and waiting inside one. A lost wake-up shows as a deadlock.

use crate::chan::Receiver;
use crate::harness;
use loom::sync::{Condvar, Mutex};
use std::iter;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

/// Explores the executions that have at most three preemptions.
pub fn check(model: impl Fn() + Send + Sync + 'static) {
    harness::bounded(3, model);
}

/// Like [`check`], for a rendezvous and for a buffered channel.
pub fn check_capacities(model: fn(usize)) {
    for capacity in [0, 1] {
        check(move || model(capacity));
    }
}

/// Wakes only for its waker, so that no spurious poll can hide a lost wake-up.
#[derive(Default)]
struct Signal(Mutex<bool>, Condvar);

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        *self.0.lock().unwrap() = true;
        self.1.notify_one();
    }
}

/// A waker that only remembers that it was called.
pub struct Flag(Mutex<bool>);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        *self.0.lock().unwrap() = true;
    }
}

impl Flag {
    pub fn new(is_woken: bool) -> Arc<Self> {
        Arc::new(Self(Mutex::new(is_woken)))
    }

    pub fn take(&self) -> bool {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    pub fn poll<F: Future + Unpin>(self: &Arc<Self>, future: &mut F) -> Poll<F::Output> {
        Pin::new(future).poll(&mut Context::from_waker(&Arc::clone(self).into()))
    }
}

pub fn block_on<F: Future>(future: F) -> F::Output {
    let (mut future, signal) = (pin!(future), Arc::new(Signal::default()));
    let waker = Waker::from(Arc::clone(&signal));
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        let mut woken = signal.0.lock().unwrap();
        while !*woken {
            woken = signal.1.wait(woken).unwrap();
        }
        *woken = false;
    }
}

/// Polls with a waker that does nothing.
pub fn poll_once<F: Future + Unpin>(future: &mut F) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(Waker::noop()))
}

pub fn begin(future: &mut (impl Future + Unpin)) {
    assert!(poll_once(future).is_pending());
}

pub fn drain(rx: &Receiver<u8>) -> Vec<u8> {
    iter::from_fn(|| rx.try_recv().ok()).collect()
}

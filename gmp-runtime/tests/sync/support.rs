//! Every kind of waiter, and futures that a test polls by hand.

use gmp_runtime::prelude::*;
use gmp_runtime::{JoinHandle, Runtime};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll, Wake, Waker};
use std::thread;

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Async,
    Closure,
    Stackful,
    Thread,
    OtherExecutor,
}

pub const KINDS: [Kind; 5] =
    [Kind::Async, Kind::Closure, Kind::Stackful, Kind::Thread, Kind::OtherExecutor];

pub enum Started {
    G(JoinHandle<()>),
    Thread(thread::JoinHandle<()>),
}

impl Kind {
    pub fn start(self, rt: &Runtime, work: impl Future<Output = ()> + Send + 'static) -> Started {
        match self {
            Self::Async => Started::G(rt.spawn(work)),
            Self::Closure => Started::G(rt.go(|| work.wait())),
            // SAFETY: no test's work touches a thread-local.
            Self::Stackful => Started::G(unsafe { rt.go_stackful(|| work.wait()) }),
            Self::Thread => Started::Thread(thread::spawn(|| work.wait())),
            Self::OtherExecutor => {
                Started::Thread(thread::spawn(|| futures_lite::future::block_on(work)))
            }
        }
    }
}

impl Started {
    pub fn join(self) {
        match self {
            Self::G(handle) => handle.wait().unwrap(),
            Self::Thread(handle) => handle.join().unwrap(),
        }
    }
}

/// Starts `count` pieces of work, taking the kinds in turn. Each gets `shared` and its number.
pub fn start_mixed<S: Clone, F: Future<Output = ()> + Send + 'static>(
    rt: &Runtime,
    count: usize,
    shared: &S,
    work: impl Fn(S, usize) -> F,
) -> Vec<Started> {
    (0..count).map(|n| KINDS[n % KINDS.len()].start(rt, work(shared.clone(), n))).collect()
}

pub fn join_all(started: Vec<Started>) {
    started.into_iter().for_each(Started::join);
}

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

/// A future that is polled by hand, with a new waker each time.
pub struct Probe<'a, T> {
    future: Pin<Box<dyn Future<Output = T> + 'a>>,
    woken: Arc<Flag>,
}

impl<'a, T> Probe<'a, T> {
    pub fn new(future: impl Future<Output = T> + 'a) -> Self {
        Self { future: Box::pin(future), woken: Arc::default() }
    }

    #[track_caller]
    pub fn waiting(future: impl Future<Output = T> + 'a) -> Self {
        let mut probe = Self::new(future);
        assert!(probe.poll().is_none(), "it did not wait");
        probe
    }

    pub fn poll(&mut self) -> Option<T> {
        self.woken = Arc::default();
        let waker = Waker::from(Arc::clone(&self.woken));
        match self.future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => Some(output),
            Poll::Pending => None,
        }
    }

    /// Whether the waker of the latest poll was called.
    pub fn is_woken(&self) -> bool {
        self.woken.0.load(SeqCst)
    }

    #[track_caller]
    pub fn finish(mut self) -> T {
        assert!(self.is_woken(), "it was not woken");
        self.poll().expect("it was woken, but still waits")
    }
}

/// The message of the panic that `f` must raise.
#[track_caller]
pub fn panic_message<T>(f: impl FnOnce() -> T) -> String {
    let payload = std::panic::catch_unwind(std::panic::AssertUnwindSafe(f)).err().expect("a panic");
    let literal = payload.downcast_ref::<&str>().map(|text| (*text).to_owned());
    literal.unwrap_or_else(|| *payload.downcast().unwrap())
}

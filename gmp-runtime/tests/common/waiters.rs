//! The kinds of waiter, and futures that are polled by hand.

use super::probes::{Gate, OnDrop};
use super::watched;
use gmp_runtime::Runtime;
use gmp_runtime::prelude::*;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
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

/// Call it to wait for the output.
pub type Join<T> = Box<dyn FnOnce() -> T>;

impl Kind {
    /// Runs `future` as this kind of waiter.
    pub fn start<T: Send + 'static>(
        self,
        rt: &Runtime,
        future: impl Future<Output = T> + Send + 'static,
    ) -> Join<T> {
        let future: Pin<Box<dyn Future<Output = T> + Send>> = Box::pin(future);
        self.start_boxed(rt, future)
    }

    #[allow(unsafe_code)]
    fn start_boxed<T: Send + 'static>(
        self,
        rt: &Runtime,
        future: Pin<Box<dyn Future<Output = T> + Send>>,
    ) -> Join<T> {
        let on_g = |g: gmp_runtime::JoinHandle<T>| Box::new(|| g.wait().unwrap()) as Join<T>;
        let on_thread = |t: thread::JoinHandle<T>| Box::new(|| t.join().unwrap()) as Join<T>;
        match self {
            Self::Async => on_g(rt.spawn(future)),
            Self::Closure => on_g(rt.go(|| future.wait())),
            // SAFETY: the futures of these tests touch no thread-local of their own.
            Self::Stackful => on_g(unsafe { rt.go_stackful(|| future.wait()) }),
            Self::Thread => on_thread(thread::spawn(|| future.wait())),
            Self::OtherExecutor => {
                on_thread(thread::spawn(|| futures_lite::future::block_on(future)))
            }
        }
    }
}

/// Runs `test` where no timer fires, since the runtime's only thread is blocked. A test that polls by
/// hand needs that, or a slow machine would let its waiters' turns run out.
pub fn with_timers_stopped<R>(test: impl FnOnce() -> R) -> R {
    let (rt, gate) = (Runtime::builder().procs(1).max_threads(1).build().unwrap(), Gate::default());
    let (blocker, opener) = (gate.clone(), gate.clone());
    rt.spawn(async move { blocker.pass() });
    let _open = OnDrop::new(move || opener.open());
    watched("stopped timers", || {
        gate.arrivals.wait_for(1);
        rt.block_on(async { test() })
    })
}

#[derive(Default)]
struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

/// A future that the test polls, with a new waker each time.
pub struct Manual<'a, T> {
    future: Pin<Box<dyn Future<Output = T> + 'a>>,
    wakes: Arc<Wakes>,
}

impl<'a, T> Manual<'a, T> {
    pub fn new(future: impl Future<Output = T> + 'a) -> Self {
        Self { future: Box::pin(future), wakes: Arc::default() }
    }

    /// Polls once, and expects to wait.
    #[track_caller]
    pub fn waiting(future: impl Future<Output = T> + 'a) -> Self {
        let mut manual = Self::new(future);
        assert!(manual.poll().is_pending());
        manual
    }

    pub fn poll(&mut self) -> Poll<T> {
        self.wakes = Arc::default();
        self.future.as_mut().poll(&mut Context::from_waker(&Waker::from(Arc::clone(&self.wakes))))
    }

    /// Whether the latest poll's waker was called.
    pub fn is_woken(&self) -> bool {
        self.wakes.0.load(SeqCst) > 0
    }

    /// Expects to have been woken, and to be ready.
    #[track_caller]
    pub fn finish(mut self) -> T {
        assert!(self.is_woken(), "not woken");
        let Poll::Ready(output) = self.poll() else { panic!("not ready") };
        output
    }
}

//! A real G, with all that can hold it.
//!
//! Whoever is told to schedule the G runs it on the spot, so no queue lends it any ordering.

use crate::context::ThreadContext;
use crate::g::{self, CellCache, GPool, JoinHandle, Plain, Runnable, Schedule, ThreadActivity};
use gmp_core::Cause;
use loom::sync::atomic::AtomicBool;
use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::panic::Location;
use std::pin::Pin;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll, Wake, Waker};

struct RunsAtOnce(GPool);

impl Schedule for RunsAtOnce {
    fn pool(&self) -> &GPool {
        &self.0
    }

    fn schedule(&self, g: Runnable, _: Cause, _: &ThreadContext) {
        run(g);
    }

    fn request_trim(&self) {}
}

fn poll_once(g: Runnable) -> Option<Runnable> {
    ThreadContext::with(|context| {
        g.run(context, &ThreadActivity::default(), gmp_core::tuning::BUDGET, || false, || 0)
    })
}

fn run(mut g: Runnable) {
    while let Some(again) = poll_once(g) {
        g = again;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Returned,
    Cancelled,
}

/// The future, its output and each of the joiner's wakers own a reference to this, so its count
/// shows a leak or a second drop. Loom sees only the events.
struct Probe {
    /// The future returns once it sees both. They order nothing, so the wakes must.
    events: [AtomicBool; 2],
    wakers: Mutex<Vec<Waker>>,
    /// The number of the joiner's waker that was called, or zero.
    woken: AtomicU8,
}

struct Joiner(Arc<Probe>, u8);

impl Wake for Joiner {
    fn wake(self: Arc<Self>) {
        assert_eq!(self.0.woken.swap(self.1, Relaxed), 0, "the joiner was woken twice");
    }
}

pub struct G {
    scheduler: Arc<RunsAtOnce>,
    probe: Arc<Probe>,
    runnable: Cell<Option<Runnable>>,
    handle: RefCell<Option<JoinHandle<Arc<Probe>>>>,
}

impl G {
    /// A queued G with a handle, which waits for that many `events` and has that many `wakers`.
    pub fn spawn(events: usize, wakers: usize) -> Self {
        let scheduler = Arc::new_cyclic(|this: &Weak<RunsAtOnce>| {
            RunsAtOnce(GPool::new(this.clone(), Default::default()))
        });
        let events = [0, 1].map(|event| AtomicBool::new(event >= events));
        let probe = Arc::new(Probe { events, wakers: Mutex::default(), woken: AtomicU8::new(0) });
        let (theirs, mut is_first) = (Arc::clone(&probe), true);
        let future = poll_fn(move |cx| {
            // The first poll only makes the wakers, and leaves the G queued.
            if std::mem::take(&mut is_first) {
                *theirs.wakers.lock().unwrap() =
                    vec![cx.waker(); wakers].into_iter().cloned().collect();
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
            let is_over = theirs.events.iter().all(|event| event.load(Relaxed));
            if is_over { Poll::Ready(Arc::clone(&theirs)) } else { Poll::Pending }
        });
        let (g, handle) = g::create::<_, Plain>(future, Location::caller(), &scheduler.0, None);
        Self { runnable: Cell::new(poll_once(g)), handle: Some(handle).into(), scheduler, probe }
    }

    pub fn run(&self) {
        run(self.runnable.take().unwrap());
    }

    fn take_waker(&self) -> Waker {
        self.probe.wakers.lock().unwrap().pop().unwrap()
    }

    /// Announces `event`, and uses up a waker as one of the runtime's own threads does.
    pub fn wake(&self, event: usize) {
        let cache = Box::new(CellCache::new(self.scheduler.clone()));
        ThreadContext::with(|context| {
            let _entered = cache.enter(context);
            self.wake_from_outside(event);
        });
    }

    /// The same, as any other thread does.
    pub fn wake_from_outside(&self, event: usize) {
        self.probe.events[event].store(true, Relaxed);
        self.take_waker().wake();
    }

    /// Clones a waker, and then drops the original.
    pub fn replace_waker(&self) {
        let clone = self.take_waker().clone();
        self.probe.wakers.lock().unwrap().push(clone);
    }

    pub fn drop_waker(&self) {
        drop(self.take_waker());
    }

    pub fn abort(&self) {
        self.handle.borrow().as_ref().unwrap().abort();
    }

    /// Shutdown's scan, which has no hold.
    pub fn scan(&self) {
        self.scheduler.0.abort_all().1.into_iter().for_each(run);
    }

    /// Polls the handle with the waker numbered `waker`. An output uses up the handle.
    pub fn join(&self, waker: u8) -> Option<Output> {
        let waker = Waker::from(Arc::new(Joiner(Arc::clone(&self.probe), waker)));
        let mut handle = self.handle.borrow_mut();
        let poll = Pin::new(handle.as_mut().unwrap()).poll(&mut Context::from_waker(&waker));
        handle.take_if(|_| poll.is_ready());
        match poll {
            Poll::Pending => None,
            Poll::Ready(Ok(_)) => Some(Output::Returned),
            Poll::Ready(Err(error)) if error.is_cancelled() => Some(Output::Cancelled),
            Poll::Ready(Err(error)) => panic!("{error}"),
        }
    }

    /// Runs the G on this thread if it can be taken, and otherwise drops the handle.
    pub fn run_in_place(&self) {
        drop(self.handle.take().unwrap().try_run_in_place());
    }

    /// The number of the joiner's waker that was called.
    pub fn woken(&self) -> Option<u8> {
        Some(self.probe.woken.load(Relaxed)).filter(|&number| number != 0)
    }

    pub fn drop_handle(&self) {
        drop(self.handle.take());
    }

    pub fn assert_freed(&self) {
        // A cell that is out of the pool keeps its scheduler.
        assert_eq!(Arc::strong_count(&self.scheduler), 1, "the G never ended, or its cell leaked");
        assert_eq!(Arc::strong_count(&self.probe), 1, "the future, output or joiner leaked");
    }
}

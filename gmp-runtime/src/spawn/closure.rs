//! Gs that are plain closures, those of `spawn_blocking` included.

use super::boxed_if_large;
use super::start::{Current, Start};
use crate::g::{self, BlockingJob, GKind, JoinHandle, Kind, Site, WaitReason};
use crate::sched::{ClosureKind, Shared, SpawnOrder, Ticket, Worker, blocking};
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

/// Starts a G that runs `f`, on the current or default runtime.
///
/// It runs on whichever thread picks it, and may [`wait`](crate::prelude::Wait::wait), block or
/// compute. It costs a thread only while it does one of those. Once it has started, neither
/// [`abort`](JoinHandle::abort) nor shutdown interrupts it.
///
/// What it is given must own its data:
///
/// ```compile_fail,E0373
/// let local = 1;
/// gmp_runtime::go(|| local + 1);
/// ```
///
/// And it must be `Send`:
///
/// ```compile_fail,E0277
/// let shared = std::rc::Rc::new(1);
/// gmp_runtime::go(move || *shared + 1);
/// ```
///
/// So must its output:
///
/// ```compile_fail,E0277
/// gmp_runtime::go(|| std::rc::Rc::new(1));
/// ```
///
/// # Panics
/// As [`Handle::current`](crate::Handle::current) does.
#[track_caller]
pub fn go<T: Send + 'static>(f: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    start_closure(Current, f, Location::caller())
}

pub(crate) fn start_closure<F, T>(on: impl Start, f: F, site: Site) -> JoinHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    boxed_if_large!(f: F, Box::new, on.start::<_, KeepsThread>(Closure::<_, false>::new(f), site))
}

pub(crate) fn start_blocking_job<F, T>(on: impl Start, f: F, site: Site) -> JoinHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    boxed_if_large!(f: F, Box::new, on.start::<_, BlockingJob>(Closure::<_, true>::new(|| blocking(f)), site))
}

/// A future that calls `f` once there is a thread for it to keep.
struct Closure<F, const IS_JOB: bool> {
    f: Option<F>,
    order: SpawnOrder,
    queued: Option<Box<Queued>>,
}

struct KeepsThread;

impl<F> Kind<Closure<F, false>> for KeepsThread {
    const KIND: GKind = GKind::Closure;
}

/// A place in the queue of closures that wait to start.
struct Queued {
    runtime: Arc<Shared>,
    /// `None` once the closure has started.
    ticket: Option<Ticket>,
}

impl Drop for Queued {
    fn drop(&mut self) {
        self.ticket.inspect(|&ticket| self.runtime.closures.cancel_queued(ticket));
    }
}

impl<F, const IS_JOB: bool> Closure<F, IS_JOB> {
    const KIND: ClosureKind = if IS_JOB { ClosureKind::Job } else { ClosureKind::Go };

    fn new(f: F) -> Self {
        Self { f: Some(f), order: SpawnOrder::next(), queued: None }
    }

    /// Counts it as started, or else sees that `waker` is called when it can be.
    #[inline]
    fn try_start(&mut self, runtime: &Arc<Shared>, waker: &Waker) -> bool {
        if let Some(queued) = &mut self.queued {
            return queued.ticket.take_if(|it| runtime.closures.try_start_queued(*it)).is_some();
        }
        let Err(ticket) = runtime.closures.try_start(Self::KIND, self.order, waker) else {
            return true;
        };
        self.queued = Some(Box::new(Queued { runtime: Arc::clone(runtime), ticket: Some(ticket) }));
        false
    }
}

impl<F, const IS_JOB: bool> Unpin for Closure<F, IS_JOB> {}

impl<F: FnOnce() -> T, T, const IS_JOB: bool> Future for Closure<F, IS_JOB> {
    type Output = T;

    /// Its own G polls this, always with the same waker. Any other waker means that its joiner is
    /// calling it in place, which takes no further thread.
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        Worker::with_current(|worker| {
            let runtime = worker.expect("only an M polls a G").runtime();
            let is_counted = g::is_own_waker(cx.waker());
            if is_counted && !self.try_start(runtime, cx.waker()) {
                g::note_wait(cx.waker(), WaitReason::Thread);
                return Poll::Pending;
            }
            let _started =
                is_counted.then(|| scopeguard::guard((), |()| runtime.closures.end(Self::KIND)));
            self.queued = None;
            g::note_started(cx.waker());
            Poll::Ready(self.f.take().expect("polled after its end")())
        })
    }
}

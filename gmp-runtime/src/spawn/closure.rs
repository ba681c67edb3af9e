//! Gs that are plain closures.

use super::boxed_if_large;
use super::start::{Current, Start};
use crate::g::{self, GKind, JoinHandle, Kind, Site, WaitReason};
use crate::sched::{Shared, Worker};
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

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
    boxed_if_large!(f: F, Box::new, on.start::<_, KeepsThread>(Closure { f: Some(f), queued: None }, site))
}

struct Closure<F> {
    f: Option<F>,
    queued: Option<Box<QueuedClosure>>,
}

struct KeepsThread;

impl<F> Kind<Closure<F>> for KeepsThread {
    const KIND: GKind = GKind::Closure;
}

/// A closure that found its runtime at the limit on started ones, with its number in the queue.
struct QueuedClosure(Arc<Shared>, u64);

impl Drop for QueuedClosure {
    fn drop(&mut self) {
        self.0.closures.end_queued(self.1);
    }
}

impl<F> Unpin for Closure<F> {}

impl<F: FnOnce() -> T, T> Future for Closure<F> {
    type Output = T;

    /// Only its own G polls this, so the waker never changes.
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let poll = Worker::with_current(|worker| {
            let worker = worker.expect("only an M polls a G");
            let limit = &worker.shared().closures;
            let _started = match self.queued.as_deref() {
                Some(QueuedClosure(runtime, number)) if runtime.closures.is_queued(*number) => {
                    return Poll::Pending;
                }
                Some(_) => None,
                None => match limit.try_start(cx.waker()) {
                    Ok(()) => Some(scopeguard::guard((), |()| limit.end())),
                    Err(number) => {
                        self.queued =
                            Some(Box::new(QueuedClosure(worker.runtime().clone(), number)));
                        return Poll::Pending;
                    }
                },
            };
            Poll::Ready(self.f.take().expect("polled after its end")())
        });
        g::noted(poll, cx.waker(), WaitReason::Thread)
    }
}

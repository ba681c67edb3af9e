//! The free functions that start and run Gs.

use crate::g::Plain;
use crate::{Handle, JoinHandle, blocking};
use std::future::poll_fn;
use std::mem;
use std::panic::Location;
use std::task::Poll;

/// Runs `future` to its end on this thread, with the current or default runtime for what it
/// spawns. It is [`block_on`] under the name that suits `main`.
///
/// # Panics
/// As [`Handle::current`] does, or if `future` panics.
pub fn run<F: IntoFuture>(future: F) -> F::Output {
    block_on(future)
}

/// [`Handle::block_on`] on the current or default runtime.
///
/// # Panics
/// As [`Handle::current`] does, or if `future` panics.
pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    Handle::current().block_on(future)
}

/// Starts a G on the current or default runtime. Dropping the handle leaves it running.
///
/// What it is given must own its data:
///
/// ```compile_fail,E0373
/// let local = 1;
/// gmp_runtime::spawn(async { local + 1 });
/// ```
///
/// And it must be `Send`:
///
/// ```compile_fail
/// let shared = std::rc::Rc::new(1);
/// gmp_runtime::spawn(async move { *shared + 1 });
/// ```
///
/// So must its output:
///
/// ```compile_fail
/// gmp_runtime::spawn(async { std::rc::Rc::new(1) });
/// ```
///
/// # Panics
/// As [`Handle::current`] does.
#[track_caller]
#[inline]
pub fn spawn<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    Handle::spawn_on_current::<F, Plain>(future, Location::caller())
}

/// Runs `f` inside [`blocking`], as a G of its own.
///
/// # Panics
/// As [`Handle::current`] does.
#[track_caller]
pub fn spawn_blocking<T: Send + 'static>(f: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    spawn(async move { blocking(f) })
}

/// Lets the Gs that wait on this P run first.
pub fn yield_now() -> impl Future<Output = ()> + Send + Sync + Unpin {
    let mut yielded = false;
    poll_fn(move |cx| {
        if mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
}

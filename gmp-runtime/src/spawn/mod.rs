//! The ways to start a G, and to run a future from outside one.

mod closure;
mod join_set;
mod large;
mod named;
mod scope;
mod stackful;
mod start;

pub use closure::go;
pub(crate) use closure::{start_blocking_job, start_closure};
pub use join_set::JoinSet;
pub(crate) use large::{boxed_if_large, is_large};
pub use named::{Named, named, priority};
pub use scope::{Scope, ScopedJoinHandle, scope};
pub use stackful::go_stackful;
pub(crate) use stackful::start_stackful;
pub(crate) use start::Start;

use crate::current;
use crate::g::{JoinHandle, Plain};
use crate::sched::{self};
use start::Current;
use std::future::poll_fn;
use std::mem;
use std::panic::Location;
use std::task::Poll;

/// Runs `future` to its end on this thread, with the current or default runtime for what it
/// spawns. It is [`block_on`] under the name that suits `main`.
///
/// ```
/// let name = String::from("borrowed");
/// assert_eq!(gmp_runtime::run(async { name.len() }), 8);
/// ```
///
/// The future need not be `Send`. Gs that it spawned go on after it returns.
///
/// # Panics
/// As [`Handle::current`](crate::Handle::current) does, or if `future` panics.
pub fn run<F: IntoFuture>(future: F) -> F::Output {
    sched::block_on(&current::runtime(), &mut Some(future))
}

/// [`Handle::block_on`](crate::Handle::block_on) on the current or default runtime.
///
/// Inside a G it is `.wait()`, so it can be nested.
///
/// ```
/// use gmp_runtime::{block_on, spawn};
///
/// let outer = spawn(async { block_on(spawn(async { 7 })).unwrap() });
/// assert_eq!(block_on(outer).unwrap(), 7);
/// ```
///
/// # Panics
/// As [`Handle::current`](crate::Handle::current) does, or if `future` panics.
pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    sched::block_on(&current::runtime(), &mut Some(future))
}

/// Starts a G on the current or default runtime. Dropping the handle leaves it running.
///
/// ```
/// # gmp_runtime::run(async {
/// let answer = gmp_runtime::spawn(async { 6 * 7 });
/// assert_eq!(answer.await.unwrap(), 42);
/// # });
/// ```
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
/// As [`Handle::current`](crate::Handle::current) does.
#[track_caller]
#[inline]
pub fn spawn<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    boxed_if_large!(future: F, Box::pin, Current.start::<_, Plain>(future, Location::caller()))
}

/// Runs `f` inside [`blocking`](crate::blocking), as a G of its own.
///
/// Any G may block. Declaring it frees the P sooner. Dropping the [`Runtime`](crate::Runtime)
/// waits for `f`. A job that no thread can be had for waits its turn, and holds up no other G.
///
/// ```
/// # gmp_runtime::run(async {
/// let metadata = gmp_runtime::spawn_blocking(|| std::fs::metadata("."));
/// assert!(metadata.await.unwrap().unwrap().is_dir());
/// # });
/// ```
///
/// # Panics
/// As [`Handle::current`](crate::Handle::current) does.
#[track_caller]
pub fn spawn_blocking<T: Send + 'static>(f: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    start_blocking_job(Current, f, Location::caller())
}

/// Lets the Gs that wait on this P run first.
///
/// A G that never yields is preempted, but then costs a thread.
///
/// ```
/// let sum = gmp_runtime::spawn(async {
///     let mut sum = 0;
///     for chunk in [1; 1000].chunks(100) {
///         sum += chunk.iter().sum::<u32>();
///         gmp_runtime::yield_now().await;
///     }
///     sum
/// });
/// assert_eq!(gmp_runtime::run(sum).unwrap(), 1000);
/// ```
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

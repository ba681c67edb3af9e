//! Gs that have a stack of their own.

use super::boxed_if_large;
use super::start::{Current, Start};
use crate::context::ThreadContext;
use crate::g::{GKind, JoinHandle, Kind, Site};
use crate::sched::Worker;
use crate::stack::{Fiber, Stack};
use crate::sys;
use std::panic::{self, Location};
use std::pin::Pin;
use std::sync::Once;
use std::task::{Context, Poll, ready};
use std::{io, mem};

/// Starts a G that runs `f` on a small stack of its own. At each
/// [`wait`](crate::prelude::Wait::wait) it switches stacks and holds no thread, so a million can
/// wait at once.
///
/// The stack reserves [`Builder::stack_size`](crate::Builder::stack_size) and costs only the pages
/// that are touched. Overflowing it prints the spawn site and aborts the process. If no stack can be
/// had, the G ends as if it had panicked, with a message that says why. Once `f` has started, neither
/// [`abort`](JoinHandle::abort) nor shutdown interrupts it.
///
/// What it is given must own its data:
///
/// ```compile_fail,E0373
/// let local = 1;
/// unsafe { gmp_runtime::go_stackful(|| local + 1) };
/// ```
///
/// And it must be `Send`:
///
/// ```compile_fail,E0277
/// let shared = std::rc::Rc::new(1);
/// unsafe { gmp_runtime::go_stackful(move || *shared + 1) };
/// ```
///
/// So must its output:
///
/// ```compile_fail,E0277
/// unsafe { gmp_runtime::go_stackful(|| std::rc::Rc::new(1)) };
/// ```
///
/// # Safety
/// A wait may return on another thread, and other Gs use the old one meanwhile. A *wait* is a call
/// of `.wait()`, `block_on`, `select_wait!` or anything built on them, at any depth below `f`. The
/// caller promises, for `f` and all that it calls:
///
/// 1. **Nothing that belongs to a thread is held across a wait.** That means a borrow of a
///    thread-local, a value that shares state with one (an `Rc` cloned from it, `rand`'s
///    `ThreadRng`, an entered `tracing` span), and a guard that its own thread must release
///    (`std`'s `MutexGuard`, `StdoutLock`).
/// 2. **Thread-locals, `errno` included, are touched only inside calls that do not wait and are not
///    inlined** into one that does. The compiler takes a thread-local's address once for a whole
///    function. `println!`, the allocator and all of this crate keep this rule.
///
/// **This is hard to keep.** `HashMap::new()` on both sides of a wait already breaks the second rule,
/// since it updates a thread-local and may be inlined. Any crate may do the same without saying so.
///
/// Right: the thread-local is used in a call of its own.
///
/// ```
/// use gmp_runtime::{go_stackful, prelude::*, yield_now};
/// use std::cell::Cell;
///
/// thread_local!(static CALLS: Cell<u32> = const { Cell::new(0) });
///
/// #[inline(never)]
/// fn count() {
///     CALLS.set(CALLS.get() + 1);
/// }
///
/// let work = || {
///     count();
///     yield_now().wait();
///     count();
/// };
/// // SAFETY: `count` neither waits nor is inlined, and nothing of the thread's outlives it.
/// unsafe { go_stackful(work) }.wait().unwrap();
/// ```
///
/// Wrong: after the wait, `calls` may be another thread's, which that thread is using.
///
/// ```no_run
/// # use gmp_runtime::{go_stackful, prelude::*, yield_now};
/// # use std::cell::Cell;
/// # thread_local!(static CALLS: Cell<u32> = const { Cell::new(0) });
/// let work = || {
///     CALLS.with(|calls| {
///         yield_now().wait();
///         calls.set(calls.get() + 1); // A data race.
///     })
/// };
/// unsafe { go_stackful(work) };
/// ```
///
/// # Panics
/// As [`Handle::current`](crate::Handle::current) does.
#[track_caller]
pub unsafe fn go_stackful<T: Send + 'static>(
    f: impl FnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    start_stackful(Current, f, Location::caller())
}

/// Only the `unsafe` functions that ask for the promise of [`go_stackful`] may call this.
pub(crate) fn start_stackful<F, T>(on: impl Start, f: F, site: Site) -> JoinHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    boxed_if_large!(f: F, Box::new, on.start::<_, KeepsStack>(Stackful::New(f, site), site))
}

/// The stack is taken on the first run, so a queue of new Gs costs none.
enum Stackful<F, T> {
    New(F, Site),
    Started(Fiber<T>),
    Ended,
}

// SAFETY: the closure and its output are `Send`. What is on the stack between runs can change
// threads, as the caller of `go_stackful` promised.
unsafe impl<F: Send, T: Send> Send for Stackful<F, T> {}

impl<F, T> Unpin for Stackful<F, T> {}

struct KeepsStack;

impl<F, T> Kind<Stackful<F, T>> for KeepsStack {
    const KIND: GKind = GKind::Stackful;

    /// Its frames may be lent to other threads, and unwinding them could be caught.
    unsafe fn can_drop(g: *const Stackful<F, T>) -> bool {
        // SAFETY: as the caller promises. It is `Unpin`, so nothing borrows from it.
        !matches!(unsafe { &*g }, Stackful::Started(_))
    }
}

impl<F: FnOnce() -> T + 'static, T: 'static> Stackful<F, T> {
    #[inline(never)]
    fn begin(&mut self, worker: &Worker<'_>) {
        let stack = worker.take_stack().unwrap_or_else(|error| fail(&error));
        let Self::New(f, site) = mem::replace(self, Self::Ended) else { unreachable!() };
        *self = Self::Started(start(stack, site, f));
    }

    #[inline(never)]
    fn end(&mut self, worker: &Worker<'_>) {
        if let Self::Started(fiber) = mem::replace(self, Self::Ended) {
            worker.put_stack(fiber.into_stack());
        }
    }
}

impl<F: FnOnce() -> T + 'static, T: 'static> Future for Stackful<F, T> {
    type Output = T;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        // This frame is on the M's own stack, so it can keep the worker across the switch.
        ThreadContext::with(|context| {
            Worker::with_that_of(context, |worker| {
                let worker = worker.expect("only an M polls a G");
                worker.prepare_for_stackful();
                if matches!(*self, Self::New(..)) {
                    self.begin(worker);
                }
                let Self::Started(fiber) = &mut *self else { unreachable!("polled after its end") };
                let outcome = ready!(fiber.resume(context, cx.waker()));
                self.end(worker);
                Poll::Ready(outcome.unwrap_or_else(|payload| panic::resume_unwind(payload)))
            })
        })
    }
}

/// corosensei copies the closure to the new stack, and refuses one of over a kilobyte.
fn start<T: 'static, F: FnOnce() -> T + 'static>(stack: Stack, site: Site, f: F) -> Fiber<T> {
    if size_of::<F>() <= 512 {
        Fiber::new(stack, site, f)
    } else {
        Fiber::new(stack, site, Box::new(f))
    }
}

/// Ends this G. Thousands may follow it, so only the first is printed.
#[cold]
fn fail(error: &io::Error) -> ! {
    static WARN: Once = Once::new();
    let message = format!("cannot allocate a stack for a stackful G: {error}");
    WARN.call_once(|| sys::warn(format_args!("{message}")));
    panic::resume_unwind(Box::new(message))
}

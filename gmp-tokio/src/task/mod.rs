//! tokio's `task`.

mod error;
mod g;
mod id;
mod join;
mod join_set;
mod local;

pub use error::JoinError;
pub(crate) use g::spawn_as_g;
pub use id::{Id, id, try_id};
pub use join::{AbortHandle, JoinHandle};
pub use join_set::JoinSet;
pub use local::{LocalSet, spawn_local};
pub use real::task::*;

use crate::runtime::{Handle, context};
use std::pin::pin;
use std::task::{Context, Poll, Waker};

/// Evaluates `$use` with `$future` boxed if it is large. Each call that takes it by value makes a copy on
/// the stack, and a debug build keeps them all.
macro_rules! boxed_if_large {
    ($future:ident: $type:ty, $use:expr) => {
        if const { size_of::<$type>() > if cfg!(debug_assertions) { 2 << 10 } else { 16 << 10 } } {
            let $future = Box::pin($future);
            $use
        } else {
            $use
        }
    };
}
pub(crate) use boxed_if_large;

/// Starts a task on the current runtime. On a multi-threaded one it is a G.
#[track_caller]
#[inline]
pub fn spawn<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    boxed_if_large!(future: F, match context::is_in_own() {
        true => g::spawn_beside(future),
        false => Handle::current().spawn_unboxed(future),
    })
}

/// Runs `f` on tokio's pool of threads for blocking calls.
#[track_caller]
pub fn spawn_blocking<F, R>(f: F) -> JoinHandle<R>
where
    F: FnOnce() -> R + Send + 'static,
    R: Send + 'static,
{
    JoinHandle::real(real::task::spawn_blocking(f))
}

/// Runs `f`, which blocks, after passing the thread's P on.
#[track_caller]
pub fn block_in_place<F, R>(f: F) -> R
where
    F: FnOnce() -> R,
{
    if !context::is_in_g() {
        return real::task::block_in_place(f);
    }
    // The real one leaves the task with no limit to its budget, and `unconstrained` puts that back.
    let call = coop::unconstrained(async { real::task::block_in_place(|| gmp::blocking(f)) });
    match pin!(call).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => output,
        Poll::Pending => unreachable!("it awaits nothing"),
    }
}

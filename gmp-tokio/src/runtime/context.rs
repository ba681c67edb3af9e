//! Which runtime and which task the calling thread is in.
//!
//! The real tokio's context decides that. But reading it clones an `Arc` that all threads share, so an
//! M remembers its own runtime, and uses that unless some other has been entered.

use super::Handle;
use std::cell::{Cell, OnceCell};
use std::marker::PhantomData;
use std::num::NonZeroU64;

thread_local! {
    /// The runtime of which this thread is an M, once it has polled a task.
    static OWN: OnceCell<Handle> = const { OnceCell::new() };
    /// How many runtimes user code has entered on this thread.
    static ENTERED: Cell<usize> = const { Cell::new(0) };
    /// The number of the task that this thread polls or drops as a G.
    static TASK: Cell<Option<NonZeroU64>> = const { Cell::new(None) };
}

/// Keeps a runtime the current one.
#[derive(Debug)]
#[must_use = "the runtime is left as soon as the guard is dropped"]
pub struct EnterGuard<'a> {
    _real: real::runtime::EnterGuard<'a>,
    _entered: Entered,
}

impl<'a> EnterGuard<'a> {
    pub(super) fn new(real: real::runtime::EnterGuard<'a>) -> Self {
        Self { _real: real, _entered: Entered::new() }
    }
}

/// While this lives, the current runtime may not be the thread's own.
#[derive(Debug)]
pub(crate) struct Entered(PhantomData<std::sync::MutexGuard<'static, ()>>);

impl Entered {
    pub fn new() -> Self {
        ENTERED.set(ENTERED.get() + 1);
        Self(PhantomData)
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        ENTERED.set(ENTERED.get() - 1);
    }
}

/// Lends the runtime of the calling M, which is about to poll a task.
#[inline]
pub(crate) fn with_own<R>(f: impl FnOnce(&Handle) -> R) -> R {
    OWN.with(|own| f(own.get_or_init(Handle::current)))
}

/// Whether a G is being polled, and its runtime is the current one.
#[inline]
pub(crate) fn is_in_own() -> bool {
    is_in_g() && ENTERED.get() == 0 && OWN.try_with(|own| own.get().is_some()).unwrap_or(false)
}

pub(crate) fn is_in_g() -> bool {
    TASK.get().is_some()
}

pub(crate) fn task() -> Option<NonZeroU64> {
    TASK.get()
}

/// Makes a task the current one, until it is dropped.
pub(crate) struct InTask(Option<NonZeroU64>);

impl InTask {
    #[inline]
    pub fn new(number: NonZeroU64) -> Self {
        Self(TASK.replace(Some(number)))
    }
}

impl Drop for InTask {
    #[inline]
    fn drop(&mut self) {
        TASK.set(self.0);
    }
}

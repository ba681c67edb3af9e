//! Keeping panics where they belong.

use std::mem;
use std::panic::{self, AssertUnwindSafe};

/// Runs a user's code whose panic has nobody to go to. The panic hook has already printed it.
#[inline]
pub(crate) fn contain(f: impl FnOnce()) {
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(f)) {
        discard(payload);
    }
}

/// Dropping a payload can panic with another, without end, so the last is leaked.
#[cold]
fn discard(mut payload: Box<dyn std::any::Any + Send>) {
    for _ in 0..4 {
        match panic::catch_unwind(AssertUnwindSafe(|| drop(payload))) {
            Ok(()) => return,
            Err(next) => payload = next,
        }
    }
    mem::forget(payload);
}

/// Guards scheduler code, which cannot be left half done. Only a faulty backend should panic in it.
struct AbortOnUnwind;

impl Drop for AbortOnUnwind {
    #[cold]
    fn drop(&mut self) {
        crate::sys::warn(format_args!("the scheduler or its run queue panicked; aborting"));
        std::process::abort()
    }
}

/// Runs `f` under an [`AbortOnUnwind`].
#[inline(always)]
pub(crate) fn abort_on_panic<R>(f: impl FnOnce() -> R) -> R {
    let unwinding = AbortOnUnwind;
    let result = f();
    mem::forget(unwinding);
    result
}

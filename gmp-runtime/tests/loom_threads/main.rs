//! Loom models of what the runtime's threads share, which `cargo xtask loom` runs.
//!
//! The shipped files name `std`'s atomics. Here `std` names this crate, which is the real
//! one but for [`sync`], so those files run on loom's types as they are. Their unit tests come
//! along, in modules named `tests`, and are not run.

#![cfg(gmp_loom)]
#![allow(missing_docs, missing_debug_implementations, reason = "it is public only as `std` is")]

extern crate self as std;
extern crate std as real_std;

pub use real_std::*;

#[path = "../../../gmp-queues/tests/loom_harness/mod.rs"]
mod harness;
#[allow(dead_code, reason = "the models use a part")]
pub mod sync;
#[allow(dead_code, reason = "the models use a part")]
mod sys;

#[path = "../../src/sched/parker.rs"]
mod parker;
#[allow(dead_code, unused_imports, reason = "the models use a part")]
#[path = "../../src/waiters/mod.rs"]
mod waiters;

mod contexts;
mod locking;
mod parking;
mod polling;
mod timing;
mod tracing;

use real_std::rc::Rc;

/// Runs `rivals` and `main` side by side on `shared`.
fn race<S: 'static>(shared: &Rc<S>, rivals: &[fn(&S)], main: impl FnOnce(&S)) {
    let bind = |&rival: &fn(&S)| {
        let shared = Rc::clone(shared);
        move || rival(&shared)
    };
    harness::race(rivals.iter().map(bind), || main(shared));
}

/// Loom's mutex, which costs far fewer executions. The shipped lock has models of its own.
mod lock {
    use crate::sync::Deferred;
    use loom::sync::Mutex;

    pub type Guard<'a, T> = loom::sync::MutexGuard<'a, T>;

    #[derive(Debug)]
    pub struct Lock<T>(Deferred<T, Mutex<T>>);

    impl<T> Lock<T> {
        pub const fn new(value: T) -> Self {
            Self(Deferred::new(value))
        }

        pub fn lock(&self) -> Guard<'_, T> {
            self.0.get(Mutex::new).lock().unwrap()
        }

        pub fn try_lock(&self) -> Option<Guard<'_, T>> {
            self.0.get(Mutex::new).try_lock().ok()
        }
    }

    impl<T: Default> Default for Lock<T> {
        fn default() -> Self {
            Self::new(T::default())
        }
    }
}

mod g {
    use crate::sync::atomic::AtomicU32;

    pub struct ThreadState {
        pub shields: AtomicU32,
    }

    impl ThreadState {
        pub fn with<R>(f: impl FnOnce(&Self) -> R) -> R {
            loom::thread_local!(static THREAD: ThreadState = ThreadState { shields: AtomicU32::new(0) });
            THREAD.with(f)
        }
    }

    #[derive(Debug)]
    pub struct GId(pub usize);

    /// A panic has to reach loom.
    pub mod unwind {
        pub fn contain(f: impl FnOnce()) {
            f();
        }
    }
}

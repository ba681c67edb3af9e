//! Loom models of channels and select, which `cargo xtask loom` runs.
//!
//! They include the shipped source. This crate stands in for what that imports: the lock, the
//! claim's atomic, the budget and the per-thread state of select.

#![cfg(gmp_loom)]

#[allow(dead_code, reason = "the models use a part")]
mod chan;
#[path = "../../../gmp-queues/tests/loom_harness/mod.rs"]
mod harness;
mod plain;
mod rig;
mod select;
mod selecting;

use select as __select;

mod lock {
    pub type Guard<'a, T> = loom::sync::MutexGuard<'a, T>;

    pub struct Lock<T>(loom::sync::Mutex<T>);

    impl<T> Lock<T> {
        pub fn new(value: T) -> Self {
            Self(loom::sync::Mutex::new(value))
        }

        pub fn lock_politely(&self) -> Guard<'_, T> {
            self.0.lock().unwrap()
        }
    }
}

/// There is no G, so nothing is charged or noted.
mod g {
    use std::task::Waker;

    pub enum WaitReason {
        Send,
        Receive,
        Select,
    }

    pub fn noted<P>(poll: P, _: &Waker, _: WaitReason) -> P {
        poll
    }

    pub fn giving_up<P>(poll: P, _: &Waker) -> P {
        poll
    }

    /// A panic has to reach loom.
    pub mod unwind {
        pub fn contain(f: impl FnOnce()) {
            f();
        }
    }

    pub mod budget {
        use std::task::{Context, Poll};

        pub fn spend(_: &Context<'_>) -> Poll<()> {
            Poll::Ready(())
        }

        pub fn apart<R>(poll: impl FnOnce() -> R) -> R {
            poll()
        }
    }
}

mod prelude {
    pub trait Wait: Future + Sized {
        fn wait(self) -> Self::Output {
            crate::rig::block_on(self)
        }
    }

    impl<F: Future> Wait for F {}
}

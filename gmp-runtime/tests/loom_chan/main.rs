//! Loom models of channels and select, which `cargo xtask loom` runs.
//!
//! They include the shipped source. This crate stands in for what that imports: the locks, the
//! clock, the budget and the state of each thread.

#![cfg(gmp_loom)]

#[allow(dead_code, reason = "the models use a part")]
mod chan;
#[path = "../../src/claim/mod.rs"]
mod claim;
#[path = "../../../gmp-queues/tests/loom_harness/mod.rs"]
mod harness;
#[path = "../loom_stand_ins/lock.rs"]
mod lock;
#[path = "../loom_stand_ins/time.rs"]
mod time;
#[allow(dead_code, unused_imports, reason = "the models use a part")]
#[path = "../../src/waiters/mod.rs"]
mod waiters;

mod giving_up;
mod plain;
mod rig;
mod select;
mod selecting;

use select as __select;

/// There is no G, so nothing is charged or noted.
mod g {
    use std::cell::Cell;
    use std::task::Waker;

    pub struct ThreadState {
        pub innermost_wrapper: Cell<*const ()>,
    }

    impl ThreadState {
        pub fn with<R>(f: impl FnOnce(&Self) -> R) -> R {
            loom::thread_local! {
                static THREAD: ThreadState =
                    ThreadState { innermost_wrapper: Cell::new(std::ptr::null()) };
            }
            THREAD.with(f)
        }
    }

    pub struct StayPut;

    impl StayPut {
        pub fn on(_: &ThreadState) -> Self {
            Self
        }
    }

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

        pub fn spend_and<R>(_: &Context<'_>, next: impl FnOnce(&()) -> R) -> Poll<R> {
            Poll::Ready(next(&()))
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

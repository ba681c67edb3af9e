//! Loom models of channels and select, which `cargo xtask loom` runs.
//!
//! They include the shipped source. This crate stands in for what that imports: the locks, the
//! timers and the G.

#![cfg(gmp_loom)]

#[allow(dead_code, reason = "the models use a part")]
mod chan;
#[path = "../../src/claim/mod.rs"]
mod claim;
#[allow(dead_code, unused_imports, reason = "the models use a part")]
#[path = "../../src/context/mod.rs"]
mod context;
#[path = "../../../gmp-queues/src/models/harness.rs"]
mod harness;
#[path = "../loom_stand_ins/sys.rs"]
mod sys;
#[path = "../loom_stand_ins/timer.rs"]
mod timer;
#[path = "../loom_stand_ins/util.rs"]
mod util;
#[allow(dead_code, unused_imports, reason = "the models use a part")]
#[path = "../../src/waiters/mod.rs"]
mod waiters;

mod giving_up;
mod plain;
mod rig;
mod select;
mod selecting;

mod __select {
    pub use crate::sched::Wait;
    pub use crate::select::*;
}

/// There is no G, so nothing is noted.
mod g {
    use std::task::Waker;

    /// A foreign waker only adds a failed attempt before the same steps.
    pub fn is_own_waker(_: &Waker) -> bool {
        true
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
}

mod sched {
    pub trait Wait: Future + Sized {
        fn wait(self) -> Self::Output {
            crate::rig::block_on(self)
        }
    }

    impl<F: Future> Wait for F {}
}

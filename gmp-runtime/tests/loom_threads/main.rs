//! Loom models of what the runtime's threads share, which `cargo xtask loom` runs.
//!
//! The shipped files are included as they are. Their unit tests come along, in modules named
//! `tests`, and are not run.

#![cfg(gmp_loom)]

#[allow(dead_code, unused_imports, reason = "the models use a part")]
#[path = "../../src/context/mod.rs"]
mod context;
#[path = "../../../gmp-queues/src/models/harness.rs"]
mod harness;
#[allow(dead_code, reason = "the models use a part")]
mod sys;
#[path = "../loom_stand_ins/util.rs"]
mod util;

#[allow(dead_code, unused_imports, reason = "the models use a part")]
#[path = "../../src/driver/mod.rs"]
mod driver;
#[path = "../../src/util/parker.rs"]
mod parker;
#[path = "../../src/events/ring.rs"]
mod ring;
#[allow(dead_code, unused_imports, reason = "the models use a part")]
#[path = "../../src/waiters/mod.rs"]
mod waiters;

mod contexts;
mod locking;
mod parking;
mod polling;
mod timing;
mod tracing;

use std::rc::Rc;

/// Runs `rivals` and `main` side by side on `shared`.
fn race<S: 'static>(shared: &Rc<S>, rivals: &[fn(&S)], main: impl FnOnce(&S)) {
    let bind = |&rival: &fn(&S)| {
        let shared = Rc::clone(shared);
        move || rival(&shared)
    };
    harness::race(rivals.iter().map(bind), || main(shared));
}

mod current {
    pub fn clock<R>(read: impl FnOnce(&crate::driver::Clock) -> R) -> R {
        read(crate::driver::Clock::system())
    }
}

mod g {
    #[derive(Debug)]
    pub struct Id(pub u64);

    pub type Label = ();
}

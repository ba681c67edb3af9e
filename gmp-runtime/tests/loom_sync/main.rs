//! Loom models of the protocols in `src/sync/raw`, which `cargo xtask loom` runs.
//!
//! The shipped files are included as they are, over loom's atomic and lock. A lost wake is a
//! deadlock, and broken exclusion or ordering is a data race on a loom cell.

#![cfg(gmp_loom)]

#[path = "../../../gmp-queues/src/models/harness.rs"]
mod harness;

#[path = "../../src/sync/raw/counter.rs"]
mod counter;
#[path = "../../src/sync/raw/mutex.rs"]
mod mutex;
#[path = "../../src/sync/raw/permits.rs"]
mod permits;
#[path = "../../src/sync/raw/shared_list.rs"]
mod shared_list;
#[allow(dead_code, unused_imports, reason = "the models use a part")]
#[path = "../../src/waiters/mod.rs"]
mod waiters;

#[allow(dead_code, unused_imports, reason = "the models use a part")]
#[path = "../../src/context/mod.rs"]
mod context;
#[path = "../loom_stand_ins/sys.rs"]
mod sys;
#[path = "../loom_stand_ins/timer.rs"]
mod timer;
#[path = "../loom_stand_ins/util.rs"]
mod util;

mod mutex_models;
mod permit_models;
mod wait_group_models;

use loom::sync::Notify;
use loom::sync::atomic::AtomicUsize;
use shared_list::SharedList;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Wake, Waker};
use waiters::Ticket;

/// Made at once, since loom does not see the `OnceLock` through which threads would share it.
fn wait_list() -> SharedList {
    let list = SharedList::new();
    drop(list.lock());
    list
}

struct Notifier(Notify, AtomicBool);

impl Wake for Notifier {
    fn wake(self: Arc<Self>) {
        self.1.store(true, Relaxed);
        self.0.notify();
    }
}

/// A future's half of a wait.
struct Waiter {
    ticket: Option<Ticket>,
    notifier: Arc<Notifier>,
}

impl Waiter {
    fn new() -> Self {
        Self { ticket: None, notifier: Arc::new(Notifier(Notify::new(), AtomicBool::new(false))) }
    }

    fn poll(&mut self, attempt: impl FnOnce(&mut Option<Ticket>, &Waker) -> bool) -> bool {
        attempt(&mut self.ticket, &Arc::clone(&self.notifier).into())
    }

    /// Whether it has been woken since the last call.
    fn take_wake(&self) -> bool {
        self.notifier.1.swap(false, Relaxed)
    }

    /// Lets time pass, and polls after each wake, until `attempt` succeeds.
    fn finish_in_time(mut self, attempt: impl Fn(&mut Option<Ticket>, &Waker) -> bool) {
        while !(self.take_wake() && self.poll(&attempt)) {
            assert!(timer::tick() || self.notifier.1.load(Relaxed), "nothing is left to wake it");
        }
    }

    /// Polls until `attempt` succeeds, and only after a wake if it is already queued.
    fn finish(mut self, attempt: impl Fn(&mut Option<Ticket>, &Waker) -> bool) {
        loop {
            if self.ticket.is_some() {
                self.notifier.0.wait();
            }
            if self.poll(&attempt) {
                return;
            }
        }
    }
}

type Rival<S> = Box<dyn FnOnce(&S)>;

fn race<S: 'static>(shared: &Rc<S>, rivals: Vec<Rival<S>>, main: impl FnOnce(&S)) {
    let bind = |rival: Rival<S>| {
        let shared = Rc::clone(shared);
        move || rival(&shared)
    };
    harness::race(rivals.into_iter().map(bind), || main(shared));
}

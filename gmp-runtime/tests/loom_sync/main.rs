//! Loom models of the protocols in `src/sync/raw`, which `cargo xtask loom` runs.
//!
//! The shipped files are included as they are, over loom's atomic and lock. A lost wake is a
//! deadlock, and broken exclusion or ordering is a data race on a loom cell.

#![cfg(gmp_loom)]

#[path = "../../../gmp-queues/tests/loom_harness/mod.rs"]
mod harness;

#[path = "../../src/sync/raw/counter.rs"]
mod counter;
#[path = "../../src/sync/raw/mutex.rs"]
mod mutex;
#[path = "../../src/sync/raw/permits.rs"]
mod permits;
#[expect(dead_code, reason = "only contexts compare wakers")]
#[path = "../../src/sync/raw/wait_list.rs"]
mod wait_list;
#[path = "../../src/g/waker_id.rs"]
mod waker_id;

mod mutex_models;
mod permit_models;
mod wait_group_models;

use loom::sync::atomic::AtomicUsize;
use loom::sync::{MutexGuard as Guard, Notify};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Wake, Waker};
use wait_list::{Queue, Ticket, WaitList};
use waker_id::WakerId;

struct Lock<T>(loom::sync::Mutex<T>);

impl<T> Lock<T> {
    fn lock(&self) -> Guard<'_, T> {
        self.0.lock().unwrap()
    }
}

fn contain(f: impl FnOnce()) {
    f();
}

fn wait_list<T>() -> WaitList<T> {
    WaitList(Lock(loom::sync::Mutex::new(Queue::new())))
}

struct Bell(Notify);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.0.notify();
    }
}

/// A future's half of a wait.
struct Waiter {
    ticket: Option<Ticket>,
    bell: Arc<Bell>,
}

impl Waiter {
    fn new() -> Self {
        Self { ticket: None, bell: Arc::new(Bell(Notify::new())) }
    }

    fn poll(&mut self, attempt: impl FnOnce(&mut Option<Ticket>, &Waker) -> bool) -> bool {
        attempt(&mut self.ticket, &Arc::clone(&self.bell).into())
    }

    /// Polls until `attempt` succeeds, and only after a wake if it is already queued.
    fn finish(mut self, attempt: impl Fn(&mut Option<Ticket>, &Waker) -> bool) {
        loop {
            if self.ticket.is_some() {
                self.bell.0.wait();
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

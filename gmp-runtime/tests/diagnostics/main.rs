//! Dumps, latency, stall reports and `GMP_DEBUG`, on every backend.

#[path = "../common/mod.rs"]
mod common;

mod dumps;
mod environment;
mod latency;
#[cfg(not(gmp_portable))]
mod stacks;
mod stalls;
mod stats;
#[cfg(not(gmp_portable))]
mod stuck;

use gmp_runtime::diagnostics::{GState, Group};
use gmp_runtime::{Handle, JoinHandle};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};

/// Keeps a G stuck until it is dropped.
struct Hold {
    _wakes_blocker: Option<mpsc::Sender<()>>,
    released: Arc<AtomicBool>,
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.released.store(true, Relaxed);
    }
}

/// A call that sleeps in the kernel.
fn blocker() -> (Hold, impl FnOnce() + Send + 'static) {
    let (tx, rx) = mpsc::channel();
    (Hold { _wakes_blocker: Some(tx), released: Arc::default() }, move || _ = rx.recv())
}

/// A call that computes.
fn hog() -> (Hold, impl FnOnce() + Send + 'static) {
    let released = Arc::<AtomicBool>::default();
    let hold = Hold { _wakes_blocker: None, released: Arc::clone(&released) };
    (hold, move || {
        while !released.load(Relaxed) {
            std::hint::spin_loop();
        }
    })
}

/// The group of the G of that name, once it is in that state.
fn await_state(rt: &Handle, name: &str, state: GState) -> Group {
    let mut found = None;
    common::eventually(|| {
        let has_it = |group: &Group| group.names.iter().any(|(listed, _)| &**listed == name);
        found = rt.dump().groups.into_iter().find(|group| group.state == state && has_it(group));
        found.is_some()
    });
    found.unwrap()
}

fn join<T>(rt: &Handle, g: JoinHandle<T>) -> T {
    rt.block_on(g).unwrap()
}

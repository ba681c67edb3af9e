//! A multi-threaded runtime: gmp's, and the real one whose drivers and blocking pool it uses.

use super::Handle;
use gmp::drop_in::{self, Reactor};
use real::runtime::Id;
use std::sync::{Arc, PoisonError, RwLock, Weak};
use std::time::{Duration, Instant};
use std::{io, thread};

/// How often shutdown looks whether the tasks that block or hog have come to an `.await`.
const SHUTDOWN_LOOK_INTERVAL: Duration = Duration::from_millis(1);

/// The gmp runtime that goes with each real one, for as long as either has a handle.
static RUNTIMES: RwLock<Vec<(Id, Weak<gmp::Handle>)>> = RwLock::new(Vec::new());

pub(super) fn find(real: Id) -> Option<Arc<gmp::Handle>> {
    let runtimes = RUNTIMES.read().unwrap_or_else(PoisonError::into_inner);
    runtimes.iter().find(|(id, _)| *id == real)?.1.upgrade()
}

#[derive(Debug)]
pub(super) struct Threaded {
    gmp: gmp::Runtime,
    real: Real,
}

#[derive(Debug)]
enum Real {
    Served(Reactor),
    /// It has no drivers, so there is nothing to serve.
    Unserved(real::runtime::Runtime),
}

impl Threaded {
    pub fn start(
        real: &mut real::runtime::Builder,
        has_drivers: bool,
        gmp: gmp::Builder,
    ) -> io::Result<(Self, Handle)> {
        let real = if has_drivers {
            Real::Served(Reactor::new(real)?)
        } else {
            Real::Unserved(real.build()?)
        };
        let (handle, gmp) = match &real {
            Real::Served(reactor) => (reactor.handle().clone(), reactor.attach(gmp)),
            Real::Unserved(runtime) => (runtime.handle().clone(), gmp),
        };
        // It is held while the threads start, since their hooks may ask for the current runtime.
        let mut runtimes = RUNTIMES.write().unwrap_or_else(PoisonError::into_inner);
        let gmp = gmp.tokio_handle(handle.clone()).build()?;
        let shared = Arc::new(gmp.handle().clone());
        runtimes.retain(|(_, runtime)| runtime.strong_count() > 0);
        runtimes.push((handle.id(), Arc::downgrade(&shared)));
        Ok((Self { gmp, real }, Handle { real: handle, gmp: Some(shared) }))
    }

    /// Drops the tasks, ends all I/O, and waits for up to `timeout` for whatever still runs.
    pub fn shut_down(self, timeout: Option<Duration>) {
        let (began, gmp) = (Instant::now(), self.gmp.handle().clone());
        // A task that blocks may be waiting for a timer or a socket, which have yet to fail.
        self.gmp.shutdown(Duration::ZERO);
        let real = match self.real {
            Real::Served(reactor) => reactor.take_runtime(),
            Real::Unserved(runtime) => Some(runtime),
        };
        match (real, timeout) {
            (Some(real), Some(limit)) => {
                real.shutdown_timeout(limit.saturating_sub(began.elapsed()))
            }
            without_timeout => drop(without_timeout),
        }
        while drop_in::other_threads(&gmp) > 0 && timeout.is_none_or(|it| began.elapsed() < it) {
            thread::sleep(SHUTDOWN_LOOK_INTERVAL);
        }
    }
}

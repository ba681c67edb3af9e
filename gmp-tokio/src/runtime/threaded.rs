//! A multi-threaded runtime: gmp's, and the real one whose drivers and blocking pool it uses.

use super::Handle;
use gmp::drop_in::{self, Reactor};
use real::runtime::Id;
use std::sync::{Arc, OnceLock, PoisonError, RwLock, Weak, mpsc};
use std::time::{Duration, Instant};
use std::{io, thread};

/// How often shutdown looks whether the tasks that block or hog have come to an `.await`.
const SHUTDOWN_LOOK_INTERVAL: Duration = Duration::from_millis(1);

/// The gmp runtime that goes with each real one, for as long as either has a handle.
static RUNTIMES: RwLock<Vec<(Id, Entry)>> = RwLock::new(Vec::new());

/// It is listed before it is filled, since the hooks of the first threads may ask for the runtime.
type Entry = Arc<OnceLock<Weak<gmp::Handle>>>;

pub(super) fn find(real: Id) -> Option<Arc<gmp::Handle>> {
    let runtimes = RUNTIMES.read().unwrap_or_else(PoisonError::into_inner);
    let entry = Arc::clone(&runtimes.iter().find(|(id, _)| *id == real)?.1);
    drop(runtimes);
    entry.wait().upgrade()
}

fn list(real: Id) -> Entry {
    let (mut runtimes, entry) =
        (RUNTIMES.write().unwrap_or_else(PoisonError::into_inner), Entry::default());
    runtimes.retain(|(_, entry)| entry.get().is_none_or(|runtime| runtime.strong_count() > 0));
    runtimes.push((real, Arc::clone(&entry)));
    entry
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
        let entry = list(handle.id());
        let gmp =
            gmp.tokio_handle(handle.clone()).build().inspect_err(|_| _ = entry.set(Weak::new()))?;
        let shared = Arc::new(gmp.handle().clone());
        _ = entry.set(Arc::downgrade(&shared));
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
            (Some(real), Some(limit)) => drop_within(real, limit.saturating_sub(began.elapsed())),
            without_timeout => drop(without_timeout),
        }
        while !drop_in::try_join_threads(&gmp) && timeout.is_none_or(|it| began.elapsed() < it) {
            thread::sleep(SHUTDOWN_LOOK_INTERVAL);
        }
    }
}

/// A single-threaded runtime's `shutdown_timeout` waits for blocking jobs before it ends the I/O that they
/// may be waiting for. Its drop has the other order, but no limit.
fn drop_within(runtime: real::runtime::Runtime, limit: Duration) {
    let ((give, given), (dropping, dropped)) = (mpsc::channel(), mpsc::channel::<()>());
    let drop_it = move || drop((given.recv(), dropping));
    if limit.is_zero() || thread::Builder::new().spawn(drop_it).is_err() {
        return runtime.shutdown_timeout(limit);
    }
    _ = give.send(runtime);
    _ = dropped.recv_timeout(limit);
}

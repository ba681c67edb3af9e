//! The parkers on which threads sleep in a wait, listed so that a deadlock can be proved.

use crate::sys::OsThread;
use crate::util::lock::Lock;
use crate::util::{ParkId, Parker};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::Waker;

/// By the parker's address. A thread keeps its waker between waits, so this seldom changes.
static PARKERS: Lock<BTreeMap<usize, (OsThread, Arc<Parker>)>> = Lock::new(BTreeMap::new());

thread_local! {
    /// It needs a destructor, so it cannot be part of the thread's context.
    static SPARE: Cell<Option<ThreadWaker>> = const { Cell::new(None) };
}

/// A waker for a parker that only the thread that made it sleeps on.
pub(in crate::sched) struct ThreadWaker {
    parker: Arc<Parker>,
    waker: Waker,
}

impl ThreadWaker {
    /// Lends one. A future that kept it from an earlier wait may wake this one for nothing.
    pub fn with<R>(f: impl FnOnce(&Parker, &Waker) -> R) -> R {
        let this = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_else(Self::new);
        let result = f(&this.parker, &this.waker);
        let _ = SPARE.try_with(|spare| spare.set(Some(this)));
        result
    }

    fn new() -> Self {
        let parker = Arc::new(Parker::default());
        let this = Self { waker: Waker::from(Arc::clone(&parker)), parker };
        let entry = (OsThread::current(), Arc::clone(&this.parker));
        PARKERS.lock().insert(this.key(), entry);
        this
    }

    fn key(&self) -> usize {
        Arc::as_ptr(&self.parker).addr()
    }
}

impl Drop for ThreadWaker {
    fn drop(&mut self) {
        PARKERS.lock().remove(&self.key());
    }
}

/// Every thread of the process that sleeps in a wait and has not been woken.
pub(crate) fn sleepers() -> Vec<(OsThread, ParkId)> {
    let parkers = PARKERS.lock();
    parkers
        .values()
        .filter_map(|(thread, parker)| Some((*thread, parker.current_park()?)))
        .collect()
}

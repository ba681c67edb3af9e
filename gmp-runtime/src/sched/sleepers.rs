//! The parkers on which threads sleep in a wait, listed so that a deadlock can be proved.

use super::parker::{Nap, Parker};
use crate::lock::Lock;
use crate::sys::OsThread;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::Waker;

/// By the parker's address. A thread keeps its bed between waits, so this seldom changes.
static BEDS: Lock<BTreeMap<usize, (OsThread, Arc<Parker>)>> = Lock::new(BTreeMap::new());

/// A parker that only the thread that made it sleeps on, with no deadline.
pub(super) struct Bed {
    pub parker: Arc<Parker>,
    pub waker: Waker,
}

impl Bed {
    pub fn new() -> Self {
        let parker = Arc::new(Parker::default());
        let bed = Self { waker: Waker::from(Arc::clone(&parker)), parker };
        let entry = (OsThread::current(), Arc::clone(&bed.parker));
        BEDS.lock().insert(bed.key(), entry);
        bed
    }

    fn key(&self) -> usize {
        Arc::as_ptr(&self.parker).addr()
    }
}

impl Drop for Bed {
    fn drop(&mut self) {
        BEDS.lock().remove(&self.key());
    }
}

/// Every thread of the process that sleeps in a wait and has not been woken.
pub(crate) fn sleepers() -> Vec<(OsThread, Nap)> {
    BEDS.lock().values().filter_map(|(thread, parker)| Some((*thread, parker.nap()?))).collect()
}

//! The parkers on which threads sleep in a wait, listed so that a deadlock can be proved.

use super::WaitParker;
use crate::context::ThreadContext;
use crate::sys::OsThread;
use crate::util::ParkId;
use crate::util::lock::Lock;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::Waker;

/// By the parker's address. A thread keeps its waker between waits, so this seldom changes.
static PARKERS: Lock<BTreeMap<usize, Listed>> = Lock::new(BTreeMap::new());

/// A thread, the address of its context, and its parker.
type Listed = (OsThread, usize, Arc<WaitParker>);

/// The references to a parker that are not wakers which a future has kept.
const OWN_REFERENCES: usize = 3;

/// The process's threads that wait for a signal, and whether each would then wake anything.
static LISTENERS: Lock<Vec<(OsThread, MayWake)>> = Lock::new(Vec::new());

type MayWake = Arc<dyn Fn() -> bool + Send + Sync>;

thread_local! {
    /// It needs a destructor, so it cannot be part of the thread's context.
    static SPARE: Cell<Option<ThreadWaker>> = const { Cell::new(None) };
}

/// A waker for a parker that only the thread that made it sleeps on.
pub(in crate::sched) struct ThreadWaker {
    parker: Arc<WaitParker>,
    waker: Waker,
}

impl ThreadWaker {
    /// Lends one. A future that kept it from an earlier wait may wake this one for nothing.
    pub fn with<R>(f: impl FnOnce(&WaitParker, &Waker) -> R) -> R {
        let this = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_else(Self::new);
        let result = f(&this.parker, &this.waker);
        let _ = SPARE.try_with(|spare| spare.set(Some(this)));
        result
    }

    fn new() -> Self {
        let parker = Arc::new(WaitParker::default());
        let this = Self { waker: Waker::from(Arc::clone(&parker)), parker };
        let entry = (OsThread::current(), ThreadContext::address(), Arc::clone(&this.parker));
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

/// A thread that sleeps in a wait and has not been woken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Sleeper {
    pub thread: OsThread,
    /// The address of its context.
    pub context: usize,
    pub park: ParkId,
    /// What its wakers point to.
    pub waker_data: usize,
    pub wakers: usize,
}

/// Those of the whole process.
pub(crate) fn sleepers() -> Vec<Sleeper> {
    let describe = |(&waker_data, &(thread, context, ref parker)): (_, &Listed)| {
        let (park, wakers) = (parker.current_park()?, Arc::strong_count(parker) - OWN_REFERENCES);
        Some(Sleeper { thread, context, park, waker_data, wakers })
    };
    PARKERS.lock().iter().filter_map(describe).collect()
}

/// Says that the calling thread only waits for a signal, until the result is dropped. It holds off a
/// deadlock report only while it `may_wake` something.
pub(crate) fn declare_listener(may_wake: impl Fn() -> bool + Send + Sync + 'static) -> impl Sized {
    let own = OsThread::current();
    LISTENERS.lock().push((own, Arc::new(may_wake)));
    scopeguard::guard((), move |()| LISTENERS.lock().retain(|&(thread, _)| thread != own))
}

/// The listeners that could wake nothing just now.
pub(crate) fn idle_listeners() -> Vec<OsThread> {
    let listeners = LISTENERS.lock().clone();
    listeners.into_iter().filter(|(_, may_wake)| !may_wake()).map(|(thread, _)| thread).collect()
}

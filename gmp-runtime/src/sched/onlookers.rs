//! What the diagnostics may see of a runtime's threads, and the threads that they look from.

use super::Handle;
use super::machine::Machine;
use super::parker::{Nap, Parker};
use super::threads::Threads;
use crate::g::Glimpse;
use crate::sys::{self, OsThread};
use gmp_core::Nanos;
use std::sync::Arc;
use std::{io, thread};

/// The record of an M or a guest, or one that is not in use.
#[derive(Clone, Copy)]
pub(crate) struct MachineView<'a>(&'a Machine);

impl MachineView<'_> {
    pub fn glimpse(self) -> Glimpse {
        self.0.doing.glimpse()
    }

    /// `None` if the record is not in use.
    pub fn thread(self) -> Option<OsThread> {
        self.0.thread()
    }

    pub fn is_guest(self) -> bool {
        self.0.tenure.observe().is_guest()
    }

    /// A thread that has a G is there while it waits for a P.
    pub fn in_scheduler(self) -> bool {
        self.0.tenure.observe().in_scheduler()
    }

    /// Its sleep, if it is parked with nothing to do.
    pub fn idle_nap(self) -> Option<Nap> {
        self.0.parker.nap().filter(|_| self.glimpse().g.is_none())
    }
}

/// A thread that watches a runtime until that shuts down, which does not wait for it.
pub(crate) struct Onlooker {
    pub runtime: Handle,
    parker: Arc<Parker>,
}

impl Onlooker {
    /// Returns false, and early, once shutdown has begun.
    pub fn sleep_until(&self, deadline: Nanos) -> bool {
        let shared = self.runtime.engine().shared();
        while !shared.is_closing() && sys::now() < deadline {
            self.parker.park(deadline);
        }
        !shared.is_closing()
    }
}

impl Handle {
    pub(crate) fn machines(&self) -> impl Iterator<Item = MachineView<'_>> {
        self.engine().shared().machines.iter().map(MachineView)
    }

    pub(crate) fn start_onlooker(
        &self,
        name: &str,
        body: impl FnOnce(&Onlooker) + Send + 'static,
    ) -> io::Result<()> {
        let onlooker = Onlooker { runtime: self.clone(), parker: Arc::default() };
        self.engine().shared().threads.onlookers.lock().push(Arc::clone(&onlooker.parker));
        let watch = move || {
            body(&onlooker);
            drop(onlooker);
            super::outlive_children(|| {});
        };
        thread::Builder::new().name(name.to_owned()).spawn(watch).map(drop)
    }
}

impl Threads {
    /// Promises that the calling thread wakes no G until the result is dropped, so that it does not
    /// hold off a deadlock report.
    pub fn declare_harmless(&self) -> impl Drop + use<'_> {
        struct Promise<'a>(&'a Threads, OsThread);
        impl Drop for Promise<'_> {
            fn drop(&mut self) {
                self.0.harmless.lock().retain(|&thread| thread != self.1);
            }
        }
        let thread = OsThread::current();
        self.harmless.lock().push(thread);
        Promise(self, thread)
    }

    pub fn harmless(&self) -> Vec<OsThread> {
        self.harmless.lock().clone()
    }

    pub(super) fn dismiss_onlookers(&self) {
        self.onlookers.lock().iter().for_each(|parker| parker.unpark());
    }
}

//! The threads from which the diagnostics watch a runtime.

use crate::sched::Shared;
use crate::sys;
use crate::util::Parker;
use gmp_core::Nanos;
use std::sync::Arc;
use std::{io, thread};

/// A thread that watches a runtime until that shuts down, which does not wait for it.
pub(crate) struct MonitorThread {
    pub runtime: Arc<Shared>,
    parker: Arc<Parker>,
}

impl MonitorThread {
    pub fn start(
        runtime: &Arc<Shared>,
        name: &str,
        body: impl FnOnce(&Self) + Send + 'static,
    ) -> io::Result<()> {
        let this = Self { runtime: Arc::clone(runtime), parker: Arc::default() };
        runtime.threads.monitors.lock().push(Arc::clone(&this.parker));
        let watch = move || {
            body(&this);
            drop(this);
            super::outlive_children(|| {});
        };
        thread::Builder::new().name(name.to_owned()).spawn(watch).map(drop)
    }

    /// Returns false, and early, once shutdown has begun.
    pub fn sleep_until(&self, deadline: Nanos) -> bool {
        while !self.runtime.flags.is_closing() && sys::now() < deadline {
            self.parker.park_until(deadline);
        }
        !self.runtime.flags.is_closing()
    }
}

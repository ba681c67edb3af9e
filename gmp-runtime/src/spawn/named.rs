//! Starting a G that has a name.

use super::{Start, boxed_if_large, start_closure, start_stackful};
use crate::current;
use crate::g::{self, JoinHandle, Kind, Plain, Site};
use crate::sched::{Shared, Worker};
use std::panic::Location;
use std::sync::Arc;

/// Begins a G that dumps, stall reports and traces show under `name`, which may be any text.
///
/// ```
/// use gmp_runtime::{named, prelude::*};
///
/// assert_eq!(named("answer").spawn(async { 6 * 7 }).wait().unwrap(), 42);
/// ```
pub fn named(name: impl Into<Arc<str>>) -> Named {
    Named::new(name.into(), None)
}

/// A name for a G that is about to start. See [`named`].
#[derive(Clone, Debug)]
#[must_use = "this starts nothing until `spawn` or `go` is called"]
pub struct Named {
    name: Arc<str>,
    /// `None` for the current or default runtime.
    runtime: Option<Arc<Shared>>,
}

impl Named {
    pub(crate) fn new(name: Arc<str>, runtime: Option<Arc<Shared>>) -> Self {
        Self { name, runtime }
    }

    /// As [`spawn`](crate::spawn()).
    #[track_caller]
    pub fn spawn<F>(self, future: F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        boxed_if_large!(future: F, Box::pin, self.start::<_, Plain>(future, Location::caller()))
    }

    /// As [`go`](crate::go).
    #[track_caller]
    pub fn go<T: Send + 'static>(self, f: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
        start_closure(self, f, Location::caller())
    }

    /// As [`go_stackful`](crate::go_stackful).
    ///
    /// # Safety
    /// As for [`go_stackful`](crate::go_stackful).
    #[track_caller]
    pub unsafe fn go_stackful<T: Send + 'static>(
        self,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> JoinHandle<T> {
        start_stackful(self, f, Location::caller())
    }
}

impl Start for Named {
    fn start<F, K: Kind<F>>(self, future: F, site: Site) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let runtime = self.runtime.unwrap_or_else(current::runtime);
        Worker::with_own(&runtime, |worker| {
            let cache = worker.map(|worker| worker.cells());
            let (mut g, handle) = g::create::<F, K>(future, site, &runtime.gs, cache);
            g.set_name(self.name);
            match worker {
                Some(worker) => worker.ready_spawned(g),
                None => runtime.ready_global(g),
            }
            handle
        })
    }
}

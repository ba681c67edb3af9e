//! Starting a G that has a name or a priority.

use super::{Start, boxed_if_large, start_closure, start_stackful};
use crate::current;
use crate::g::{self, JoinHandle, Kind, Plain, Site};
use crate::sched::{Shared, Worker};
use gmp_core::Priority;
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
    Named::on(None).named(name)
}

/// Begins a G with that [`Priority`]. The Gs that it spawns inherit it, unless they are given their own.
///
/// A priority decides which ready G runs next. It does not order the waiters of a lock or a channel.
///
/// ```
/// use gmp_runtime::{Priority, named, priority};
///
/// let cleanup = priority(Priority::Low).go(|| 1);
/// let probe = named("probe").priority(Priority::High).spawn(async { 2 });
/// assert_eq!(cleanup.wait().unwrap() + probe.wait().unwrap(), 3);
/// ```
pub fn priority(priority: Priority) -> Named {
    Named::on(None).priority(priority)
}

/// The name and priority of a G that is about to start. See [`named`] and [`priority`].
#[derive(Clone, Debug)]
#[must_use = "this starts nothing until `spawn` or `go` is called"]
pub struct Named {
    name: Option<Arc<str>>,
    priority: Option<Priority>,
    /// `None` for the current or default runtime.
    runtime: Option<Arc<Shared>>,
}

impl Named {
    pub(crate) fn on(runtime: Option<Arc<Shared>>) -> Self {
        Self { name: None, priority: None, runtime }
    }

    /// As [`named`].
    pub fn named(self, name: impl Into<Arc<str>>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// As [`priority`].
    pub fn priority(self, priority: Priority) -> Self {
        Self { priority: Some(priority), ..self }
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
            let lent = worker.is_none().then(|| runtime.outside.begin_spawn(&runtime.gs));
            let cache = worker.map(Worker::cells).or_else(|| lent.as_ref()?.get());
            let (mut g, handle) = g::create::<F, K>(future, site, &runtime.gs, cache);
            drop(lent);
            self.name.into_iter().for_each(|name| g.set_name(name));
            if let Some(priority) = self.priority {
                runtime.flags.begin_priorities();
                g.set_priority(priority);
            }
            match worker {
                Some(worker) => worker.ready_spawned(g),
                None => runtime.ready_global(g),
            }
            handle
        })
    }
}

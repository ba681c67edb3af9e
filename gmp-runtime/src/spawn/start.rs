//! Where a new G goes: to the current runtime, or to a given one.

use crate::current;
use crate::g::{self, JoinHandle, Kind, Site};
use crate::sched::{Shared, Worker};

pub(crate) trait Start {
    fn start<F, K: Kind<F>>(self, future: F, site: Site) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static;
}

/// The runtime of [`current::runtime`].
pub(super) struct Current;

impl Start for Current {
    #[inline]
    fn start<F, K: Kind<F>>(self, future: F, site: Site) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        Worker::with_current(|worker| match worker {
            Some(worker) => start_on_worker::<F, K>(worker, future, site),
            None => start_from_outside::<F, K>(None, future, site),
        })
    }
}

impl Start for &Shared {
    #[inline]
    fn start<F, K: Kind<F>>(self, future: F, site: Site) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        Worker::with_own(self, |worker| match worker {
            Some(worker) => start_on_worker::<F, K>(worker, future, site),
            None => start_from_outside::<F, K>(Some(self), future, site),
        })
    }
}

#[inline]
fn start_on_worker<F, K: Kind<F>>(
    worker: &Worker<'_>,
    future: F,
    site: Site,
) -> JoinHandle<F::Output>
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    let (g, handle) = g::create::<F, K>(future, site, &worker.shared().gs, Some(worker.cells()));
    worker.ready_spawned(g);
    handle
}

/// A function of its own, so that the usual spawn is small enough to be inlined.
#[inline(never)]
fn start_from_outside<F, K: Kind<F>>(
    runtime: Option<&Shared>,
    future: F,
    site: Site,
) -> JoinHandle<F::Output>
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    let current;
    let runtime = match runtime {
        Some(runtime) => runtime,
        None => {
            current = current::without_worker();
            &current
        }
    };
    let cache = runtime.outside.begin_spawn(&runtime.gs);
    let (g, handle) = g::create::<F, K>(future, site, &runtime.gs, cache.get());
    drop(cache);
    runtime.ready_global(g);
    handle
}

//! Where a new G goes: to the current runtime, to a handle's, or under a name.

use super::{Handle, Worker, blocking};
use crate::g::{self, BlockingJob, JoinHandle, Kind, Site, boxed_if_large};

pub(crate) trait Start {
    fn start<F, K: Kind<F>>(self, future: F, site: Site) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static;
}

/// The runtime of [`Handle::current`].
pub(crate) struct Current;

impl Start for Current {
    #[inline]
    fn start<F, K: Kind<F>>(self, future: F, site: Site) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        Worker::with_current(|worker| match worker {
            Some(worker) => worker.spawn::<F, K>(future, site),
            None => start_without_worker::<F, K>(future, site),
        })
    }
}

impl Start for &Handle {
    #[inline]
    fn start<F, K: Kind<F>>(self, future: F, site: Site) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        self.with_own_worker(|worker| match worker {
            Some(worker) => worker.spawn::<F, K>(future, site),
            None => start_from_outside::<F, K>(self, future, site),
        })
    }
}

/// A function of its own, so that the usual spawn is small enough to be inlined.
#[inline(never)]
fn start_without_worker<F, K: Kind<F>>(future: F, site: Site) -> JoinHandle<F::Output>
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    start_from_outside::<F, K>(&Handle::without_worker(), future, site)
}

fn start_from_outside<F, K: Kind<F>>(
    runtime: &Handle,
    future: F,
    site: Site,
) -> JoinHandle<F::Output>
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    let (g, handle) = g::create::<F, K>(future, site, runtime.engine().home(), None);
    runtime.engine().enqueue_from_outside(g);
    handle
}

pub(crate) fn start_blocking_job<F, T>(on: impl Start, f: F, site: Site) -> JoinHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    boxed_if_large!(f: F, Box::new, on.start::<_, BlockingJob>(async move { blocking(f) }, site))
}

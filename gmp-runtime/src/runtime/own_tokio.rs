//! The tokio runtime that `enable_tokio` starts, and how it is stopped.
//!
//! tokio's own drop would wait for a task that never yields, and panics inside another runtime. So this
//! stops it without waiting, and then watches its threads to see when the blocking jobs have ended.

use crate::sched::{Jobs, Worker, blocking, outlive_children};
use crate::sys;
use gmp_core::tuning::{TOKIO_LOOK_INTERVAL, TOKIO_START_LIMIT, TOKIO_STOP_LIMIT};
use gmp_core::{NEVER, Nanos};
use std::collections::HashMap;
use std::io;
use std::panic::AssertUnwindSafe;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::task::{Context, Wake, Waker};
use std::thread::{self, ThreadId};
use std::time::Duration;
use tokio::task::unconstrained;
use tokio::{runtime, time};

#[derive(Debug)]
pub(super) struct OwnTokio {
    runtime: Option<runtime::Runtime>,
    watch: Arc<ThreadWatch>,
    /// tokio wakes its timers when the last worker has stopped, and says so in no other way.
    _last_timer: AssertUnwindSafe<Pin<Box<time::Sleep>>>,
}

#[derive(Debug, Default)]
struct ThreadWatch(Mutex<TokioThreads>);

#[derive(Debug, Default)]
struct TokioThreads {
    /// Whether each began as a worker. `block_in_place` makes threads trade their parts.
    alive: HashMap<ThreadId, bool>,
    workers_have_stopped: bool,
}

impl ThreadWatch {
    fn threads(&self) -> MutexGuard<'_, TokioThreads> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How many other threads run blocking jobs, or `may_be_workers`.
    fn busy_threads(&self, may_be_workers: bool) -> usize {
        let (threads, own) = (self.threads(), thread::current().id());
        let counts_all = may_be_workers || threads.workers_have_stopped;
        threads
            .alive
            .iter()
            .filter(|&(&id, &was_worker)| id != own && (counts_all || !was_worker))
            .count()
    }
}

impl Wake for ThreadWatch {
    fn wake(self: Arc<Self>) {
        self.threads().workers_have_stopped = true;
    }
}

impl OwnTokio {
    pub fn start(workers: usize) -> io::Result<(runtime::Handle, Self)> {
        let (watch, (started, starts)) = (Arc::<ThreadWatch>::default(), mpsc::channel());
        let (arriving, leaving) = (Arc::clone(&watch), Arc::clone(&watch));
        let runtime = runtime::Builder::new_multi_thread()
            .worker_threads(workers)
            .thread_name("gmp-tokio")
            .on_thread_start(move || {
                arriving.threads().alive.insert(thread::current().id(), false);
                let _ = started.send(());
            })
            .on_thread_stop(move || {
                leaving.threads().alive.remove(&thread::current().id());
                outlive_children(|| {});
            })
            .enable_all()
            .build()?;
        // Nothing has been spawned yet, so the first threads are the workers.
        (0..workers).try_for_each(|_| starts.recv_timeout(TOKIO_START_LIMIT)).ok();
        watch.threads().alive.values_mut().for_each(|was_worker| *was_worker = true);

        let (handle, waker) = (runtime.handle().clone(), Waker::from(Arc::clone(&watch)));
        let entered = handle.enter();
        let mut timer = Box::pin(time::sleep(Duration::MAX));
        drop(entered);
        let _pending = pin!(unconstrained(&mut timer)).poll(&mut Context::from_waker(&waker));
        Ok((handle, Self { runtime: Some(runtime), watch, _last_timer: AssertUnwindSafe(timer) }))
    }

    pub fn stop_tasks(&mut self) {
        self.runtime.take().into_iter().for_each(runtime::Runtime::shutdown_background);
    }

    pub fn await_jobs(&self, deadline: Nanos, jobs: Jobs) {
        let may_block = Worker::with_current(|worker| worker.is_some())
            || runtime::Handle::try_current().is_err();
        let deadline = if jobs == Jobs::Await && may_block { NEVER } else { deadline };
        let workers_until = sys::now() + TOKIO_STOP_LIMIT;
        blocking(|| {
            while sys::now() < deadline && self.watch.busy_threads(sys::now() < workers_until) > 0 {
                thread::sleep(TOKIO_LOOK_INTERVAL);
            }
        });
        if let (Jobs::Await, count @ 1..) = (jobs, self.watch.busy_threads(false)) {
            sys::warn(format_args!(
                "a runtime was dropped while {count} of tokio's blocking jobs still ran"
            ));
        }
    }
}

impl Drop for OwnTokio {
    fn drop(&mut self) {
        self.stop_tasks();
    }
}

//! A tokio context on every thread that runs Gs.

use crate::sched::{Jobs, Ownership, Settings, Worker, outlive_children};
use crate::{Builder, Handle, blocking, sys};
use gmp_core::{NEVER, Nanos};
use std::collections::HashSet;
use std::io;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread::{self, ThreadId};
use std::time::Duration;
use tokio::runtime;

impl Builder {
    /// Starts a tokio runtime beside this one and gives every G its context, so that crates which
    /// need tokio's reactor, timers or blocking pool work. So does the future of
    /// [`block_on`](crate::Handle::block_on). It needs the `tokio` feature.
    ///
    /// **What such crates spawn runs on tokio**, on as many threads as there are
    /// [`procs`](Self::procs), named `gmp-tokio`. Nothing there is preempted. In those tasks,
    /// [`spawn`](crate::spawn), timers and sockets use this runtime.
    ///
    /// The tokio runtime stops after the Gs have been dropped. Its blocking jobs, such as the writes
    /// of `tokio::fs`, are waited for as those of [`spawn_blocking`](crate::spawn_blocking) are. Inside
    /// another tokio runtime, which must not be blocked, a drop gives them half a second.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let rt = gmp_runtime::Runtime::builder().enable_tokio().build()?;
    /// let nap = rt.spawn(async { tokio::time::sleep(Duration::from_millis(1)).await });
    /// rt.block_on(nap).unwrap();
    /// # std::io::Result::Ok(())
    /// ```
    pub fn enable_tokio(mut self) -> Self {
        self.tokio = Some(TokioChoice::Own);
        self
    }

    /// [`enable_tokio`](Self::enable_tokio), with a tokio runtime of yours. Keep that running for
    /// longer than this one. If it is single-threaded, some thread must be in its `block_on`, or
    /// its sockets and timers stand still.
    ///
    /// ```
    /// let tokio = tokio::runtime::Runtime::new()?;
    /// let rt = gmp_runtime::Runtime::builder().tokio_handle(tokio.handle().clone()).build()?;
    /// assert_eq!(rt.block_on(async { tokio::spawn(async { 7 }).await })?, 7);
    /// # std::io::Result::Ok(())
    /// ```
    pub fn tokio_handle(mut self, handle: runtime::Handle) -> Self {
        self.tokio = Some(TokioChoice::Given(handle));
        self
    }
}

#[derive(Clone)]
pub(crate) enum TokioChoice {
    Own,
    Given(runtime::Handle),
}

impl TokioChoice {
    pub fn start(self, procs: usize) -> io::Result<Tokio> {
        let (handle, own) = match self {
            Self::Given(handle) => (handle, None),
            Self::Own => {
                let own = Own::start(procs)?;
                (own.runtime.as_ref().expect("it has just started").handle().clone(), Some(own))
            }
        };
        Ok(Tokio { handle, own, ownership: None })
    }
}

#[derive(Debug)]
pub(crate) struct Tokio {
    handle: runtime::Handle,
    own: Option<Own>,
    ownership: Option<Ownership>,
}

/// A tokio runtime that we have started.
#[derive(Debug)]
struct Own {
    runtime: Option<runtime::Runtime>,
    /// Those of its threads that are not workers, and so run blocking jobs.
    job_threads: Arc<Mutex<HashSet<ThreadId>>>,
}

impl Own {
    fn start(workers: usize) -> io::Result<Self> {
        let (job_threads, (started, starts)) =
            (Arc::<Mutex<HashSet<_>>>::default(), mpsc::channel());
        let (arriving, leaving) = (Arc::clone(&job_threads), Arc::clone(&job_threads));
        let runtime = runtime::Builder::new_multi_thread()
            .worker_threads(workers)
            .thread_name("gmp-tokio")
            .on_thread_start(move || {
                arriving
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .insert(thread::current().id());
                let _ = started.send(());
            })
            .on_thread_stop(move || {
                leaving
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .remove(&thread::current().id());
                outlive_children(|| {});
            })
            .enable_all()
            .build()?;
        // Nothing has been spawned yet, so the first threads are the workers.
        (0..workers).try_for_each(|_| starts.recv_timeout(Duration::from_secs(10))).ok();
        job_threads.lock().unwrap_or_else(PoisonError::into_inner).clear();
        Ok(Self { runtime: Some(runtime), job_threads })
    }
}

impl Drop for Own {
    /// tokio's own drop would wait for a task that never yields, and panics inside another runtime.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl Tokio {
    /// Makes every thread that works for a runtime with these settings enter the context.
    pub fn on_every_thread(&self, settings: Settings) -> Settings {
        let handle = self.handle.clone();
        let enter = move |work: &mut dyn FnMut()| {
            let _entered = handle.enter();
            work();
        };
        Settings { around_work: Some(Arc::new(enter)), ..settings }
    }

    pub fn belong_to(&mut self, runtime: &Handle) {
        self.ownership = Some(Ownership::new(&self.handle, runtime));
    }

    /// Stops a tokio runtime that we have started, and waits for its blocking jobs.
    pub fn shut_down(mut self, deadline: Nanos, jobs: Jobs) {
        let Some(own) = self.own.take() else { return };
        let threads = Arc::clone(&own.job_threads);
        drop(own);
        let may_block = Worker::with_current(|worker| worker.is_some())
            || runtime::Handle::try_current().is_err();
        let deadline = if jobs == Jobs::Await && may_block { NEVER } else { deadline };
        let running = || {
            let threads = threads.lock().unwrap_or_else(PoisonError::into_inner);
            threads.iter().filter(|&&thread| thread != thread::current().id()).count()
        };
        blocking(|| {
            while running() > 0 && sys::now() < deadline {
                thread::sleep(Duration::from_millis(1));
            }
        });
        if let (Jobs::Await, count @ 1..) = (jobs, running()) {
            sys::warn(format_args!(
                "a runtime was dropped while {count} of tokio's blocking jobs still ran"
            ));
        }
    }
}

//! A tokio context on every thread that runs Gs.

use crate::sched::Settings;
use crate::{Builder, Handle};
use std::cell::Cell;
use std::io;
use std::sync::Arc;
use tokio::runtime::{self, EnterGuard};

impl Builder {
    /// Starts a tokio runtime beside this one and gives every G its context, so that crates which
    /// need tokio's reactor, timers or blocking pool work. So does the future of
    /// [`Runtime::block_on`](crate::Runtime::block_on). It needs the `tokio` feature.
    /// [`Handle::block_on`] does not give the context to a thread outside the runtime.
    ///
    /// **What such crates spawn runs on tokio**, on one thread named `gmp-tokio`. Nothing there is
    /// preempted, so a task that blocks holds up all of tokio's sockets and timers. For more
    /// threads, use [`tokio_handle`](Self::tokio_handle).
    ///
    /// The tokio runtime stops after the Gs have been dropped, and its tasks are not waited for.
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
    pub fn start(self) -> io::Result<Tokio> {
        let (handle, own) = match self {
            Self::Given(handle) => (handle, None),
            Self::Own => {
                let mut builder = runtime::Builder::new_multi_thread();
                let own =
                    builder.worker_threads(1).thread_name("gmp-tokio").enable_all().build()?;
                (own.handle().clone(), Some(own))
            }
        };
        Ok(Tokio { handle: Arc::new(handle), own })
    }
}

#[derive(Debug)]
pub(crate) struct Tokio {
    handle: Arc<runtime::Handle>,
    own: Option<runtime::Runtime>,
}

impl Tokio {
    /// Wraps the thread hooks, so that the user's own run inside the context too.
    pub fn on_every_thread(&self, mut settings: Settings) -> Settings {
        thread_local! {
            static ENTERED: Cell<Option<Entered>> = const { Cell::new(None) };
        }
        let (start, stop) = (settings.on_thread_start.take(), settings.on_thread_stop.take());
        let handle = Arc::clone(&self.handle);
        settings.on_thread_start = Some(Arc::new(move || {
            ENTERED.set(Some(Entered::new(Arc::clone(&handle))));
            start.iter().for_each(|hook| hook());
        }));
        settings.on_thread_stop = Some(Arc::new(move || {
            // Left here, since tokio's own thread-local may be destroyed before ours.
            let _entered = ENTERED.take();
            stop.iter().for_each(|hook| hook());
        }));
        settings
    }

    pub fn block_on<F: IntoFuture>(&self, gmp: &Handle, future: F) -> F::Output {
        // A G has the context already, and a stackful one must not carry a guard to another thread.
        if gmp.with_own_worker(|worker| worker.is_some()) {
            return gmp.block_on(future);
        }
        gmp.block_on(async {
            let _entered = self.handle.enter();
            future.await
        })
    }
}

impl Drop for Tokio {
    /// tokio's own drop waits for every blocking task, and panics inside another tokio runtime.
    fn drop(&mut self) {
        if let Some(own) = self.own.take() {
            own.shutdown_background();
        }
    }
}

/// A guard together with the handle that it borrows, which is dropped second.
struct Entered {
    _guard: EnterGuard<'static>,
    _handle: Arc<runtime::Handle>,
}

impl Entered {
    fn new(handle: Arc<runtime::Handle>) -> Self {
        // SAFETY: the `Arc` keeps the handle alive and in place until after the guard is dropped,
        // and the guard never leaves this struct.
        let borrowed: &'static runtime::Handle = unsafe { &*Arc::as_ptr(&handle) };
        Self { _guard: borrowed.enter(), _handle: handle }
    }
}

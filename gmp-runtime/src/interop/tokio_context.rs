//! A tokio context on every thread that runs Gs.

use crate::Builder;
use crate::sched::Settings;
use std::io;
use std::sync::Arc;
use tokio::runtime;

impl Builder {
    /// Starts a tokio runtime beside this one and gives every G its context, so that crates which
    /// need tokio's reactor, timers or blocking pool work. So does the future of
    /// [`block_on`](crate::Handle::block_on). It needs the `tokio` feature.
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
        Ok(Tokio { handle, own })
    }
}

#[derive(Debug)]
pub(crate) struct Tokio {
    handle: runtime::Handle,
    own: Option<runtime::Runtime>,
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
}

impl Drop for Tokio {
    /// tokio's own drop waits for every blocking task, and panics inside another tokio runtime.
    fn drop(&mut self) {
        if let Some(own) = self.own.take() {
            own.shutdown_background();
        }
    }
}

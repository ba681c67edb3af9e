//! A tokio context on every thread that runs Gs.

use super::Builder;
use super::own_tokio::OwnTokio;
use crate::current::Ownership;
use crate::sched::{Jobs, Settings, Shared};
use gmp_core::Nanos;
use std::io;
use std::sync::Arc;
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
    /// let sleep = rt.spawn(async { tokio::time::sleep(Duration::from_millis(1)).await });
    /// rt.block_on(sleep).unwrap();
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
pub(super) enum TokioChoice {
    Own,
    Given(runtime::Handle),
}

impl TokioChoice {
    pub fn start(self, procs: usize) -> io::Result<Tokio> {
        let (handle, own) = match self {
            Self::Given(handle) => (handle, None),
            Self::Own => OwnTokio::start(procs).map(|(handle, own)| (handle, Some(own)))?,
        };
        Ok(Tokio { handle, own, ownership: None })
    }
}

#[derive(Debug)]
pub(super) struct Tokio {
    handle: runtime::Handle,
    own: Option<OwnTokio>,
    ownership: Option<Ownership>,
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

    pub fn belong_to(&mut self, runtime: &Arc<Shared>) {
        self.ownership = Some(Ownership::new(&self.handle, runtime));
    }

    /// A given tokio runtime is left alone, here and in `await_jobs`.
    pub fn stop_tasks(&mut self) {
        self.own.iter_mut().for_each(OwnTokio::stop_tasks);
    }

    pub fn await_jobs(self, deadline: Nanos, jobs: Jobs) {
        self.own.iter().for_each(|own| own.await_jobs(deadline, jobs));
    }
}

//! The owner of a running scheduler.

use crate::diagnostics::trace::finish_trace_of;
use crate::{Builder, Handle, ShutdownReport};
use std::io;
use std::ops::Deref;
use std::time::Duration;

/// How long a drop waits for Gs that are stuck.
const DROP_TIMEOUT: Duration = Duration::from_millis(500);

/// A scheduler and its threads. Several can live in one process.
///
/// It has all the methods of its [`Handle`], such as [`spawn`](Handle::spawn) and
/// [`dump`](Handle::dump). Dropping it is [`shutdown`](Self::shutdown) with half a second.
///
/// ```
/// let rt = gmp_runtime::Runtime::new()?;
/// let answer = rt.spawn(async { 6 * 7 });
/// assert_eq!(rt.block_on(answer).unwrap(), 42);
/// # std::io::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct Runtime {
    handle: Handle,
    drop_timeout: Option<Duration>,
    /// A field, so it is dropped after `drop` has ended the Gs that may use it.
    #[cfg(feature = "tokio")]
    pub(crate) tokio: Option<crate::interop::Tokio>,
}

impl Runtime {
    /// Starts a runtime with the default settings.
    ///
    /// # Errors
    /// As for [`Builder::build`].
    pub fn new() -> io::Result<Self> {
        Self::builder().build()
    }

    /// Begins a runtime with other settings.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(crate) fn own(handle: Handle) -> Self {
        Self {
            handle,
            drop_timeout: Some(DROP_TIMEOUT),
            #[cfg(feature = "tokio")]
            tokio: None,
        }
    }

    /// The handle, which can be cloned and sent to other threads.
    ///
    /// ```
    /// let rt = gmp_runtime::Runtime::new()?;
    /// let handle = rt.handle().clone();
    /// let g = std::thread::spawn(move || handle.spawn(async { 7 })).join().unwrap();
    /// assert_eq!(rt.block_on(g).unwrap(), 7);
    /// # std::io::Result::Ok(())
    /// ```
    #[must_use]
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// Cancels every unfinished G, ends the threads, and says what it had to leave behind.
    ///
    /// A G is dropped when it next waits, exactly once and on the runtime's threads, so one
    /// destructor that panics or blocks does not hold up the others. A G that does not come to a
    /// wait is left to run, and is dropped if it ever does.
    ///
    /// `timeout` bounds the wait for those. Past it, this goes on only for as long as Gs keep
    /// ending, at least one in every 100 ms, so a zero timeout still drops all that can be dropped.
    ///
    /// ```
    /// let rt = gmp_runtime::Runtime::new()?;
    /// rt.spawn(std::future::pending::<()>());
    /// assert!(rt.shutdown(std::time::Duration::from_secs(10)).is_clean());
    /// # std::io::Result::Ok(())
    /// ```
    pub fn shutdown(mut self, timeout: Duration) -> ShutdownReport {
        self.drop_timeout = None;
        self.handle.shut_down(timeout)
    }
}

impl Deref for Runtime {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.handle
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        if let Some(timeout) = self.drop_timeout {
            self.handle.shut_down(timeout);
        }
        finish_trace_of(&self.handle);
    }
}

//! A way to cancel a G, apart from the handle that receives its output.

use super::Id;
use super::cell::RawG;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};

/// Cancels a G without joining it. Dropping it does nothing to the G.
///
/// ```
/// let g = gmp_runtime::spawn(std::future::pending::<()>());
/// let abort = g.abort_handle();
/// abort.abort();
/// assert!(g.wait().unwrap_err().is_cancelled() && abort.is_finished());
/// ```
// It holds the cell as a waker does.
pub struct AbortHandle(RawG);

// SAFETY: it touches only the state word, and frees the cell only as a waker would.
unsafe impl Send for AbortHandle {}
// SAFETY: as above.
unsafe impl Sync for AbortHandle {}
impl UnwindSafe for AbortHandle {}
impl RefUnwindSafe for AbortHandle {}

impl AbortHandle {
    /// # Safety
    /// The caller has a hold on `g`.
    pub(super) unsafe fn new(g: RawG) -> Self {
        // SAFETY: as the caller promises.
        unsafe { g.state() }.add_waker();
        Self(g)
    }

    /// As [`JoinHandle::abort`](crate::JoinHandle::abort).
    pub fn abort(&self) {
        // SAFETY: this holds the cell, which keeps its scheduler allocated.
        unsafe { self.0.follow(self.0.state().abort()) }
    }

    /// Whether the G has ended.
    pub fn is_finished(&self) -> bool {
        // SAFETY: this holds the cell.
        unsafe { self.0.state() }.run_state().is_none()
    }

    /// The G's id.
    pub fn id(&self) -> Id {
        // SAFETY: this holds the cell.
        unsafe { self.0.header() }.prefix.id()
    }
}

impl Clone for AbortHandle {
    fn clone(&self) -> Self {
        // SAFETY: this holds the cell.
        unsafe { Self::new(self.0) }
    }
}

impl Drop for AbortHandle {
    fn drop(&mut self) {
        // SAFETY: this gives up its own hold.
        unsafe { self.0.follow(self.0.state().release_waker()) }
    }
}

impl fmt::Debug for AbortHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AbortHandle")
            .field("id", &self.id())
            .field("finished", &self.is_finished())
            .finish()
    }
}

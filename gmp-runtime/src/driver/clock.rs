//! A runtime's clock.
//!
//! The scheduler and every deadline that a program can set go by it. What concerns the process, such
//! as shutdown's timeout, stall reports and traces, goes by `sys::now`.

use crate::sys;
use gmp_core::{NEVER, Nanos};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// Clones share one time. The default is the system's clock.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clock {
    /// How far it has been moved ahead of the system's, if it can be.
    skipped: Option<Arc<AtomicU64>>,
}

impl Clock {
    #[inline]
    pub fn system() -> &'static Self {
        const { &Self { skipped: None } }
    }

    /// The time, on the same scale as `sys::now`.
    #[inline]
    pub fn now(&self) -> Nanos {
        sys::now() + self.skipped.as_ref().map_or(0, |skipped| skipped.load(Relaxed))
    }

    /// The time, as a program sees it.
    #[inline]
    pub fn instant(&self) -> Instant {
        let ahead = |by: &Arc<AtomicU64>| Instant::now() + Duration::from_nanos(by.load(Relaxed));
        self.skipped.as_ref().map_or_else(Instant::now, ahead)
    }

    /// How long to sleep for `deadline`, or `None` for [`NEVER`].
    pub fn time_until(&self, deadline: Nanos) -> Option<Duration> {
        (deadline != NEVER).then(|| Duration::from_nanos(deadline.saturating_sub(self.now())))
    }
}

#[cfg(test)]
impl Clock {
    pub fn skippable() -> Self {
        Self { skipped: Some(Arc::default()) }
    }

    /// The caller must then alert the poller, whose sleep was worked out from the earlier time.
    pub fn skip(&self, time: Duration) {
        self.skipped.as_ref().expect("it is skippable").fetch_add(sys::to_nanos(time), Relaxed);
    }
}

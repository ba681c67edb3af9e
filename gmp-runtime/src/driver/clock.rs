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
    /// The time of a virtual clock.
    stands_at: Option<Arc<AtomicU64>>,
}

impl Clock {
    #[inline]
    pub fn system() -> &'static Self {
        const { &Self { stands_at: None } }
    }

    /// A clock that starts at the system's time, and moves only when it is advanced.
    pub fn new_virtual() -> Self {
        Self { stands_at: Some(Arc::new(AtomicU64::new(sys::now()))) }
    }

    #[inline]
    pub fn is_virtual(&self) -> bool {
        self.stands_at.is_some()
    }

    /// Moves a virtual clock on to `time`, unless it is past that.
    pub fn advance_to(&self, time: Nanos) {
        self.stands_at.as_ref().expect("the clock is virtual").fetch_max(time, Relaxed);
    }

    /// The time, on the same scale as `sys::now`.
    #[inline]
    pub fn now(&self) -> Nanos {
        self.stands_at.as_ref().map_or_else(sys::now, |time| time.load(Relaxed))
    }

    /// The time, as a program sees it.
    #[inline]
    pub fn instant(&self) -> Instant {
        self.stands_at.as_ref().map_or_else(Instant::now, |it| sys::to_instant(it.load(Relaxed)))
    }

    /// How long to sleep for `deadline`, or `None` for [`NEVER`].
    pub fn time_until(&self, deadline: Nanos) -> Option<Duration> {
        (deadline != NEVER).then(|| Duration::from_nanos(deadline.saturating_sub(self.now())))
    }
}

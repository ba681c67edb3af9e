//! The monotonic clock, as one number.

use gmp_core::{NEVER, Nanos};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// A reading of the cheapest clock that all cores agree on. Its unit is unknown.
pub(crate) type Ticks = u64;

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// The time since the process first asked.
#[inline]
pub(crate) fn now() -> Nanos {
    to_nanos(EPOCH.elapsed())
}

/// A duration too long to count becomes [`NEVER`].
#[inline]
pub(crate) fn to_nanos(duration: Duration) -> Nanos {
    Nanos::try_from(duration.as_nanos()).unwrap_or(NEVER)
}

/// How long it is until `deadline`, or `None` for [`NEVER`].
pub(crate) fn time_until(deadline: Nanos) -> Option<Duration> {
    (deadline != NEVER).then(|| Duration::from_nanos(deadline.saturating_sub(now())))
}

/// An instant before the process first asked becomes zero, and one too far off [`NEVER`].
#[inline]
pub(crate) fn from_instant(instant: Instant) -> Nanos {
    to_nanos(instant.saturating_duration_since(*EPOCH))
}

/// The reverse of [`from_instant`].
#[inline]
pub(crate) fn to_instant(time: Nanos) -> Instant {
    *EPOCH + Duration::from_nanos(time)
}

/// `duration` after `instant`, or else an instant that never comes.
#[inline]
pub(crate) fn saturating_add(instant: Instant, duration: Duration) -> Instant {
    instant + duration.min(Duration::from_nanos(NEVER))
}

//! Why a context ended.

use std::error::Error;
use std::{fmt, io};

/// What ended a [`Ctx`](crate::Ctx). Only the first cause counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CancelCause {
    /// [`cancel`](crate::Ctx::cancel) was called on it or on an ancestor.
    Cancel,
    /// Its deadline passed.
    Deadline,
    /// The process received SIGINT or SIGTERM.
    ShutdownSignal,
}

/// The error of work that stopped because its [`Ctx`](crate::Ctx) ended.
///
/// As an [`io::Error`] its kind is `TimedOut` after a deadline, and otherwise `Other`. It is never
/// `Interrupted`, which `std`'s loops would retry.
///
/// ```
/// use std::{io, time::Duration};
///
/// let ctx = gmp_runtime::Ctx::root().with_timeout(Duration::ZERO);
/// assert_eq!(io::Error::from(ctx.check().unwrap_err()).kind(), io::ErrorKind::TimedOut);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cancelled(pub(super) CancelCause);

impl Cancelled {
    /// What ended the context.
    pub fn cause(&self) -> CancelCause {
        self.0
    }
}

impl fmt::Display for Cancelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            CancelCause::Cancel => "the context was cancelled",
            CancelCause::Deadline => "the context's deadline passed",
            CancelCause::ShutdownSignal => "the context was cancelled by a shutdown signal",
        })
    }
}

impl Error for Cancelled {}

impl From<Cancelled> for io::Error {
    fn from(cancelled: Cancelled) -> Self {
        match cancelled.0 {
            CancelCause::Deadline => Self::new(io::ErrorKind::TimedOut, cancelled),
            CancelCause::Cancel | CancelCause::ShutdownSignal => Self::other(cancelled),
        }
    }
}

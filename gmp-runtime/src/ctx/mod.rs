//! Cancellation trees with deadlines, and the futures that wait on them.

mod error;
mod futures;
mod signal;
mod tree;

pub use error::{CancelCause, Cancelled};
pub use futures::{Done, Until, WithCtx};

use crate::current;
use crate::driver::Clock;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tree::Node;

/// A request to stop, shared by a tree of work: Go's `context.Context`.
///
/// A context ends when it or an ancestor is cancelled, or when its deadline passes. Clones are the
/// same context. Dropping one cancels nothing, and there is nothing that you must call to free it.
///
/// ```
/// use gmp_runtime::{CancelCause, Ctx, prelude::*};
/// use std::{future, time::Duration};
///
/// let server = Ctx::root();
/// let request = server.with_timeout(Duration::from_secs(3600));
/// let work = gmp_runtime::spawn(future::pending::<()>().until(&request));
/// server.cancel();
/// let stopped = gmp_runtime::run(work).unwrap().unwrap_err();
/// assert_eq!(stopped.cause(), CancelCause::Cancel);
/// ```
#[derive(Clone)]
pub struct Ctx(Arc<Node>);

impl Ctx {
    /// Starts a new tree, with no deadline.
    #[must_use]
    pub fn root() -> Self {
        Self(Node::root())
    }

    /// A context that ends with this one, and can be cancelled alone.
    ///
    /// ```
    /// let parent = gmp_runtime::Ctx::root();
    /// let (first, second) = (parent.child(), parent.child());
    /// first.cancel();
    /// assert!(!parent.is_cancelled() && !second.is_cancelled());
    /// parent.cancel();
    /// assert!(second.is_cancelled());
    /// ```
    #[must_use]
    pub fn child(&self) -> Self {
        Self(self.0.child(None))
    }

    /// A child that also ends `timeout` from now. One too long for the clock sets no deadline.
    ///
    /// ```
    /// use gmp_runtime::{CancelCause, Ctx, prelude::*};
    /// use std::time::Duration;
    ///
    /// let ctx = Ctx::root().with_timeout(Duration::from_millis(1));
    /// ctx.done().wait();
    /// assert_eq!(ctx.cause(), Some(CancelCause::Deadline));
    /// ```
    #[must_use]
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self(self.0.child(current::clock(Clock::instant).checked_add(timeout)))
    }

    /// A child that also ends at `deadline`.
    #[must_use]
    pub fn with_deadline(&self, deadline: Instant) -> Self {
        Self(self.0.child(Some(deadline)))
    }

    /// The earliest deadline of this context and its ancestors.
    pub fn deadline(&self) -> Option<Instant> {
        self.0.deadline
    }

    /// Ends this context and its descendants. They have all ended by the time that it returns.
    pub fn cancel(&self) {
        self.0.cancel(CancelCause::Cancel);
    }

    /// Whether it has ended, for any cause.
    #[inline]
    #[must_use]
    pub fn is_cancelled(&self) -> bool {
        self.cause().is_some()
    }

    /// Why it ended, if it has. The answer never changes afterwards.
    #[inline]
    pub fn cause(&self) -> Option<CancelCause> {
        self.0.cause()
    }

    /// A way out of a long computation: `ctx.check()?`.
    ///
    /// ```
    /// use gmp_runtime::{Cancelled, Ctx, go, prelude::*};
    ///
    /// fn search(ctx: &Ctx) -> Result<(), Cancelled> {
    ///     loop {
    ///         ctx.check()?;
    ///     }
    /// }
    ///
    /// let ctx = Ctx::root();
    /// let child = ctx.child();
    /// let searching = go(move || search(&child));
    /// ctx.cancel();
    /// assert!(searching.wait().unwrap().is_err());
    /// ```
    ///
    /// # Errors
    /// If the context has ended.
    #[inline]
    pub fn check(&self) -> Result<(), Cancelled> {
        self.cause().map_or(Ok(()), |cause| Err(Cancelled(cause)))
    }

    /// Waits for it to end.
    ///
    /// ```
    /// use gmp_runtime::{Ctx, chan, select};
    ///
    /// # gmp_runtime::run(async {
    /// let (ctx, (_tx, jobs)) = (Ctx::root(), chan::bounded::<u8>(0));
    /// ctx.cancel();
    /// let job = select! {
    ///     job = jobs.recv() => job,
    ///     () = ctx.done() => None,
    /// };
    /// assert_eq!(job, None);
    /// # });
    /// ```
    pub fn done(&self) -> Done {
        Done::new(self.clone())
    }
}

impl fmt::Debug for Ctx {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ctx")
            .field("cause", &self.cause())
            .field("deadline", &self.deadline())
            .finish()
    }
}

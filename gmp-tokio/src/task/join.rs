//! The handles of a task, which is a G or one of the real tokio's.

use super::id::Owner;
use super::{Id, JoinError, coop};
use std::fmt;
use std::num::NonZeroU64;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

#[derive(Clone)]
enum Either<Real, G> {
    Real(Real),
    G(G, NonZeroU64),
}

/// Receives a task's output. Dropping it lets the task run on.
pub struct JoinHandle<T>(Either<real::task::JoinHandle<T>, gmp::JoinHandle<T>>);

/// Cancels a task without joining it.
#[derive(Clone)]
pub struct AbortHandle(Either<real::task::AbortHandle, gmp::AbortHandle>);

/// The methods that both handles have.
macro_rules! task_methods {
    () => {
        /// Has the task dropped at its next `.await` that waits.
        pub fn abort(&self) {
            match &self.0 {
                Either::Real(task) => task.abort(),
                Either::G(g, _) => g.abort(),
            }
        }

        /// Whether the task has ended.
        pub fn is_finished(&self) -> bool {
            match &self.0 {
                Either::Real(task) => task.is_finished(),
                Either::G(g, _) => g.is_finished(),
            }
        }

        /// The task's id.
        pub fn id(&self) -> Id {
            Id(match &self.0 {
                Either::Real(task) => Owner::Real(task.id()),
                Either::G(_, number) => Owner::G(*number),
            })
        }
    };
}

impl AbortHandle {
    task_methods!();
}

impl<T> JoinHandle<T> {
    task_methods!();

    pub(crate) fn real(task: real::task::JoinHandle<T>) -> Self {
        Self(Either::Real(task))
    }

    #[inline]
    pub(super) fn g(g: gmp::JoinHandle<T>, number: NonZeroU64) -> Self {
        Self(Either::G(g, number))
    }

    /// A handle that can cancel the task, and can be cloned.
    #[must_use = "it does nothing until `abort` is called"]
    pub fn abort_handle(&self) -> AbortHandle {
        AbortHandle(match &self.0 {
            Either::Real(task) => Either::Real(task.abort_handle()),
            Either::G(g, number) => Either::G(g.abort_handle(), *number),
        })
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let output = match &mut self.0 {
            Either::Real(task) => {
                ready!(Pin::new(task).poll(cx)).map_err(|it| it.try_into_panic().ok())
            }
            Either::G(g, _) => {
                let budget = ready!(coop::poll_proceed(cx));
                let output = ready!(Pin::new(g).poll(cx));
                budget.made_progress();
                output.map_err(|it| it.try_into_panic().ok())
            }
        };
        Poll::Ready(output.map_err(|panic| JoinError::new(self.id(), panic)))
    }
}

impl<T: fmt::Debug> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle").field("id", &self.id()).finish()
    }
}

impl fmt::Debug for AbortHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AbortHandle").field("id", &self.id()).finish()
    }
}

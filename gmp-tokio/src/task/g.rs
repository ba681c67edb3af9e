//! A task as a G.

use super::{Id, JoinHandle};
use crate::runtime::context::{self, InTask};
use pin_project_lite::pin_project;
use scopeguard::ScopeGuard;
use std::future::poll_fn;
use std::num::NonZeroU64;
use std::pin::Pin;
use std::task::{Context, Poll};

pin_project! {
    /// A future that is polled and dropped as tokio would: with its id, and a fresh budget.
    struct Task<F> {
        // It is `None` once it has been dropped.
        #[pin]
        future: Option<F>,
        number: NonZeroU64,
    }

    impl<F> PinnedDrop for Task<F> {
        fn drop(this: Pin<&mut Self>) {
            let _in_task = InTask::new(this.number);
            this.project().future.set(None);
        }
    }
}

impl<F: Future> Future for Task<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let _in_task = InTask::new(self.number);
        // Destructors can tell that a task has panicked, so it is dropped as that unwinds.
        let mut slot = scopeguard::guard(self.project().future, |mut slot| slot.set(None));
        let mut future = slot.as_mut().as_pin_mut().expect("a task is not polled after a panic");
        // Only `block_on` renews tokio's budget. It also makes blocking calls panic, as on a worker.
        let poll_once = poll_fn(|_| Poll::Ready(future.as_mut().poll(cx)));
        let output = context::with_own(|runtime| runtime.real.block_on(poll_once));
        ScopeGuard::into_inner(slot);
        output
    }
}

#[track_caller]
#[inline]
pub(crate) fn spawn_as_g<F>(runtime: &gmp::Handle, future: F) -> JoinHandle<F::Output>
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    let number = Id::next_number();
    JoinHandle::g(runtime.spawn(Task { future: Some(future), number }), number)
}

/// The same, on the runtime of the calling G.
#[track_caller]
#[inline]
pub(super) fn spawn_beside<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    let number = Id::next_number();
    JoinHandle::g(gmp::spawn(Task { future: Some(future), number }), number)
}

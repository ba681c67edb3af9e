//! The panics in a test's Gs that nobody has joined.

use crate::g::{Id, JoinError, Site};
use crate::sys;
use std::collections::BTreeSet;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

#[derive(Default)]
pub(super) struct Unjoined(Mutex<State>);

#[derive(Default)]
struct State {
    first: Option<String>,
    test: TestState,
    /// The Gs that the test left behind. Shutdown closes their sockets and channels, which may make them
    /// panic.
    excused: BTreeSet<Id>,
}

#[derive(Default)]
enum TestState {
    #[default]
    Polled,
    Pending(Waker),
    Ended,
}

impl Unjoined {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn first(&self) -> Option<String> {
        self.lock().first.clone()
    }

    pub fn excuse(&self, gs: BTreeSet<Id>) {
        self.lock().excused = gs;
    }

    pub fn note(&self, error: &JoinError, site: Site) {
        let mut state = self.lock();
        if state.first.is_some() || state.excused.contains(&error.id()) {
            return;
        }
        let message = format!("nobody joined the G spawned at {site}, and {error}");
        match &state.test {
            // A test that is in a `.wait()` cannot be ended. If it hangs, the harness shows nothing.
            TestState::Polled => sys::warn(format_args!("{message}")),
            TestState::Pending(test) => test.wake_by_ref(),
            TestState::Ended => {}
        }
        state.first = Some(message);
    }

    /// Gives up on `future` at the first such panic, since it may be waiting for that G's work.
    pub async fn or<F: Future>(&self, future: F) -> Option<F::Output> {
        let mut future = pin!(future);
        let _ended = scopeguard::guard((), |()| self.lock().test = TestState::Ended);
        poll_fn(|cx| {
            self.lock().test = TestState::Polled;
            if let Poll::Ready(output) = future.as_mut().poll(cx) {
                return Poll::Ready(Some(output));
            }
            let mut state = self.lock();
            state.test = TestState::Pending(cx.waker().clone());
            if state.first.is_some() { Poll::Ready(None) } else { Poll::Pending }
        })
        .await
    }
}

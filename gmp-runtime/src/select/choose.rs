//! Choosing one arm (Go's `selectgo`).
//!
//! A select first tries its arms in random order, and is queued nowhere while it does. If none is
//! ready, it queues on each channel under one [`Claim`]. Unlike Go's, it never holds two locks.

use super::arms::{Arms, Step};
use super::local;
use crate::chan::{Claim, Selector};
use crate::g::{WaitReason, budget, giving_up, noted};
use std::array;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

/// The future of a select over `N` arms. If it is dropped, each arm leaves its own queue.
#[derive(Debug)]
#[must_use]
pub struct Select<A, const N: usize> {
    arms: A,
    has_default: bool,
    has_begun: bool,
    /// Present while the channel operations are queued.
    claim: Option<Arc<Claim>>,
}

impl<A: Arms, const N: usize> Select<A, N> {
    /// Panics if it could never end.
    #[inline]
    #[track_caller]
    pub fn new(arms: A, enabled: [bool; N], has_default: bool) -> Self {
        let can_end = has_default || enabled.contains(&true);
        assert!(can_end, "every arm of this select is disabled, and it has no `default`");
        Self { arms, has_default, has_begun: false, claim: None }
    }

    #[inline(always)]
    fn shuffled(visit: impl FnMut(usize) -> Option<A::Output>) -> Option<A::Output> {
        find_in_random_order(&mut array::from_fn::<_, N, _>(|arm| arm), visit)
    }

    /// Tries each arm without queueing. If none ends, gives the sum of the channels' versions.
    #[inline]
    fn look(&mut self, cx: &mut Context<'_>, with_futures: bool) -> Result<A::Output, u64> {
        // Without `default`, an arm that only looks idle gets its turn when the select queues.
        let (mut worth_trying, mut count) = ([0; N], 0);
        for arm in 0..N {
            worth_trying[count] = arm;
            count += usize::from(self.has_default | !self.arms.looks_idle(arm));
        }
        let mut versions = 0;
        let chosen = find_in_random_order(&mut worth_trying[..count], |arm| {
            let attempt = self.arms.step(arm, Step::Attempt(&mut versions), cx);
            attempt.or_else(|| with_futures.then(|| self.arms.step(arm, Step::Poll, cx))?)
        });
        chosen.ok_or(versions)
    }

    /// One arm can become ready behind a look while another ceases to be ahead of it. So `default`
    /// takes two looks with no change between them: then at one instant nothing was ready.
    fn confirm_default(&mut self, cx: &mut Context<'_>, mut versions: u64) -> A::Output {
        if N == 1 || A::CHANNELS == 0 {
            return A::default_choice();
        }
        // Futures get only the second look, since polling one may itself change a channel.
        let mut with_futures = true;
        loop {
            match self.look(cx, with_futures) {
                Ok(chosen) => return chosen,
                Err(now) if now == versions => return A::default_choice(),
                Err(now) => (versions, with_futures) = (now, false),
            }
        }
    }

    /// Arms that are futures note their own waits, which are over once one arm has been chosen.
    #[inline(always)]
    fn note(poll: Poll<A::Output>, cx: &Context<'_>) -> Poll<A::Output> {
        let poll = noted(poll, cx.waker(), WaitReason::Select);
        if A::CHANNELS < N { giving_up(poll, cx.waker()) } else { poll }
    }

    fn poll_futures(&mut self, cx: &mut Context<'_>) -> Option<A::Output> {
        Self::shuffled(|arm| self.arms.step(arm, Step::Poll, cx))
    }

    /// Queues each channel operation, or renews its waker, until one ends.
    fn offer(&mut self, cx: &mut Context<'_>) -> Poll<A::Output> {
        let claim = self.claim.get_or_insert_with(local::new_claim);
        let mut select = Selector { claim, must_look_again: true };
        while select.must_look_again {
            select.must_look_again = false;
            let chosen = Self::shuffled(|arm| self.arms.step(arm, Step::Offer(&mut select), cx));
            if chosen.is_some() {
                return Poll::Ready(self.finish(cx, chosen));
            }
        }
        Poll::Pending
    }

    /// Leaves every queue. The claim is held if an arm has been `chosen`, and otherwise taken.
    fn finish(&mut self, cx: &mut Context<'_>, mut chosen: Option<A::Output>) -> A::Output {
        for arm in 0..N {
            if let Some(completed) = self.arms.step(arm, Step::Withdraw, cx) {
                assert!(chosen.replace(completed).is_none(), "two arms of a select committed");
            }
        }
        if let Some(claim) = self.claim.take() {
            local::recycle(claim);
        }
        chosen.expect("whoever takes a select's claim completes an arm")
    }

    fn resume(&mut self, cx: &mut Context<'_>) -> Poll<A::Output> {
        let Some(claim) = &self.claim else {
            return self.poll_futures(cx).map_or(Poll::Pending, Poll::Ready);
        };
        // With no future to poll, the claim stays open and no peer is turned away.
        let has_futures = A::CHANNELS < N;
        if claim.is_taken() || (has_futures && !claim.hold()) {
            return Poll::Ready(self.finish(cx, None));
        }
        if has_futures {
            if let chosen @ Some(_) = Self::shuffled(|arm| self.arms.step(arm, Step::Poll, cx)) {
                return Poll::Ready(self.finish(cx, chosen));
            }
            // Whether or not a peer came, every channel is looked at next.
            claim.release();
        }
        self.offer(cx)
    }
}

impl<A: Arms + Unpin, const N: usize> Future for Select<A, N> {
    type Output = A::Output;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<A::Output> {
        if self.has_begun {
            return Self::note(self.resume(cx), cx);
        }
        ready!(budget::spend(cx));
        self.has_begun = true;
        let poll = match self.look(cx, true) {
            Ok(chosen) => Poll::Ready(chosen),
            Err(versions) if self.has_default => Poll::Ready(self.confirm_default(cx, versions)),
            Err(_) if A::CHANNELS == 0 => Poll::Pending,
            Err(_) => self.offer(cx),
        };
        Self::note(poll, cx)
    }
}

/// Visits `arms` in a uniformly random order, until one ends. Merely starting from a random arm would
/// favour those that follow idle ones.
#[inline(always)]
fn find_in_random_order<R>(
    arms: &mut [usize],
    mut visit: impl FnMut(usize) -> Option<R>,
) -> Option<R> {
    (0..arms.len()).rev().find_map(|last| {
        let pick = if last == 0 { 0 } else { local::random_below(last + 1) };
        let arm = arms[pick];
        arms[pick] = arms[last];
        visit(arm)
    })
}

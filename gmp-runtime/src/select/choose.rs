//! Choosing one arm (Go's `selectgo`).
//!
//! A select polls its arms in random order, unless it is biased. The first that is ready is chosen, and the others are
//! dropped, which for a channel operation undoes everything. Its [`Claim`] sees to it that no peer
//! completes a rendezvous in one arm while another is chosen.
//!
//! A rendezvous send is never ready at once, since its receiver must come for the value. Beside an
//! arm that is always ready it would never be chosen. So once it has woken a receiver, the select
//! *pauses*: it leaves alone the arms that could win instead, until that receiver has come.

use super::arms::{ArmStatus, Arms, Step};
use super::random_below;
use crate::claim::{Claim, Completed};
use crate::context::NoPreemptGuard;
use crate::context::budget;
use crate::g::{WaitReason, giving_up, noted};
use crate::timer::Timer;
use gmp_core::tuning::SELECT_PAUSE;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{array, mem};

/// The future of a select over `N` arms. If it is dropped, each arm leaves its own queue.
#[derive(Debug)]
#[must_use]
pub struct Select<A, const N: usize, const BIASED: bool = false> {
    arms: A,
    has_default: bool,
    has_begun: bool,
    claim: Claim,
    /// With the arm that has woken a receiver.
    pause: Option<Box<(usize, Timer)>>,
}

impl<A: Arms, const N: usize> Select<A, N> {
    /// Panics if it could never end.
    #[inline]
    #[track_caller]
    pub fn new(arms: A, enabled: [bool; N], has_default: bool) -> Self {
        let can_end = has_default || enabled.contains(&true);
        assert!(can_end, "every arm of this select is disabled, and it has no `default`");
        Self { arms, has_default, has_begun: false, claim: Claim::default(), pause: None }
    }

    /// Makes it try its arms in their order.
    #[inline]
    pub fn biased(self) -> Select<A, N, true> {
        let Self { arms, has_default, has_begun, claim, pause } = self;
        Select { arms, has_default, has_begun, claim, pause }
    }
}

impl<A: Arms, const N: usize, const BIASED: bool> Select<A, N, BIASED> {
    /// A short way for the usual select, whose arms are all on buffered channels and of which one is
    /// ready. It tries one arm, and changes nothing if that fails.
    #[inline(always)]
    fn use_a_buffer(
        &mut self,
        no_preempt: NoPreemptGuard,
        cx: &mut Context<'_>,
    ) -> Option<A::Output> {
        let (mut likely, mut count) = ([0; N], 0);
        for arm in 0..N {
            likely[count] = arm;
            match self.arms.status(arm) {
                ArmStatus::Disabled => {}
                ArmStatus::Channel { looks_idle, is_waiting: false, is_rendezvous: false } => {
                    count += usize::from(!looks_idle);
                }
                _ => return None,
            }
        }
        let arm = (count > 0).then(|| draw::<BIASED>(&mut likely[..count]))?;
        self.arms.step(arm, Step::UseBuffer(no_preempt), cx)
    }

    /// Polls the arms until one is ready: first, in random order, those that may be.
    fn poll_arms(&mut self, cx: &mut Context<'_>) -> Option<A::Output> {
        // The likely arms fill it from the front, and the others from the back.
        let (mut order, mut likely) = ([0; N], 0);
        for arm in 0..N {
            let is_likely = BIASED
                || !matches!(
                    self.arms.status(arm),
                    ArmStatus::Disabled | ArmStatus::Channel { looks_idle: true, .. }
                );
            order[if is_likely { likely } else { N - 1 - (arm - likely) }] = arm;
            likely += usize::from(is_likely);
        }
        // Otherwise an arm that sends in a loop could pause the select at every poll.
        let mut may_pause = N > 1;
        for visited in 0..N {
            let group = if visited < likely { visited..likely } else { visited..N };
            let arm = draw::<BIASED>(&mut order[group]);
            if let Err(completed) = self.claim.admit_only(arm, cx.waker()) {
                (self.pause, may_pause) = (None, false);
                match self.poll_again(completed, cx) {
                    Poll::Ready(None) => {
                        let admitted = self.claim.admit_only(arm, cx.waker());
                        debug_assert!(admitted.is_ok(), "nobody was admitted meanwhile");
                    }
                    Poll::Ready(chosen) => return chosen,
                    Poll::Pending => return None,
                }
            }
            if self.pause.as_ref().is_some_and(|pause| pause.0 != arm) && self.is_held_back(arm, cx)
            {
                continue;
            }
            if let chosen @ Some(_) = self.arms.step(arm, Step::Poll(&mut self.claim, arm), cx) {
                return chosen;
            }
            if self.claim.has_woken_receiver() && may_pause && self.pause.is_none() {
                self.pause = Some(Box::new((arm, Timer::after(SELECT_PAUSE))));
            }
        }
        self.claim.open();
        None
    }

    /// Polls an arm in which a peer has completed an operation. Gives `None` if the arm has more to do.
    #[inline(never)]
    fn poll_again(
        &mut self,
        Completed(arm): Completed,
        cx: &mut Context<'_>,
    ) -> Poll<Option<A::Output>> {
        match self.claim.polling(arm, || self.arms.step(arm, Step::PollAgain, cx)) {
            None => self.claim.wait_for_completed(cx).map(|()| None),
            chosen => Poll::Ready(chosen),
        }
    }

    /// Whether the pause keeps an arm from being polled. An operation that has been woken goes on,
    /// or two selects that each send to the other would both pause.
    #[inline(never)]
    fn is_held_back(&mut self, arm: usize, cx: &Context<'_>) -> bool {
        if matches!(
            self.arms.status(arm),
            ArmStatus::Future | ArmStatus::Channel { looks_idle: false, is_waiting: false, .. }
        ) {
            if self.pause.take_if(|pause| pause.1.poll_elapsed(cx).is_ready()).is_some() {
                // This poll may have passed over other arms, and no timer is left to bring another.
                cx.waker().wake_by_ref();
            }
            return self.pause.is_some();
        }
        false
    }

    /// Tries each arm, and leaves no channel operation waiting. If none ends, gives the sum of the
    /// channels' versions.
    fn look(&mut self, cx: &mut Context<'_>, with_futures: bool) -> Result<A::Output, u64> {
        let (mut order, mut versions) = (array::from_fn::<_, N, _>(|arm| arm), 0);
        for visited in 0..N {
            let arm = draw::<BIASED>(&mut order[visited..]);
            let step = match self.arms.status(arm) {
                ArmStatus::Future if with_futures => {
                    let admitted = self.claim.admit_only(arm, cx.waker());
                    debug_assert!(admitted.is_ok(), "the claim is closed after each arm");
                    Step::Poll(&mut self.claim, arm)
                }
                _ => Step::Attempt(&mut versions),
            };
            let chosen = self.arms.step(arm, step, cx).or_else(|| {
                // A select with `default` cannot wait, and another thread is in the middle of the wake.
                loop {
                    let completed = self.claim.close(cx.waker()).err()?;
                    if let Poll::Ready(chosen) = self.poll_again(completed, cx) {
                        break chosen;
                    }
                    std::thread::yield_now();
                }
            });
            if let Some(chosen) = chosen {
                return Ok(chosen);
            }
        }
        Err(versions)
    }

    /// One arm can become ready behind a look while another ceases to be ahead of it. So `default`
    /// takes two looks with no change between them: then at one instant nothing was ready.
    #[inline(never)]
    fn choose_now(&mut self, cx: &mut Context<'_>) -> A::Output {
        let (mut versions, mut looks) = (None, 0);
        loop {
            // Futures get only two looks, since polling one may itself change a channel.
            match self.look(cx, looks < 2) {
                Ok(chosen) => return chosen,
                Err(now) if N == 1 || A::CHANNELS == 0 || versions == Some(now) => {
                    return A::default_choice();
                }
                Err(now) => (versions, looks) = (Some(now), looks + 1),
            }
        }
    }

    /// The rest of `poll`, in every case.
    #[inline(never)]
    fn choose(&mut self, cx: &mut Context<'_>) -> Poll<A::Output> {
        let mut chosen = None;
        if !mem::replace(&mut self.has_begun, true) {
            // An operation that was polled before it became an arm waits without the claim.
            chosen = (0..N).find_map(|arm| self.arms.step(arm, Step::Withdraw, cx));
        }
        if chosen.is_none() {
            chosen = if self.has_default { Some(self.choose_now(cx)) } else { self.poll_arms(cx) };
        }
        let poll = noted(chosen.map_or(Poll::Pending, Poll::Ready), cx.waker(), WaitReason::Select);
        // Arms that are futures note their own waits, which are over once one arm has been chosen.
        if A::CHANNELS < N { giving_up(poll, cx.waker()) } else { poll }
    }
}

impl<A: Arms + Unpin, const N: usize, const BIASED: bool> Future for Select<A, N, BIASED> {
    type Output = A::Output;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<A::Output> {
        if !self.has_begun {
            let no_preempt = ready!(
                budget::spend_and(cx, |it| (A::CHANNELS == N).then(|| NoPreemptGuard::on(it)))
            );
            if let Some(no_preempt) = no_preempt
                && let Some(chosen) = self.use_a_buffer(no_preempt, cx)
            {
                return Poll::Ready(chosen);
            }
        }
        self.choose(cx)
    }
}

/// Picks one of `arms` at random, and leaves the others after the first place. Merely starting from a
/// random arm would favour those that follow idle ones. A biased select picks the first.
#[inline(always)]
fn draw<const BIASED: bool>(arms: &mut [usize]) -> usize {
    let pick = if BIASED || arms.len() == 1 { 0 } else { random_below(arms.len()) };
    let arm = arms[pick];
    arms[pick] = arms[0];
    arm
}

//! A select's arms as one nested type, which keeps each arm's output type and its `Send`.

use crate::chan::{NotReady, Operation, RecvFuture, SendFuture};
use crate::claim::Claim;
use crate::context::NoPreemptGuard;
use crate::context::budget;
use std::borrow::BorrowMut;
use std::pin::Pin;
use std::task::{Context, Poll};

/// What a select asks of an arm.
#[derive(Debug)]
pub enum Step<'a> {
    /// End a channel operation if it can use the buffer at once.
    UseBuffer(NoPreemptGuard),
    /// End a channel operation if it need not wait. If not, add the channel's version to the sum.
    Attempt(&'a mut u64),
    /// End a channel operation's wait, with its output if a peer has counted on it.
    Withdraw,
    /// Poll any arm, as the one with this number under the claim.
    Poll(&'a mut Claim, usize),
    /// Poll any arm, when the caller has seen to the claim.
    PollAgain,
}

/// What a select can tell of an arm without polling it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArmStatus {
    Disabled,
    /// As its [`Operation`] says.
    Channel {
        looks_idle: bool,
        is_waiting: bool,
        is_rendezvous: bool,
    },
    /// Any other future.
    Future,
}

/// One enabled arm.
pub trait Arm {
    /// What the arm's pattern binds.
    type Output;
    /// Whether it is a channel operation.
    const IS_CHANNEL: bool;

    /// It takes no lock.
    fn status(&self) -> ArmStatus;

    /// Returns the output if the arm has ended.
    fn step(&mut self, step: Step<'_>, cx: &mut Context<'_>) -> Option<Self::Output>;
}

/// A channel operation.
#[derive(Debug)]
pub struct ChannelArm<'a, O>(&'a mut O);

impl<O: Operation> Arm for ChannelArm<'_, O> {
    type Output = O::Output;
    const IS_CHANNEL: bool = true;

    #[inline(always)]
    fn status(&self) -> ArmStatus {
        let (looks_idle, is_waiting) = (self.0.looks_idle(), self.0.is_waiting());
        ArmStatus::Channel { looks_idle, is_waiting, is_rendezvous: self.0.is_rendezvous() }
    }

    #[inline(always)]
    fn step(&mut self, step: Step<'_>, cx: &mut Context<'_>) -> Option<O::Output> {
        match step {
            Step::Attempt(sum) => {
                self.0.attempt().map_err(|NotReady(version)| *sum = sum.wrapping_add(version)).ok()
            }
            Step::UseBuffer(no_preempt) => self.0.use_buffer(no_preempt),
            Step::Withdraw => self.0.withdraw(),
            Step::Poll(claim, arm) if self.0.is_rendezvous() => {
                claim.polling(arm, || offer(self.0, cx))
            }
            Step::Poll(..) | Step::PollAgain => offer(self.0, cx),
        }
    }
}

/// A call of its own, or each arm of each select would have a copy.
#[inline(never)]
fn offer<O: Operation>(operation: &mut O, cx: &Context<'_>) -> Option<O::Output> {
    ended(operation.offer(cx.waker()))
}

impl<F: Future> Arm for Pin<&mut F> {
    type Output = F::Output;
    const IS_CHANNEL: bool = false;

    #[inline]
    fn status(&self) -> ArmStatus {
        ArmStatus::Future
    }

    #[inline(always)]
    fn step(&mut self, step: Step<'_>, cx: &mut Context<'_>) -> Option<F::Output> {
        // The select has paid. On what is left of the G's budget, a ready arm could look pending.
        let mut poll = || ended(budget::with_own_budget(|| self.as_mut().poll(cx)));
        match step {
            Step::UseBuffer(_) | Step::Attempt(_) | Step::Withdraw => None,
            Step::Poll(claim, arm) => claim.polling(arm, poll),
            Step::PollAgain => poll(),
        }
    }
}

#[inline]
fn ended<T>(poll: Poll<T>) -> Option<T> {
    match poll {
        Poll::Ready(output) => Some(output),
        Poll::Pending => None,
    }
}

/// Tells channel operations from other futures: an inherent `into_arm` wins over [`AnyFuture`]'s.
/// It holds `None` if the arm is disabled.
#[derive(Debug)]
pub struct Probe<'a, F>(pub Pin<&'a mut Option<F>>);

impl<'a, 'c, T> Probe<'a, RecvFuture<'c, T>> {
    /// A receive.
    pub fn into_arm(self) -> Option<ChannelArm<'a, RecvFuture<'c, T>>> {
        self.0.get_mut().as_mut().map(ChannelArm)
    }
}

impl<'a, 'c, T, S: BorrowMut<Option<T>>> Probe<'a, SendFuture<'c, T, S>> {
    /// A send.
    pub fn into_arm(self) -> Option<ChannelArm<'a, SendFuture<'c, T, S>>> {
        self.0.get_mut().as_mut().map(ChannelArm)
    }
}

/// See [`Probe`].
pub trait AnyFuture<'a, F> {
    /// Any other future.
    fn into_arm(self) -> Option<Pin<&'a mut F>>;
}

impl<'a, F> AnyFuture<'a, F> for Probe<'a, F> {
    fn into_arm(self) -> Option<Pin<&'a mut F>> {
        self.0.as_pin_mut()
    }
}

/// The output of the last arm, or of one before it. Before the first arm is `default`.
#[derive(Debug)]
pub enum Choice<E, L> {
    /// One of the arms before the last was chosen.
    Earlier(E),
    /// The last was.
    Last(L),
}

/// A list of arms, numbered from zero.
pub trait Arms {
    /// Which was chosen, with its output.
    type Output;
    /// How many there are.
    const COUNT: usize;
    /// How many are channel operations.
    const CHANNELS: usize;

    /// The choice of no arm.
    fn default_choice() -> Self::Output;

    /// It takes no lock.
    fn status(&self, arm: usize) -> ArmStatus;

    /// Takes a step of one arm, unless it is disabled.
    fn step(&mut self, arm: usize, step: Step<'_>, cx: &mut Context<'_>) -> Option<Self::Output>;
}

/// The start of a list.
#[derive(Debug)]
pub struct NoArms;

/// A list, and one more arm.
#[derive(Debug)]
pub struct And<E, L>(E, Option<L>);

impl NoArms {
    /// Adds the first arm.
    pub fn and<A>(self, arm: Option<A>) -> And<Self, A> {
        And(self, arm)
    }
}

impl<E, L> And<E, L> {
    /// Adds an arm.
    pub fn and<A>(self, arm: Option<A>) -> And<Self, A> {
        And(self, arm)
    }
}

impl Arms for NoArms {
    type Output = ();
    const COUNT: usize = 0;
    const CHANNELS: usize = 0;

    fn default_choice() {}

    #[inline]
    fn status(&self, _: usize) -> ArmStatus {
        ArmStatus::Disabled
    }

    #[inline]
    fn step(&mut self, _: usize, _: Step<'_>, _: &mut Context<'_>) -> Option<()> {
        None
    }
}

impl<E: Arms, L: Arm> Arms for And<E, L> {
    type Output = Choice<E::Output, L::Output>;
    const COUNT: usize = E::COUNT + 1;
    const CHANNELS: usize = E::CHANNELS + L::IS_CHANNEL as usize;

    fn default_choice() -> Self::Output {
        Choice::Earlier(E::default_choice())
    }

    #[inline(always)]
    fn status(&self, arm: usize) -> ArmStatus {
        if arm == E::COUNT {
            self.1.as_ref().map_or(ArmStatus::Disabled, L::status)
        } else {
            self.0.status(arm)
        }
    }

    #[inline(always)]
    fn step(&mut self, arm: usize, step: Step<'_>, cx: &mut Context<'_>) -> Option<Self::Output> {
        if arm == E::COUNT {
            self.1.as_mut()?.step(step, cx).map(Choice::Last)
        } else {
            self.0.step(arm, step, cx).map(Choice::Earlier)
        }
    }
}

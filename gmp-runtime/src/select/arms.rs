//! A select's arms as one nested type, which keeps each arm's output type and its `Send`.

use crate::chan::{NotReady, Operation, RecvFuture, Selector, SendFuture};
use crate::g::budget;
use std::borrow::BorrowMut;
use std::pin::Pin;
use std::task::{Context, Poll};

/// What a select asks of an arm. Each step concerns one kind of arm, and the other ignores it.
#[derive(Debug)]
pub enum Step<'a, 'b> {
    /// End a channel operation if it need not wait. If not, add the channel's version to the sum.
    Attempt(&'a mut u64),
    /// End a channel operation, or leave it queued.
    Offer(&'a mut Selector<'b>),
    /// Take a channel operation out of its queue, with its output if a peer completed it.
    Withdraw,
    /// Poll any other future.
    Poll,
}

/// One enabled arm.
pub trait Arm {
    /// What the arm's pattern binds.
    type Output;
    /// Whether it is a channel operation.
    const IS_CHANNEL: bool;

    /// Whether trying it is likely to be in vain.
    fn looks_idle(&self) -> bool {
        false
    }

    /// Returns the output if the arm has ended.
    fn step(&mut self, step: Step<'_, '_>, cx: &mut Context<'_>) -> Option<Self::Output>;
}

/// A channel operation, which commits atomically.
#[derive(Debug)]
pub struct ChannelArm<'a, O>(&'a mut O);

impl<O: Operation> Arm for ChannelArm<'_, O> {
    type Output = O::Output;
    const IS_CHANNEL: bool = true;

    #[inline]
    fn looks_idle(&self) -> bool {
        self.0.looks_idle()
    }

    #[inline(always)]
    fn step(&mut self, step: Step<'_, '_>, cx: &mut Context<'_>) -> Option<O::Output> {
        match step {
            Step::Attempt(sum) => {
                // One that was polled before it became an arm is queued, and without the claim.
                if let completed @ Some(_) = self.0.withdraw() {
                    return completed;
                }
                self.0.attempt().map_err(|NotReady(version)| *sum = sum.wrapping_add(version)).ok()
            }
            Step::Offer(select) => ended(self.0.offer(cx.waker(), Some(select))),
            Step::Withdraw => self.0.withdraw(),
            Step::Poll => None,
        }
    }
}

impl<F: Future> Arm for Pin<&mut F> {
    type Output = F::Output;
    const IS_CHANNEL: bool = false;

    #[inline(always)]
    fn step(&mut self, step: Step<'_, '_>, cx: &mut Context<'_>) -> Option<F::Output> {
        let Step::Poll = step else { return None };
        // The select has paid. On what is left of the G's budget, a ready arm could look pending.
        ended(budget::apart(|| self.as_mut().poll(cx)))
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

    /// Whether an arm is disabled or looks idle.
    fn looks_idle(&self, arm: usize) -> bool;

    /// Takes a step of one arm, unless it is disabled.
    fn step(
        &mut self,
        arm: usize,
        step: Step<'_, '_>,
        cx: &mut Context<'_>,
    ) -> Option<Self::Output>;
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
    fn looks_idle(&self, _: usize) -> bool {
        true
    }

    #[inline]
    fn step(&mut self, _: usize, _: Step<'_, '_>, _: &mut Context<'_>) -> Option<()> {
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
    fn looks_idle(&self, arm: usize) -> bool {
        if arm == E::COUNT {
            self.1.as_ref().is_none_or(L::looks_idle)
        } else {
            self.0.looks_idle(arm)
        }
    }

    #[inline(always)]
    fn step(
        &mut self,
        arm: usize,
        step: Step<'_, '_>,
        cx: &mut Context<'_>,
    ) -> Option<Self::Output> {
        if arm == E::COUNT {
            self.1.as_mut()?.step(step, cx).map(Choice::Last)
        } else {
            self.0.step(arm, step, cx).map(Choice::Earlier)
        }
    }
}

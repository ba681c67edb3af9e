//! Random steps on one channel, against a model made of lists.

use crate::common::fewer;
use crate::support::Manual;
use gmp_runtime::chan::{self, SendError, TryRecvError, TrySendError};
use gmp_runtime::select;
use proptest::prelude::*;
use proptest::sample::Index;
use std::collections::VecDeque;
use std::future::pending;
use std::task::Poll;

#[derive(Clone, Debug)]
enum Step {
    TrySend,
    TryRecv,
    Begin { sends: bool, selects: bool },
    Poll(Index),
    Drop(Index),
    Close,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Sent,
    Refused(usize),
    Received(Option<usize>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Waiter {
    Sending(usize),
    Receiving,
    Done(Outcome),
}

#[derive(Default)]
struct Model {
    capacity: usize,
    closed: bool,
    buffer: VecDeque<usize>,
    /// Oldest first.
    waiters: Vec<Waiter>,
}

impl Model {
    /// Moves values until none can move.
    fn settle(&mut self) {
        loop {
            let receiver = self.waiters.iter().position(|&waiter| waiter == Waiter::Receiving);
            let sender = self.waiters.iter().position(|w| matches!(w, Waiter::Sending(_)));
            if let Some(receiver) = receiver
                && let Some(value) = self.buffer.pop_front()
            {
                self.waiters[receiver] = Waiter::Done(Outcome::Received(Some(value)));
            } else if let Some(sender) = sender
                && let Waiter::Sending(value) = self.waiters[sender]
                && (self.closed || receiver.is_some() || self.buffer.len() < self.capacity)
            {
                let outcome = if self.closed { Outcome::Refused(value) } else { Outcome::Sent };
                self.buffer.extend((!self.closed).then_some(value));
                self.waiters[sender] = Waiter::Done(outcome);
            } else {
                return;
            }
        }
    }

    fn outcome(&self, waiter: usize) -> Poll<Outcome> {
        let is_lent = |waiter: &Waiter| matches!(waiter, Waiter::Done(Outcome::Received(_)));
        match self.waiters[waiter] {
            Waiter::Done(outcome) => Poll::Ready(outcome),
            Waiter::Receiving if self.closed && !self.waiters.iter().any(is_lent) => {
                Poll::Ready(Outcome::Received(None))
            }
            _ => Poll::Pending,
        }
    }

    fn begin(&mut self, waiter: Waiter) -> usize {
        self.waiters.push(waiter);
        self.settle();
        self.waiters.len() - 1
    }

    fn attempt(&mut self, waiter: Waiter) -> Poll<Outcome> {
        let waiter = self.begin(waiter);
        let outcome = self.outcome(waiter);
        self.waiters.pop();
        outcome
    }
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        8 => Just(Step::TrySend),
        8 => Just(Step::TryRecv),
        20 => any::<(bool, bool)>().prop_map(|(sends, selects)| Step::Begin { sends, selects }),
        10 => any::<Index>().prop_map(Step::Poll),
        10 => any::<Index>().prop_map(Step::Drop),
        1 => Just(Step::Close),
    ]
}

fn compare(capacity: usize, steps: Vec<Step>) {
    let (tx, rx) = &chan::bounded(capacity);
    let mut model = Model { capacity, ..Model::default() };
    let mut futures = Vec::new();
    let sent = |sent: Result<(), SendError<usize>>| {
        sent.map_or_else(|refused| Outcome::Refused(refused.0), |()| Outcome::Sent)
    };
    for (value, step) in steps.into_iter().enumerate() {
        let mut to_poll = None;
        match step {
            Step::TrySend => {
                let actual = match tx.try_send(value) {
                    Err(TrySendError::Full(_)) => Poll::Pending,
                    other => Poll::Ready(sent(other.map_err(|e| SendError(e.into_inner())))),
                };
                assert_eq!(actual, model.attempt(Waiter::Sending(value)));
            }
            Step::TryRecv => {
                let actual = match rx.try_recv() {
                    Err(TryRecvError::Empty) => Poll::Pending,
                    other => Poll::Ready(Outcome::Received(other.ok())),
                };
                assert_eq!(actual, model.attempt(Waiter::Receiving));
            }
            Step::Begin { sends, selects } => {
                futures.push(Manual::new(async move {
                    match (sends, selects) {
                        (true, false) => sent(tx.send(value).await),
                        (false, false) => Outcome::Received(rx.recv().await),
                        _ => select! {
                            result = tx.send(value), if sends => sent(result),
                            value = rx.recv(), if !sends => Outcome::Received(value),
                            outcome = pending() => outcome,
                        },
                    }
                }));
                to_poll = Some(model.begin(if sends {
                    Waiter::Sending(value)
                } else {
                    Waiter::Receiving
                }));
            }
            Step::Poll(_) | Step::Drop(_) if futures.is_empty() => {}
            Step::Poll(index) => to_poll = Some(index.index(futures.len())),
            Step::Drop(index) => {
                let index = index.index(futures.len());
                futures.remove(index);
                if let Waiter::Done(Outcome::Received(Some(value))) = model.waiters.remove(index) {
                    model.buffer.push_front(value);
                }
            }
            Step::Close => assert_eq!(tx.close(), !std::mem::replace(&mut model.closed, true)),
        }
        if let Some(index) = to_poll {
            let outcome = futures[index].poll();
            assert_eq!(outcome, model.outcome(index));
            if outcome.is_ready() {
                futures.remove(index);
                model.waiters.remove(index);
            }
        }
        model.settle();
        assert_eq!(rx.len(), model.buffer.len());
        for (index, future) in futures.iter().enumerate() {
            assert_eq!(future.is_woken(), model.outcome(index).is_ready(), "wake of {index}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: fewer(500) as u32, failure_persistence: None, ..Default::default() })]

    #[test]
    fn values_and_wakes_agree_with_the_model(
        capacity in prop_oneof![Just(0), 1..4_usize, Just(usize::MAX)],
        steps in prop::collection::vec(step(), 0..60),
    ) {
        compare(capacity, steps);
    }
}

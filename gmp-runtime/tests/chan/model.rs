//! Random polls and drops on one channel, against a model that is a list of values.
//!
//! The seed is fixed. Set `PROPTEST_RNG_SEED` for other runs.

use crate::common::fewer;
use crate::support::{Manual, with_timers_stopped};
use gmp_runtime::chan::{self, Receiver, Sender, TryRecvError, TrySendError};
use gmp_runtime::prelude::*;
use gmp_runtime::{Ctx, select};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};
use std::cell::Cell;
use std::collections::VecDeque;
use std::future::pending;
use std::pin::Pin;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
enum Wrapper {
    Until,
    Timeout,
    Select,
    /// Another crate's.
    Race,
}

#[derive(Clone, Debug)]
enum Step {
    TrySend,
    TryRecv,
    /// The operation is under an `until`, and then under these, from the innermost outwards.
    Begin {
        sends: bool,
        as_arm: bool,
        wrappers: Vec<Wrapper>,
    },
    Poll(Index),
    Drop(Index),
    /// Cancels the `until`, and polls.
    GiveUp(Index),
    /// Polls those that have been woken, until none has.
    Settle,
    Close,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Sent,
    Refused,
    Received(Option<usize>),
    GaveUp,
}

/// A number, and whether it has been dropped.
struct Value(usize, Rc<Cell<bool>>);

impl Drop for Value {
    fn drop(&mut self) {
        assert!(!self.1.replace(true));
    }
}

struct Operation<'a> {
    future: Manual<'a, Outcome>,
    ctx: Ctx,
    /// A send's value, and whether that has been dropped.
    sends: Option<(usize, Rc<Cell<bool>>)>,
    /// A receiver has taken the value of this rendezvous.
    is_taken: bool,
}

struct Run<'a> {
    ends: &'a (Sender<Value>, Receiver<Value>),
    capacity: usize,
    closed: bool,
    /// The values whose sends have succeeded, and that nobody has received.
    queue: VecDeque<usize>,
    waiting: Vec<Operation<'a>>,
}

type Boxed<'a> = Pin<Box<dyn Future<Output = Outcome> + 'a>>;

fn wrap<'a>(inner: Boxed<'a>, wrapper: Wrapper) -> Boxed<'a> {
    Box::pin(async move {
        match wrapper {
            Wrapper::Until => inner.until(&Ctx::root()).await.unwrap(),
            Wrapper::Timeout => inner.timeout(Duration::MAX).await.unwrap(),
            Wrapper::Select => select! { outcome = inner => outcome, never = pending() => never },
            Wrapper::Race => futures_lite::future::race(inner, pending()).await,
        }
    })
}

impl<'a> Run<'a> {
    fn begin(&mut self, value: Option<Value>, as_arm: bool, wrappers: &[Wrapper]) {
        let ((tx, rx), ctx) = (self.ends, Ctx::root());
        let sends = value.as_ref().map(|value| (value.0, Rc::clone(&value.1)));
        let operation = async move {
            let sent = |sent: Result<(), _>| sent.map_or(Outcome::Refused, |()| Outcome::Sent);
            let received = |value: Option<Value>| Outcome::Received(value.map(|value| value.0));
            match (value, as_arm) {
                (Some(value), false) => sent(tx.send(value).await),
                (None, false) => received(rx.recv().await),
                (mut value, true) => select! {
                    result = tx.send_from(&mut value), if value.is_some() => sent(result),
                    value = rx.recv(), if value.is_none() => received(value),
                    never = pending() => never,
                },
            }
        };
        let limited = operation.until(&ctx);
        let limited: Boxed<'a> = Box::pin(async { limited.await.unwrap_or(Outcome::GaveUp) });
        let future = Manual::new(wrappers.iter().copied().fold(limited, wrap));
        self.waiting.push(Operation { future, ctx, sends, is_taken: false });
        self.poll(self.waiting.len() - 1);
    }

    fn poll(&mut self, index: usize) {
        let Poll::Ready(outcome) = self.waiting[index].future.poll() else { return };
        let Operation { sends, is_taken, .. } = self.waiting.remove(index);
        assert_eq!(is_taken, outcome == Outcome::Sent && self.capacity == 0, "{outcome:?}");
        match outcome {
            Outcome::Sent if self.capacity > 0 => {
                assert!(!self.closed);
                self.queue.push_back(sends.unwrap().0);
            }
            Outcome::Received(value) => self.receive(value),
            Outcome::Refused => assert!(self.closed),
            Outcome::Sent | Outcome::GaveUp => {}
        }
    }

    fn receive(&mut self, value: Option<usize>) {
        if !self.queue.is_empty() || value.is_none() {
            assert!(value.is_some() || self.closed);
            return assert_eq!(value, self.queue.pop_front());
        }
        let is_its_send = |it: &&mut Operation| it.sends.as_ref().map(|it| it.0) == value;
        let send =
            self.waiting.iter_mut().find(is_its_send).expect("no send waits with that value");
        assert!(self.capacity == 0 && !self.closed && !send.is_taken);
        send.is_taken = true;
    }

    /// Once every wake has been answered, nobody who waits may be able to go on.
    fn settle(&mut self) {
        while let Some(woken) = self.waiting.iter().position(|it| it.future.is_woken()) {
            self.poll(woken);
        }
        let has_send = self.waiting.iter().any(|it| it.sends.is_some());
        let has_receive = self.waiting.iter().any(|it| it.sends.is_none());
        assert!(!self.waiting.iter().any(|it| it.is_taken), "a delivered send was not woken");
        assert!(!has_send || (!self.closed && self.queue.len() >= self.capacity));
        assert!(!has_receive || (!self.closed && self.queue.is_empty() && !has_send));
    }

    fn step(&mut self, step: Step, number: usize) {
        let ((tx, rx), value) = (self.ends, || Value(number, Rc::default()));
        match step {
            Step::TrySend => match tx.try_send(value()) {
                Ok(()) => {
                    let receives = self.waiting.iter().filter(|it| it.sends.is_none()).count();
                    assert!(!self.closed && (self.queue.len() < self.capacity || receives > 0));
                    self.queue.push_back(number);
                }
                Err(TrySendError::Full(_)) => {
                    assert!(self.queue.len() + self.waiting.len() >= self.capacity);
                }
                Err(_) => assert!(self.closed),
            },
            Step::TryRecv => match rx.try_recv() {
                Err(TryRecvError::Empty) => assert!(self.queue.len() <= self.waiting.len()),
                value => self.receive(value.ok().map(|value| value.0)),
            },
            Step::Begin { sends, as_arm, wrappers } => {
                self.begin(sends.then(value), as_arm, &wrappers);
            }
            Step::Poll(_) | Step::Drop(_) | Step::GiveUp(_) if self.waiting.is_empty() => {}
            Step::Poll(index) => self.poll(index.index(self.waiting.len())),
            Step::Drop(index) => {
                let Operation { future, sends, .. } =
                    self.waiting.remove(index.index(self.waiting.len()));
                drop(future);
                assert!(sends.is_none_or(|(_, is_dropped)| is_dropped.get()));
            }
            Step::GiveUp(index) => {
                let index = index.index(self.waiting.len());
                self.waiting[index].ctx.cancel();
                self.poll(index);
            }
            Step::Settle => self.settle(),
            Step::Close => assert_eq!(tx.close(), !std::mem::replace(&mut self.closed, true)),
        }
        assert_eq!(rx.len(), self.queue.len());
    }
}

fn step() -> impl Strategy<Value = Step> {
    let wrappers = [Wrapper::Until, Wrapper::Timeout, Wrapper::Select, Wrapper::Race];
    let wrappers = prop::collection::vec(prop::sample::select(wrappers.to_vec()), 0..3);
    let begin = |(sends, as_arm, wrappers)| Step::Begin { sends, as_arm, wrappers };
    prop_oneof![
        8 => Just(Step::TrySend),
        8 => Just(Step::TryRecv),
        24 => (any::<bool>(), any::<bool>(), wrappers).prop_map(begin),
        10 => any::<Index>().prop_map(Step::Poll),
        6 => any::<Index>().prop_map(Step::Drop),
        6 => any::<Index>().prop_map(Step::GiveUp),
        4 => Just(Step::Settle),
        1 => Just(Step::Close),
    ]
}

#[test]
fn no_value_or_wake_is_lost_repeated_or_reordered() {
    let mut config = ProptestConfig {
        cases: fewer(2000) as u32,
        failure_persistence: None,
        ..Default::default()
    };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let capacity = prop_oneof![2 => Just(0), 2 => 1..4_usize, 1 => Just(usize::MAX)];
    let cases = (capacity, prop::collection::vec(step(), 0..60));
    let outcome = with_timers_stopped(|| {
        TestRunner::new(config).run(&cases, |(capacity, steps)| {
            let (ends, queue, waiting) = (&chan::bounded(capacity), VecDeque::new(), Vec::new());
            let mut run = Run { ends, capacity, closed: false, queue, waiting };
            steps.into_iter().enumerate().for_each(|(number, step)| run.step(step, number));
            run.settle();
            Ok(())
        })
    });
    outcome.unwrap();
}

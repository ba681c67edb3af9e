//! Random operations on two queues, each mirrored by a `VecDeque`.

use std::collections::VecDeque;

use gmp_core::{Discipline, Owner, RunQueue, Stealer};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use super::{Item, Ledger, capacity, steal_alone};

const CASES: u32 = 128;
const MOST_STEPS: usize = 60;
/// More than a ring holds, so that one step can overflow it or make a buffer grow.
const LONGEST_RUN: usize = 300;
/// Items passed through each queue beforehand, to start a case anywhere on a ring's second lap.
const LONGEST_LEAD_IN: usize = 520;

#[derive(Clone, Copy, Debug)]
enum Step {
    Push(usize),
    Pop(usize),
    PopOldest(usize),
    PopNewest(usize),
    ShedHalf,
    StealFromOther,
}

fn step() -> impl Strategy<Value = Step> {
    let run = || prop_oneof![1..4_usize, 1..=LONGEST_RUN];
    prop_oneof![
        4 => run().prop_map(Step::Push),
        2 => run().prop_map(Step::Pop),
        1 => run().prop_map(Step::PopOldest),
        1 => run().prop_map(Step::PopNewest),
        1 => Just(Step::ShedHalf),
        2 => Just(Step::StealFromOther),
    ]
}

/// A queue, and the ids that it should hold, oldest first.
struct Mirrored<Q: RunQueue<Item>> {
    owner: Q::Owner,
    stealer: Q::Stealer,
    ids: VecDeque<usize>,
    capacity: usize,
}

impl<Q: RunQueue<Item>> Mirrored<Q> {
    fn new(capacity: usize) -> Self {
        let (owner, stealer) = Q::queue();
        Self { owner, stealer, ids: VecDeque::new(), capacity }
    }

    fn push(&mut self, item: Item) {
        let id = item.id();
        let expected = if self.ids.len() < self.capacity { Ok(()) } else { Err(id) };
        assert_eq!(self.owner.push(item).map_err(|item| item.id()), expected, "push");
        self.ids.extend(expected.ok().map(|()| id));
    }

    fn pop(&mut self) {
        let lifo = Q::DISCIPLINE == Discipline::Lifo;
        let expected = if lifo { self.ids.pop_back() } else { self.ids.pop_front() };
        assert_eq!(self.owner.pop().map(|item| item.id()), expected, "pop");
    }

    fn pop_oldest(&mut self) {
        let popped = self.owner.pop_oldest().map(|item| item.id());
        assert_eq!(popped, self.ids.pop_front(), "pop_oldest");
    }

    /// A backend may always refuse.
    fn pop_newest(&mut self) {
        if let Some(item) = self.owner.pop_newest() {
            assert_eq!(Some(item.id()), self.ids.pop_back(), "pop_newest");
        }
    }

    /// Sheds into a vector that already holds `earlier`, which must stay in front.
    fn shed_half(&mut self, earlier: Item) {
        let mut expected = vec![earlier.id()];
        let mut overflow = vec![earlier];
        self.owner.shed_half(&mut overflow);
        expected.extend(self.ids.drain(..self.ids.len().saturating_sub(self.owner.len())));
        assert_eq!(Vec::from_iter(overflow.iter().map(Item::id)), expected, "shed_half");
    }

    fn steal_from(&mut self, victim: &mut Self) {
        let room = self.capacity - self.ids.len();
        let Some((id, count)) = steal_alone(&victim.stealer, &mut self.owner) else {
            let may_fail = victim.ids.is_empty() || room == 0;
            return assert!(may_fail, "`steal_half` found nothing in a queue that holds items");
        };
        // The item that is returned needs no room.
        let allowed = 1..=victim.ids.len().min(room.saturating_add(1));
        assert!(allowed.contains(&count), "`steal_half` took {count} items, not {allowed:?}");
        let mut loot: Vec<_> = victim.ids.drain(..count).collect();
        loot.retain(|&other| other != id);
        assert_eq!(loot.len(), count - 1, "`steal_half` returned none of the oldest {count} items");
        self.ids.extend(loot);
    }

    fn check_len(&self) {
        assert_eq!(self.owner.len(), self.ids.len(), "the owner's len");
        assert_eq!(self.stealer.len(), self.ids.len(), "the stealer's len");
    }
}

fn replay<Q: RunQueue<Item>>(capacity: usize, lead_in: usize, steps: &[(bool, Step)]) {
    let mut ledger = Ledger::new(2 * LONGEST_LEAD_IN + MOST_STEPS * LONGEST_RUN);
    let (mut left, mut right) = (Mirrored::<Q>::new(capacity), Mirrored::<Q>::new(capacity));
    for queue in [&mut left, &mut right] {
        for _ in 0..lead_in {
            queue.push(ledger.issue());
            queue.pop_oldest();
        }
    }
    for &(on_left, step) in steps {
        let (queue, other) =
            if on_left { (&mut left, &mut right) } else { (&mut right, &mut left) };
        match step {
            Step::Push(count) => (0..count).for_each(|_| queue.push(ledger.issue())),
            Step::Pop(count) => (0..count).for_each(|_| queue.pop()),
            Step::PopOldest(count) => (0..count).for_each(|_| queue.pop_oldest()),
            Step::PopNewest(count) => (0..count).for_each(|_| queue.pop_newest()),
            Step::ShedHalf => queue.shed_half(ledger.issue()),
            Step::StealFromOther => queue.steal_from(other),
        }
        queue.check_len();
        other.check_len();
    }
}

/// Random runs of every operation give the same results as a `VecDeque` does. The seed is fixed,
/// and a failure is shrunk to a short list of steps.
pub fn agrees_with_a_sequential_model<Q: RunQueue<Item>>() {
    let capacity = capacity::<Q>();
    let config = Config { cases: CASES, failure_persistence: None, ..Config::default() };
    let rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let steps = proptest::collection::vec((any::<bool>(), step()), 0..=MOST_STEPS);
    let outcome = TestRunner::new_with_rng(config, rng).run(
        &(0..=LONGEST_LEAD_IN, steps),
        |(lead_in, steps)| {
            replay::<Q>(capacity, lead_in, &steps);
            Ok(())
        },
    );
    if let Err(failure) = outcome {
        panic!("{} disagrees with the model: {failure}", Q::NAME);
    }
}

//! A backend for gmp that is made of st3's first-in-first-out queue. `docs/queues.md` takes it through the
//! tests, the models, the stress run, the simulator and the benchmarks.
//!
//! st3 lacks one thing that the scheduler needs: a thief cannot ask it whether it holds items. So this adds
//! a count, which rises before an item goes in and falls after one has come out. Loom checks that count. It
//! cannot see inside st3, and takes each call there for one step.

use std::sync::Arc;

use gmp_queues::sync::{AcqRel, Acquire, AtomicUsize, RING_SLOTS};
use gmp_queues::{Discipline, Owner, RunQueue, Steal, Stealer};
use st3::{StealError, fifo};

/// It is 256, or 4 under loom, so that the models fill the queue.
const CAPACITY: usize = RING_SLOTS;

/// The backend. The type is only a name, and a queue is its two handles.
#[derive(Debug)]
pub struct St3Queue;

/// The handle of the thread that holds the P.
#[derive(Debug)]
pub struct St3Owner<T> {
    items: fifo::Worker<T>,
    at_most: Arc<AtomicUsize>,
}

/// The handle that the other threads share.
#[derive(Debug)]
pub struct St3Stealer<T> {
    items: fifo::Stealer<T>,
    at_most: Arc<AtomicUsize>,
}

impl<T: Send + 'static> RunQueue<T> for St3Queue {
    const NAME: &'static str = "st3-queue";
    const DISCIPLINE: Discipline = Discipline::Fifo;

    type Owner = St3Owner<T>;
    type Stealer = St3Stealer<T>;

    fn queue() -> (St3Owner<T>, St3Stealer<T>) {
        let (items, at_most) = (fifo::Worker::new(CAPACITY), Arc::new(AtomicUsize::new(0)));
        let stealer = St3Stealer { items: items.stealer(), at_most: Arc::clone(&at_most) };
        (St3Owner { items, at_most }, stealer)
    }
}

impl<T> Owner<T> for St3Owner<T> {
    fn push(&mut self, item: T) -> Result<(), T> {
        self.at_most.fetch_add(1, AcqRel);
        self.items.push(item).inspect_err(|_| _ = self.at_most.fetch_sub(1, AcqRel))
    }

    fn pop(&mut self) -> Option<T> {
        self.items.pop().inspect(|_| _ = self.at_most.fetch_sub(1, AcqRel))
    }

    fn pop_oldest(&mut self) -> Option<T> {
        self.pop()
    }

    fn shed_half(&mut self, overflow: &mut Vec<T>) {
        // It sheds nothing while a thief is at work, which the scheduler allows.
        let before = overflow.len();
        overflow.extend(self.items.drain(|len| len.div_ceil(2)).into_iter().flatten());
        self.at_most.fetch_sub(overflow.len() - before, AcqRel);
    }

    fn len(&self) -> usize {
        // The slots that a thief is still reading do not count as spare.
        if self.items.is_empty() { 0 } else { CAPACITY - self.items.spare_capacity() }
    }
}

impl<T> Stealer<T> for St3Stealer<T> {
    type Owner = St3Owner<T>;

    fn steal_half(&self, thief: &mut St3Owner<T>) -> Steal<T> {
        let Some(most_moved) = self.len().div_ceil(2).checked_sub(1) else { return Steal::Empty };
        thief.at_most.fetch_add(most_moved, AcqRel);
        let stolen = self.items.steal_and_pop(&thief.items, |_| most_moved + 1);
        let moved = stolen.as_ref().map_or(0, |&(_, moved)| moved);
        thief.at_most.fetch_sub(most_moved - moved, AcqRel);
        match stolen {
            Ok((item, _)) => {
                self.at_most.fetch_sub(moved + 1, AcqRel);
                Steal::Taken { item, count: moved + 1 }
            }
            Err(StealError::Busy) => Steal::Retry,
            Err(StealError::Empty) => Steal::Empty,
        }
    }

    fn len(&self) -> usize {
        self.at_most.load(Acquire)
    }
}

//! The backend without a local queue.

use std::marker::PhantomData;

use gmp_core::{Discipline, Owner, RunQueue, Steal, Stealer};

use crate::thin_ptr::{Holds, ThinPtr};

/// No local queue at all: every G goes through the global queue, as in Go before 1.1.
///
/// It is the baseline that shows what work stealing gains.
#[derive(Clone, Copy, Debug, Default)]
pub struct GlobalOnly;

impl<T: ThinPtr> RunQueue<T> for GlobalOnly {
    const NAME: &'static str = "global-only";
    const DISCIPLINE: Discipline = Discipline::Unqueued;

    type Owner = NoQueueOwner<T>;
    type Stealer = NoQueueStealer<T>;

    fn queue() -> (Self::Owner, Self::Stealer) {
        (NoQueueOwner(PhantomData), NoQueueStealer(PhantomData))
    }
}

/// The owner's handle of a queue that is always both full and empty.
#[derive(Debug)]
pub struct NoQueueOwner<T>(Holds<T>);

impl<T> Owner<T> for NoQueueOwner<T> {
    #[inline]
    fn push(&mut self, item: T) -> Result<(), T> {
        Err(item)
    }

    #[inline]
    fn pop(&mut self) -> Option<T> {
        None
    }

    #[inline]
    fn pop_oldest(&mut self) -> Option<T> {
        None
    }

    #[inline]
    fn shed_half(&mut self, _overflow: &mut Vec<T>) {}

    #[inline]
    fn len(&self) -> usize {
        0
    }
}

/// The thieves' handle of that queue.
#[derive(Debug)]
pub struct NoQueueStealer<T>(Holds<T>);

impl<T> Stealer<T> for NoQueueStealer<T> {
    type Owner = NoQueueOwner<T>;

    #[inline]
    fn steal_half(&self, _thief: &mut Self::Owner) -> Steal<T> {
        Steal::Empty
    }

    #[inline]
    fn len(&self) -> usize {
        0
    }
}

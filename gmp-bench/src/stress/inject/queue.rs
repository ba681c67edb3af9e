//! A backend that is another one, with delays around each operation.

use super::{Fault, maybe_delay, maybe_delay_by_signal};
use gmp_runtime::queues::{Discipline, Owner, RunQueue, Steal, Stealer};

/// Wraps a backend, and each of its two handles.
pub struct Delayed<Inner>(Inner);

fn delayed<R>(operation: impl FnOnce() -> R) -> R {
    maybe_delay(Fault::QueueDelay);
    maybe_delay_by_signal();
    let result = operation();
    maybe_delay(Fault::QueueDelay);
    result
}

impl<T, Q: RunQueue<T>> RunQueue<T> for Delayed<Q> {
    const NAME: &'static str = Q::NAME;
    const DISCIPLINE: Discipline = Q::DISCIPLINE;
    type Owner = Delayed<Q::Owner>;
    type Stealer = Delayed<Q::Stealer>;

    fn queue() -> (Self::Owner, Self::Stealer) {
        let (owner, stealer) = Q::queue();
        (Delayed(owner), Delayed(stealer))
    }
}

impl<T, O: Owner<T>> Owner<T> for Delayed<O> {
    fn push(&mut self, item: T) -> Result<(), T> {
        delayed(|| self.0.push(item))
    }

    fn pop(&mut self) -> Option<T> {
        delayed(|| self.0.pop())
    }

    fn pop_oldest(&mut self) -> Option<T> {
        delayed(|| self.0.pop_oldest())
    }

    fn shed_half(&mut self, overflow: &mut Vec<T>) {
        delayed(|| self.0.shed_half(overflow));
    }

    fn len(&self) -> usize {
        delayed(|| self.0.len())
    }
}

impl<T, S: Stealer<T>> Stealer<T> for Delayed<S> {
    type Owner = Delayed<S::Owner>;

    fn steal_half(&self, thief: &mut Self::Owner) -> Steal<T> {
        delayed(|| self.0.steal_half(&mut thief.0))
    }

    fn len(&self) -> usize {
        delayed(|| self.0.len())
    }
}

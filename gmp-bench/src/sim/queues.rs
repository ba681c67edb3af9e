//! The real queues, with a charge for each operation. An operation takes effect in one step.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::Arc;

use gmp_core::{Discipline, GlobalQueue, Nanos, NextSlot, Owner, RunQueue, Steal, Stealer};
use gmp_queues::{Global, Slot};

use super::engine;
use super::memory::{Access, Mutex, OwnLine, Waits, touch};
use super::prices::Prices;
use super::task::G;

const GS_PER_LINE: u64 = 8;

thread_local! {
    /// The scheduler keeps the global queue out of the host's reach.
    pub(super) static GLOBAL_WAITS: Cell<Waits> = Cell::default();
    /// Those of the run that is under way.
    pub(super) static PRICES: Cell<Prices> = Cell::default();
}

/// Pays whatever of a measured `price` the access to the queue's line, at `paid`, has not covered.
fn pay_rest(price: Nanos, paid: Nanos) {
    if price > paid {
        engine::spend(price - paid);
    }
}

/// Pays for copying `count` queue slots that another core wrote.
fn copy_slots(count: usize) {
    engine::spend((count as u64).div_ceil(GS_PER_LINE) * engine::costs().line_copy);
}

/// The backend `Q`, charged for.
pub(super) struct Charged<Q>(PhantomData<Q>);

/// One of a queue's two handles.
pub(super) struct Handle<Q, H> {
    inner: H,
    /// Stands for the line that holds the queue's two ends.
    ends: Arc<OwnLine<u8>>,
    backend: PhantomData<fn() -> Q>,
}

type OwnerOf<Q> = Handle<Q, <Q as RunQueue<G>>::Owner>;

impl<Q: RunQueue<G>> RunQueue<G> for Charged<Q> {
    const NAME: &'static str = Q::NAME;
    const DISCIPLINE: Discipline = Q::DISCIPLINE;
    type Owner = OwnerOf<Q>;
    type Stealer = Handle<Q, Q::Stealer>;

    fn queue() -> (Self::Owner, Self::Stealer) {
        let ((owner, stealer), ends) = (Q::queue(), Arc::default());
        let owner = Handle { inner: owner, ends: Arc::clone(&ends), backend: PhantomData };
        (owner, Handle { inner: stealer, ends, backend: PhantomData })
    }
}

impl<Q: RunQueue<G>, H> Handle<Q, H> {
    fn charge(&self, access: Access) {
        if Q::DISCIPLINE != Discipline::Unqueued {
            touch(&*self.ends, access);
        }
    }
}

/// Taking from an empty place only reads it.
fn taking(is_empty: bool) -> Access {
    if is_empty { Access::Load } else { Access::Update }
}

impl<Q: RunQueue<G>> OwnerOf<Q> {
    fn charge_for_pop(&self) {
        let is_empty = self.inner.is_empty();
        self.charge(taking(is_empty));
        pay_rest(if is_empty { 0 } else { PRICES.get().pop }, engine::costs().atomic);
    }
}

impl<Q: RunQueue<G>> Owner<G> for OwnerOf<Q> {
    fn push(&mut self, g: G) -> Result<(), G> {
        self.charge(Access::Store);
        pay_rest(PRICES.get().push, engine::costs().hit);
        self.inner.push(g)
    }

    fn pop(&mut self) -> Option<G> {
        self.charge_for_pop();
        self.inner.pop()
    }

    fn pop_oldest(&mut self) -> Option<G> {
        self.charge_for_pop();
        self.inner.pop_oldest()
    }

    fn pop_newest(&mut self) -> Option<G> {
        self.inner.pop_newest().inspect(|_| self.charge_for_pop())
    }

    fn shed_half(&mut self, overflow: &mut Vec<G>) {
        self.charge(Access::Update);
        self.inner.shed_half(overflow);
    }

    fn len(&self) -> usize {
        self.charge(Access::Load);
        self.inner.len()
    }
}

impl<Q: RunQueue<G>> Stealer<G> for Handle<Q, Q::Stealer> {
    type Owner = OwnerOf<Q>;

    fn steal_half(&self, thief: &mut OwnerOf<Q>) -> Steal<G> {
        if self.is_empty() {
            return Steal::Empty;
        }
        self.charge(Access::Update);
        let steal = self.inner.steal_half(&mut thief.inner);
        if let Steal::Taken { count, .. } = steal {
            copy_slots(count);
            let Prices { steal, stolen_item, .. } = PRICES.get();
            pay_rest(steal + ((count - 1) as f64 * stolen_item) as Nanos, engine::costs().atomic);
            if count > 1 {
                thief.charge(Access::Store);
            }
        }
        steal
    }

    fn len(&self) -> usize {
        self.charge(Access::Load);
        self.inner.len()
    }
}

#[derive(Default)]
pub(super) struct ChargedSlot(Slot<G>);

impl NextSlot<G> for ChargedSlot {
    fn replace(&self, g: G) -> Option<G> {
        touch(self, if self.0.is_occupied() { Access::Update } else { Access::Store });
        self.0.replace(g)
    }

    fn take(&self) -> Option<G> {
        touch(self, taking(!self.0.is_occupied()));
        self.0.take()
    }

    fn is_occupied(&self) -> bool {
        touch(self, Access::Load);
        self.0.is_occupied()
    }
}

/// The length shares the lock's line, as it does in [`Global`].
#[derive(Default)]
pub(super) struct ChargedGlobal {
    mutex: Mutex,
    inner: Global<G>,
}

impl ChargedGlobal {
    /// Runs `change` under the lock, and pays for the slots that it filled or emptied.
    fn locked(&self, change: impl FnOnce(&Global<G>)) {
        let waited = |time| {
            let mut waits = GLOBAL_WAITS.get();
            waits.add(time);
            GLOBAL_WAITS.set(waits);
        };
        self.mutex.hold(waited, || {
            let before = self.inner.len();
            change(&self.inner);
            touch(&self.inner, Access::Store);
            copy_slots(before.abs_diff(self.inner.len()).saturating_sub(1));
        });
    }
}

impl GlobalQueue<G> for ChargedGlobal {
    fn push(&self, g: G) {
        self.locked(|global| global.push(g));
    }

    fn push_all(&self, gs: &mut Vec<G>) {
        self.locked(|global| global.push_all(gs));
    }

    fn pop_batch(&self, count: impl FnOnce(usize) -> usize, batch: &mut Vec<G>) {
        if !self.is_empty() {
            self.locked(|global| global.pop_batch(count, batch));
        }
    }

    fn len(&self) -> usize {
        touch(&self.mutex, Access::Load);
        self.inner.len()
    }
}

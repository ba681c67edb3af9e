//! What the models share: items that loom watches, and thieves.

use std::cell::RefCell;
use std::num::NonZero;
use std::ptr::NonNull;
use std::sync::Arc;

use gmp_queues::{Owner, RunQueue, Steal, Stealer, ThinPtr};
use loom::cell::Cell;

use super::IS_BUILT_IN;
use super::harness::{self, race};

/// [`harness::exhaustive`], with a check that each item is dropped once.
pub fn exhaustive(model: impl Fn() + Send + Sync + 'static) {
    harness::exhaustive(move || count_drops(&model));
}

/// [`harness::bounded`], with the same check.
pub fn bounded(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    harness::bounded(preemptions, move || count_drops(&model));
}

fn count_drops(model: impl Fn()) {
    DROPS.take();
    model();
    let drops: Vec<_> = DROPS.take().iter().map(Cell::get).collect();
    assert!(drops.iter().all(|&drops| drops == 1), "drops of each item: {drops:?}");
}

std::thread_local! {
    /// How often each item was dropped. A model's threads all run on one real thread.
    static DROPS: RefCell<Vec<Cell<usize>>> = const { RefCell::new(Vec::new()) };
}

/// An item, numbered from zero in each execution. The model fails unless it is dropped exactly
/// once, on a thread that its making happens before.
#[derive(Debug)]
pub struct Item(usize);

impl Item {
    pub fn new() -> Self {
        DROPS.with_borrow_mut(|drops| {
            let count = Cell::new(0);
            count.set(0);
            drops.push(count);
            Self(drops.len() - 1)
        })
    }

    /// Writes to the item's contents.
    pub fn touch(&self) {
        DROPS.with_borrow(|drops| drops[self.0].set(0));
    }

    /// Drops the item and returns its number.
    pub fn run(self) -> usize {
        self.0
    }
}

impl Drop for Item {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            DROPS.with_borrow(|drops| drops[self.0].set(drops[self.0].get() + 1));
        }
    }
}

// SAFETY: the number is the pointer's address, less one, and owns no memory.
unsafe impl ThinPtr for Item {
    fn into_raw(self) -> NonNull<()> {
        let number = std::mem::ManuallyDrop::new(self).0;
        NonNull::<()>::dangling().with_addr(NonZero::<usize>::MIN.saturating_add(number))
    }

    unsafe fn from_raw(raw: NonNull<()>) -> Self {
        Self(raw.addr().get() - 1)
    }
}

/// A queue that holds `len` new items.
pub fn queue_of<Q: RunQueue<Item>>(len: usize) -> (Q::Owner, Arc<Q::Stealer>) {
    let (mut owner, stealer) = Q::queue();
    push(&mut owner, len);
    assert_eq!(owner.len(), len, "the models need a queue with room for four items");
    (owner, Arc::new(stealer))
}

/// Pushes `count` new items. Some queues keep the slots of a steal that is under way, and may refuse one.
pub fn push(owner: &mut impl Owner<Item>, count: usize) {
    (0..count).for_each(|_| assert!(owner.push(Item::new()).is_ok() || !IS_BUILT_IN, "it is full"));
}

/// Runs all that is queued, oldest first, and returns the numbers.
pub fn drain(owner: &mut impl Owner<Item>) -> Vec<usize> {
    std::iter::from_fn(|| owner.pop_oldest()).map(Item::run).collect()
}

/// Tries once to steal into an empty queue, and runs the loot, which must be in order.
pub fn steal<Q: RunQueue<Item>>(victim: &Q::Stealer, thief: &mut Q::Owner) {
    if let Steal::Taken { item, count } = victim.steal_half(thief) {
        let mut loot = drain(thief);
        loot.push(item.run());
        let in_order = if IS_BUILT_IN { &loot[..] } else { &loot[..loot.len() - 1] };
        assert!(loot.len() == count && in_order.is_sorted(), "stole {loot:?} as {count} items");
    }
}

/// Runs `owner` beside `count` thieves, each of which tries once to steal from `victim`.
pub fn with_thieves<Q: RunQueue<Item>>(
    count: usize,
    victim: &Arc<Q::Stealer>,
    owner: impl FnOnce(),
) {
    let thief = |victim: Arc<Q::Stealer>| {
        move || {
            let (mut thief, its_stealer) = Q::queue();
            steal::<Q>(&victim, &mut thief);
            assert!(its_stealer.is_empty(), "a thief's drained queue looks as if it held items");
        }
    };
    race(vec![Arc::clone(victim); count].into_iter().map(thief), owner);
}

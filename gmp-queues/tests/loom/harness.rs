//! What the models share: the runner, items that loom watches, and thieves.

use std::cell::RefCell;
use std::num::NonZero;
use std::ptr::NonNull;
use std::sync::Arc;

use gmp_queues::{Owner, RunQueue, Steal, Stealer, ThinPtr};
use loom::cell::Cell;
use loom::thread;

/// Explores `model` with no bound on thread switches.
pub fn exhaustive(model: impl Fn() + Send + Sync + 'static) {
    check(None, model);
}

/// Explores the executions of `model` that have at most `preemptions` forced thread switches.
pub fn bounded(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    check(Some(preemptions), model);
}

fn check(preemption_bound: Option<usize>, model: impl Fn() + Send + Sync + 'static) {
    let model = Arc::new(model);
    let mut builder = loom::model::Builder::new();
    // Loom reads these from `LOOM_*` variables, and reports success when they cut a run short.
    builder.max_duration = None;
    builder.max_permutations = None;
    builder.checkpoint_file = None;
    builder.preemption_bound = preemption_bound;
    // Going past this one is a failure.
    builder.max_branches = 10_000;

    // Loom remembers only the last access to each atomic. If a later thread loads a word and then
    // writes it, an earlier thread's load is forgotten, and the opposite order is never tried.
    // So each model is searched twice, once with each side going first.
    for rivals_first in [false, true] {
        RIVALS_FIRST.set(rivals_first);
        let model = Arc::clone(&model);
        builder.check(move || {
            EXECUTIONS.set(EXECUTIONS.get() + 1);
            DROPS.take();
            model();
            let drops: Vec<_> = DROPS.take().iter().map(Cell::get).collect();
            assert!(drops.iter().all(|&drops| drops == 1), "drops of each item: {drops:?}");
        });
        println!("{} executions", EXECUTIONS.take());
    }
}

std::thread_local! {
    // Loom runs all of a model's threads on one real thread, so they share these.
    /// How often each item was dropped.
    static DROPS: RefCell<Vec<Cell<usize>>> = const { RefCell::new(Vec::new()) };
    /// Whether [`race`] lets the rivals start first.
    static RIVALS_FIRST: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
    static EXECUTIONS: std::cell::Cell<u64> = const { std::cell::Cell::new(0) };
}

/// Runs `main` on this thread beside a thread for each of `rivals`, and joins them.
pub fn race<F: FnOnce() + 'static>(rivals: impl IntoIterator<Item = F>, main: impl FnOnce()) {
    let rivals: Vec<_> = rivals.into_iter().map(thread::spawn).collect();
    if RIVALS_FIRST.get() {
        // Blocking hands the turn to the rivals, and orders nothing between them and this thread.
        thread::spawn(|| ()).join().unwrap();
    }
    main();
    rivals.into_iter().for_each(|rival| rival.join().unwrap());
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
    (owner, Arc::new(stealer))
}

/// Pushes `count` new items, which must fit.
pub fn push(owner: &mut impl Owner<Item>, count: usize) {
    (0..count).for_each(|_| owner.push(Item::new()).unwrap());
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
        assert!(loot.len() == count && loot.is_sorted(), "stole {loot:?} as {count} items");
    }
}

/// Runs `owner` beside `count` thieves, each of which tries once to steal from `victim`.
pub fn with_thieves<Q: RunQueue<Item>>(
    count: usize,
    victim: &Arc<Q::Stealer>,
    owner: impl FnOnce(),
) {
    let thief = |victim: Arc<Q::Stealer>| move || steal::<Q>(&victim, &mut Q::queue().0);
    race(vec![Arc::clone(victim); count].into_iter().map(thief), owner);
}

/// Makes a test of each generic model for each backend, in a module named after the backend.
macro_rules! for_backends {
    ([$($module:ident: $backend:ident),*] $models:tt) => {
        $(mod $module {
            $crate::harness::for_backends!(@tests $backend $models);
        })*
    };
    (@tests $backend:ident [$($model:ident),* $(,)?]) => {$(
        #[test]
        fn $model() {
            super::$model::<gmp_queues::$backend>();
        }
    )*};
}
pub(crate) use for_backends;

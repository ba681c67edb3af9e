//! The checks that every backend must pass. Each is a function that panics on failure, and
//! [`conformance_tests!`](crate::conformance_tests) makes a test of each.
//!
//! It asks only for what the scheduler needs: a steal may take any number of the oldest items, and
//! `shed_half` any number or none.
//!
//! A backend must implement [`RunQueue<Item>`]. The suite finds its capacity by filling it, and
//! takes a queue that accepts 4,096 items to be unbounded.

mod item;
mod model;
mod sequential;
mod threaded;

use gmp_core::{Owner, RunQueue, Steal, Stealer};

pub use self::item::Item;
use self::item::Ledger;
pub use self::model::agrees_with_a_sequential_model;
pub use self::sequential::{
    drains_in_order, drops_leftovers_with_the_last_handle, steals_the_oldest_half,
    steals_the_oldest_items,
};
pub use self::threaded::{
    never_looks_empty_while_holding_an_item, peers_take_each_item_once, thieves_take_each_item_once,
};

/// Declares one `#[test]` for each check in [`conformance`](crate::conformance).
///
/// ```
/// mod fifo_ring {
///     gmp_queues::conformance_tests!(gmp_queues::FifoRing);
/// }
/// ```
#[macro_export]
macro_rules! conformance_tests {
    (@each $backend:ty: $($check:ident)*) => {
        $(
            #[test]
            fn $check() {
                $crate::conformance::$check::<$backend>();
            }
        )*
    };
    ($backend:ty) => {
        $crate::conformance_tests! {
            @each $backend:
            agrees_with_a_sequential_model
            drains_in_order
            drops_leftovers_with_the_last_handle
            never_looks_empty_while_holding_an_item
            peers_take_each_item_once
            steals_the_oldest_items
            thieves_take_each_item_once
        }
    };
}

/// Declares one `#[test]` that runs gmp's loom models on a backend, and writes their report to
/// `target/loom-report`. The backend must take its atomics from [`sync`](crate::sync).
///
/// ```
/// // In tests/loom.rs. Run it with:
/// // RUSTFLAGS="--cfg gmp_loom -C debug-assertions" cargo test --release --test loom
/// gmp_queues::loom_tests!(gmp_queues::FifoRing);
/// ```
#[cfg(not(gmp_loom))]
#[macro_export]
macro_rules! loom_tests {
    ($backend:ty) => {
        #[test]
        #[ignore = "needs RUSTFLAGS=\"--cfg gmp_loom\""]
        fn loom_models() {
            let name = <$backend as $crate::RunQueue<$crate::conformance::Item>>::NAME;
            panic!("nothing of `{name}` was checked: build with RUSTFLAGS=\"--cfg gmp_loom\"");
        }
    };
}

/// How many items the backend holds, or `usize::MAX` if it seems to have no limit.
fn capacity<Q: RunQueue<Item>>() -> usize {
    const UNBOUNDED: usize = 4096;

    let mut ledger = Ledger::new(UNBOUNDED);
    let (mut owner, _stealer) = Q::queue();
    (0..UNBOUNDED).find(|_| owner.push(ledger.issue()).is_err()).unwrap_or(usize::MAX)
}

/// Pushes `count` new items, which must fit.
fn fill(owner: &mut impl Owner<Item>, ledger: &mut Ledger, count: usize) {
    for pushed in 0..count {
        assert!(owner.push(ledger.issue()).is_ok(), "full after {pushed} of {count} pushes");
    }
}

/// Steals with no rival, and returns the item's id and the count. It allows for the few retries
/// that a weak compare-and-swap may need.
fn steal_alone<S: Stealer<Item>>(victim: &S, thief: &mut S::Owner) -> Option<(usize, usize)> {
    for _ in 0..100 {
        match victim.steal_half(thief) {
            Steal::Empty => return None,
            Steal::Taken { item, count } => return Some((item.id(), count)),
            Steal::Retry => {}
        }
    }
    panic!("`steal_half` keeps answering `Retry` though no other thread is running");
}

//! The conformance suite on every backend, and the edges that it leaves to each backend.

#![cfg(not(gmp_loom))]

use std::iter;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::Arc;

use gmp_queues::{Discipline, Owner, RunQueue, Steal, Stealer, ThinPtr};

macro_rules! backends {
    ($($module:ident: $backend:ident, $name:literal, $holds:literal;)*) => {$(
        mod $module {
            use gmp_queues::$backend;

            gmp_queues::conformance_tests!($backend);

            #[test]
            fn steals_the_oldest_half() {
                gmp_queues::conformance::steals_the_oldest_half::<$backend>();
            }

            #[test]
            fn sheds_the_oldest_half() {
                super::sheds_the_oldest_half::<$backend>();
            }

            #[test]
            fn has_its_name_and_capacity() {
                assert_eq!(super::name_and_capacity::<$backend>(), ($name, $holds));
            }

            #[test]
            fn stealing_from_oneself_loses_nothing() {
                super::stealing_from_oneself_loses_nothing::<$backend>();
            }

            #[test]
            fn a_panicking_destructor_leaks_no_other_item() {
                super::a_panicking_destructor_leaks_no_other_item::<$backend>();
            }
        }
    )*};
}

backends! {
    fifo_ring: FifoRing, "fifo-ring", 256;
    lifo: Lifo, "lifo", 256;
    chase_lev: ChaseLev, "chase-lev", 100_000;
    global_only: GlobalOnly, "global-only", 0;
}

#[test]
fn the_list_of_backends_agrees_with_their_types() {
    let described = gmp_queues::each_backend!(Q => {
        (<Q as RunQueue<Number>>::NAME, <Q as RunQueue<Number>>::DISCIPLINE != Discipline::Unqueued)
    });
    assert_eq!(described.map(|(_, it)| it), gmp_queues::backend_names!());
}

/// An item whose pointer is no address.
#[derive(Debug)]
struct Number(usize);

// SAFETY: the value is the pointer's address, less one, and owns nothing.
unsafe impl ThinPtr for Number {
    fn into_raw(self) -> NonNull<()> {
        NonNull::<()>::dangling().map_addr(|one| one.saturating_add(self.0))
    }

    unsafe fn from_raw(raw: NonNull<()>) -> Self {
        Self(raw.addr().get() - 1)
    }
}

/// Pushes up to `most` numbers, and says how many fitted.
fn fill(owner: &mut impl Owner<Number>, most: usize) -> usize {
    (0..most).take_while(|&n| owner.push(Number(n)).is_ok()).count()
}

fn name_and_capacity<Q: RunQueue<Number>>() -> (&'static str, usize) {
    (Q::NAME, fill(&mut Q::queue().0, 100_000))
}

fn sheds_the_oldest_half<Q: RunQueue<Number>>() {
    for most in 0..=520 {
        let ((mut owner, _stealer), mut shed) = (Q::queue(), Vec::new());
        let len = fill(&mut owner, most);
        owner.shed_half(&mut shed);
        assert!(shed.iter().map(|number| number.0).eq(0..len.div_ceil(2)), "{shed:?} of {len}");
    }
}

fn stealing_from_oneself_loses_nothing<Q: RunQueue<Number>>() {
    for most in 0..=520 {
        let (mut owner, stealer) = Q::queue();
        let len = fill(&mut owner, most);
        let mut seen = Vec::new();
        for _ in 0..3 {
            if let Steal::Taken { item, .. } = stealer.steal_half(&mut owner) {
                seen.push(item.0);
            }
        }
        assert_eq!(seen.len(), len.min(3));
        seen.extend(iter::from_fn(|| owner.pop()).map(|number| number.0));
        seen.sort_unstable();
        assert_eq!(seen, Vec::from_iter(0..len));
    }
}

struct PanicsOnDrop {
    armed: bool,
    _alive: Arc<()>,
}

impl Drop for PanicsOnDrop {
    fn drop(&mut self) {
        assert!(!self.armed, "the destructor panics");
    }
}

fn a_panicking_destructor_leaks_no_other_item<Q: RunQueue<Box<PanicsOnDrop>>>() {
    let alive = Arc::new(());
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let (mut owner, _stealer) = Q::queue();
        for n in 0..5 {
            drop(owner.push(Box::new(PanicsOnDrop { armed: n == 2, _alive: Arc::clone(&alive) })));
        }
    }));
    assert!(outcome.is_err());
    assert_eq!(Arc::strong_count(&alive), 1);
}

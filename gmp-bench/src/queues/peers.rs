//! crossbeam-deque and st3, each in both disciplines.

use super::{Backend, Deque, run};

/// The peers' queues.
pub const BACKENDS: &[Backend] = &[
    ("crossbeam-fifo", run::<Crossbeam<false>>),
    ("crossbeam-lifo", run::<Crossbeam<true>>),
    ("st3-fifo", run::<St3Fifo>),
    ("st3-lifo", run::<St3Lifo>),
];

/// The size of gmp's rings, and of Go's and tokio's.
const CAPACITY: usize = 256;

struct Crossbeam<const LIFO: bool>;

impl<const LIFO: bool> Deque for Crossbeam<LIFO> {
    type Owner = crossbeam_deque::Worker<usize>;
    type Stealer = crossbeam_deque::Stealer<usize>;

    fn queue() -> (Self::Owner, Self::Stealer) {
        let owner = if LIFO { Self::Owner::new_lifo() } else { Self::Owner::new_fifo() };
        let stealer = owner.stealer();
        (owner, stealer)
    }

    #[inline]
    fn push(owner: &mut Self::Owner, item: usize) -> bool {
        owner.push(item);
        true
    }

    #[inline]
    fn pop(owner: &mut Self::Owner) -> Option<usize> {
        owner.pop()
    }

    /// The default limit of 32 items would make it steal less than the others.
    fn steal_half(stealer: &Self::Stealer, thief: &mut Self::Owner) -> Option<usize> {
        stealer.steal_batch_with_limit_and_pop(thief, CAPACITY / 2).success()
    }
}

macro_rules! st3_deque {
    ($name:ident, $module:ident) => {
        struct $name;

        impl Deque for $name {
            type Owner = st3::$module::Worker<usize>;
            type Stealer = st3::$module::Stealer<usize>;

            fn queue() -> (Self::Owner, Self::Stealer) {
                let owner = Self::Owner::new(CAPACITY);
                let stealer = owner.stealer();
                (owner, stealer)
            }

            #[inline]
            fn push(owner: &mut Self::Owner, item: usize) -> bool {
                owner.push(item).is_ok()
            }

            #[inline]
            fn pop(owner: &mut Self::Owner) -> Option<usize> {
                owner.pop()
            }

            fn steal_half(stealer: &Self::Stealer, thief: &mut Self::Owner) -> Option<usize> {
                stealer.steal_and_pop(thief, |len| len.div_ceil(2)).ok().map(|(item, _)| item)
            }
        }
    };
}

st3_deque!(St3Fifo, fifo);
st3_deque!(St3Lifo, lifo);

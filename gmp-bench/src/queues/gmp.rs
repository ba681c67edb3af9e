//! gmp's local queues.

use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::ptr::NonNull;

use gmp_queues::{Owner, RunQueue, Steal, Stealer, ThinPtr};

use super::{Backend, Deque, run};

/// gmp's queues, the default first.
pub fn backends() -> Vec<Backend> {
    crate::each_backend!(Q => run::<Gmp<Q>> as fn(&str, u64) -> _)
}

/// An item that needs no allocation, like the peers' `usize`.
pub(crate) struct Word(NonZeroUsize);

// SAFETY: the number is the pointer's address, and converting either way cannot panic.
unsafe impl ThinPtr for Word {
    #[inline]
    fn into_raw(self) -> NonNull<()> {
        // `NonNull::without_provenance` needs Rust 1.89.
        NonNull::dangling().with_addr(self.0)
    }

    #[inline]
    unsafe fn from_raw(raw: NonNull<()>) -> Self {
        Self(raw.addr())
    }
}

pub(crate) struct Gmp<Q>(PhantomData<Q>);

impl<Q: RunQueue<Word>> Deque for Gmp<Q> {
    type Owner = Q::Owner;
    type Stealer = Q::Stealer;

    fn queue() -> (Q::Owner, Q::Stealer) {
        Q::queue()
    }

    #[inline]
    fn push(owner: &mut Q::Owner, item: usize) -> bool {
        owner.push(Word(NonZeroUsize::new(item).expect("items are numbered from 1"))).is_ok()
    }

    #[inline]
    fn pop(owner: &mut Q::Owner) -> Option<usize> {
        owner.pop().map(|word| word.0.get())
    }

    fn steal_half(stealer: &Q::Stealer, thief: &mut Q::Owner) -> Option<usize> {
        match stealer.steal_half(thief) {
            Steal::Taken { item, .. } => Some(item.0.get()),
            Steal::Empty | Steal::Retry => None,
        }
    }
}

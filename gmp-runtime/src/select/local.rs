//! The random numbers of selects. Nothing here is inlined, since a stackful G changes threads at a
//! wait and its code must not cache a thread-local's address.

use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};

thread_local! {
    /// Zero until its first use.
    static RANDOM: Cell<u64> = const { Cell::new(0) };
}

/// A random number below `bound`, from a xorshift generator.
#[inline(never)]
pub(super) fn random_below(bound: usize) -> usize {
    let mut bits = RANDOM.get();
    if bits == 0 {
        bits = seed();
    }
    bits ^= bits << 13;
    bits ^= bits >> 7;
    bits ^= bits << 17;
    RANDOM.set(bits);
    ((u128::from(bits) * bound as u128) >> 64) as usize
}

#[cold]
fn seed() -> u64 {
    RandomState::new().hash_one(0) | 1
}

//! What selects keep per thread. Nothing here is inlined, since a stackful G changes threads at a
//! wait and its code must not cache a thread-local's address.

use crate::chan::Claim;
use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

thread_local! {
    /// Zero until its first use.
    static RANDOM: Cell<u64> = const { Cell::new(0) };
    static SPARE_CLAIM: Cell<Option<Arc<Claim>>> = const { Cell::new(None) };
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

/// An open claim.
#[inline(never)]
pub(super) fn new_claim() -> Arc<Claim> {
    SPARE_CLAIM.try_with(Cell::take).ok().flatten().unwrap_or_default()
}

/// Keeps a claim that no channel refers to, so that the next wait need not allocate.
#[inline(never)]
pub(super) fn recycle(claim: Arc<Claim>) {
    claim.release();
    // This fails only while the thread exits.
    let _ = SPARE_CLAIM.try_with(|spare| spare.set(Some(claim)));
}

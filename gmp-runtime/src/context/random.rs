//! The random numbers of selects.

use super::ThreadContext;
use std::hash::{BuildHasher, RandomState};

/// A random number below `bound`, from a xorshift generator.
#[inline]
pub(crate) fn random_below(bound: usize) -> usize {
    ThreadContext::with(|context| {
        let mut bits = match context.random.get() {
            0 => seed(),
            bits => bits,
        };
        bits ^= bits << 13;
        bits ^= bits >> 7;
        bits ^= bits << 17;
        context.random.set(bits);
        ((u128::from(bits) * bound as u128) >> 64) as usize
    })
}

/// Makes this thread's next random numbers follow from `seed`.
pub(crate) fn seed_random(context: &ThreadContext, seed: u64) {
    context.random.set(seed | 1);
}

/// Never inlined, since it reads a thread-local of `std`'s.
#[cold]
#[inline(never)]
fn seed() -> u64 {
    RandomState::new().hash_one(0) | 1
}

//! The two words that say which slots of a ring hold items.
//!
//! Both keep a wrapping 56-bit count in their high bits. Counts only rise, so a word does not
//! repeat within 2^56 items: more than two years at one item a nanosecond. That is how long a
//! thief would have to sleep in the middle of a steal to mistake a new word for the one it saw.

use crate::sync::RING_SLOTS;

const COUNT_SHIFT: u32 = 8;
const LOW_BITS: u64 = (1 << COUNT_SHIFT) - 1;

const _: () = assert!(RING_SLOTS.is_power_of_two() && RING_SLOTS <= 1 << COUNT_SHIFT);

/// Counts start just short of wrapping, so that every test crosses that edge.
const START: u64 = count(RING_SLOTS / 2).wrapping_neg();

const fn count(items: usize) -> u64 {
    (items as u64) << COUNT_SHIFT
}

/// How many items were ever pushed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pushed(pub(super) u64);

impl Pushed {
    pub(super) const START: Self = Self(START);

    #[inline]
    pub(super) fn plus(self, items: usize) -> Self {
        Self(self.0.wrapping_add(count(items)))
    }

    /// How many items are queued. It is too high if `taken` is out of date.
    #[inline]
    pub(super) fn minus(self, taken: Taken) -> u64 {
        self.0.wrapping_sub(taken.0 & !LOW_BITS) >> COUNT_SHIFT
    }
}

/// How many items were ever taken, from either end. The low bits say how many of them, modulo
/// 256, came from the newest end.
#[derive(Clone, Copy, Debug)]
pub(super) struct Taken(pub(super) u64);

impl Taken {
    pub(super) const START: Self = Self(START);

    #[inline]
    pub(super) fn plus_oldest(self, items: usize) -> Self {
        Self(self.0.wrapping_add(count(items)))
    }

    #[inline]
    pub(super) fn plus_newest(self) -> Self {
        let high = self.0.wrapping_add(count(1)) & !LOW_BITS;
        Self(high | (self.0.wrapping_add(1) & LOW_BITS))
    }

    /// The position of the oldest item, modulo the number of slots.
    #[inline]
    pub(super) fn head(self) -> usize {
        (self.0 >> COUNT_SHIFT).wrapping_sub(self.0) as usize
    }
}

#[cfg(all(test, not(gmp_loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_word_does_not_come_back_when_positions_do() {
        for laps in [1 << 8, 1 << 16, 1 << 31] {
            let later = Taken::START.plus_oldest(laps).plus_oldest(laps);
            assert_eq!(later.head() % RING_SLOTS, Taken::START.head() % RING_SLOTS);
            assert_ne!(later.0, Taken::START.0);
        }
        let later = (0..1 << 16).fold(Taken::START, |taken, _| taken.plus_newest());
        assert_eq!(later.head() % RING_SLOTS, Taken::START.head() % RING_SLOTS);
        assert_eq!(Pushed::START.plus(1 << 16).minus(later), 0);
        assert_ne!(later.0, Taken::START.0);
    }
}

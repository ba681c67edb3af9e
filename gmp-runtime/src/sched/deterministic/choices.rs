//! All that the seed decides.
//!
//! Picking uniformly among the ready Gs seldom holds one back for long: the chance halves with each step
//! of another. Many bugs need just that. So a G draws a *rank* when it becomes ready, and keeps it until
//! it is the lowest. It then waits out `n` steps of another G with a chance of `1 / (n + 1)`. The idea
//! is that of partial order sampling (Yuan, Yang and Gu, CAV 2018), a relative of PCT.

use crate::g::Runnable;
use gmp_core::MachineId;
use gmp_core::tuning::{BUDGET, FULL_BUDGET_ODDS, POLLING_YIELDS, YIELD_ODDS};
use std::collections::BTreeMap;

/// The ready Gs, and the stand-ins of the threads that have been woken.
pub(super) struct Ready {
    random: Random,
    yield_odds: u32,
    /// By rank, with whether each has only yielded.
    gs: BTreeMap<u64, (Runnable, bool)>,
    /// How many of them have not.
    woken: usize,
    yields_in_a_row: u32,
}

/// What one run starts with.
pub(super) struct RunChoices {
    pub budget: u32,
    /// The seed for its selects.
    pub random: u64,
}

impl Ready {
    pub fn new(seed: u64) -> Self {
        let mut random = Random(seed);
        let yield_odds = YIELD_ODDS[random.below(YIELD_ODDS.len() as u32) as usize];
        Self { random, yield_odds, gs: BTreeMap::new(), woken: 0, yields_in_a_row: 0 }
    }

    pub fn len(&self) -> usize {
        self.gs.len()
    }

    pub fn push_woken(&mut self, g: Runnable) {
        (self.woken, self.yields_in_a_row) = (self.woken + 1, 0);
        self.push(g, false);
    }

    pub fn push_yielded(&mut self, g: Runnable) {
        self.yields_in_a_row = self.yields_in_a_row.saturating_add(1);
        self.push(g, true);
    }

    fn push(&mut self, g: Runnable, has_yielded: bool) {
        // The generator repeats no number, so no two ranks are equal.
        self.gs.insert(self.random.next(), (g, has_yielded));
    }

    pub fn pop(&mut self) -> Option<Runnable> {
        let (_, (g, has_yielded)) = self.gs.pop_first()?;
        self.woken -= usize::from(!has_yielded);
        Some(g)
    }

    /// Pops the next, if it stands for a thread.
    pub fn pop_thread(&mut self) -> Option<MachineId> {
        self.gs.first_key_value()?.1.0.pinned_to()?;
        self.pop()?.pinned_to()
    }

    /// Whether the Gs that are ready have done nothing but yield, for so long that they count as waiting.
    pub fn only_poll(&self) -> bool {
        self.woken == 0 && self.yields_in_a_row >= POLLING_YIELDS
    }

    pub fn forget_yields(&mut self) {
        self.yields_in_a_row = 0;
    }

    pub fn choose_run(&mut self) -> RunChoices {
        let mut budget = if self.random.below(FULL_BUDGET_ODDS) == 0 { BUDGET } else { 0 };
        while budget < BUDGET && self.random.below(self.yield_odds) != 0 {
            budget += 1;
        }
        RunChoices { budget, random: self.random.next() }
    }
}

/// SplitMix64. It is not a crate's, since an update of that could change what a seed means.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, bound: u32) -> u32 {
        (self.next() % u64::from(bound)) as u32
    }
}

//! Which end of its queue a P takes the next G from.
//!
//! A FIFO queue would run a tree of Gs level by level, with all of a level alive at once and none of it in
//! cache. So when a G spawns others onto a queue that is already deep, those run newest first, as do the Gs
//! that they spawn. A loop that spawns onto a short queue keeps its order, and a G that was woken on this P is
//! not overtaken.
//!
//! Whenever the newest Gs go first, the oldest still gets turns from the periodic checks.

use super::End;
use crate::tuning::DEEP_QUEUE;
use std::mem;

#[derive(Default)]
pub(super) struct Order {
    /// How many of the coming picks take the oldest G, even if the newest would go first.
    oldest_turns: usize,
    /// How many Gs in a row, from the newest end, come from spawns and joins here. Thieves may have some.
    spawned: usize,
    /// Whether those go first.
    is_newest_first: bool,
    /// Whether a woken G has been queued that `oldest_turns` does not yet allow for.
    has_woken: bool,
}

impl Order {
    #[inline]
    pub fn note_spawned(&mut self) {
        self.spawned += 1;
    }

    #[inline]
    pub fn note_woken(&mut self) {
        self.has_woken = true;
        self.end_spawns();
    }

    /// The Gs that were spawned last are no longer at the newest end.
    #[inline]
    pub fn end_spawns(&mut self) {
        (self.spawned, self.is_newest_first) = (0, false);
    }

    #[inline]
    pub fn is_newest_first(&self) -> bool {
        self.is_newest_first
    }

    pub fn set_oldest_turns(&mut self, turns: usize) {
        self.oldest_turns = turns;
    }

    pub fn give_oldest_a_turn(&mut self) {
        self.oldest_turns = self.oldest_turns.max(1);
    }

    /// Uses up one of the oldest G's turns, if it has any.
    #[inline]
    pub fn take_oldest_turn(&mut self) -> bool {
        self.oldest_turns.checked_sub(1).map(|left| self.oldest_turns = left).is_some()
    }

    /// The end of a FIFO queue that the next pick takes from.
    #[inline]
    pub fn next_end(&mut self, len: impl FnOnce() -> usize) -> End {
        if self.spawned == 0 { End::Front } else { self.end_after_spawns(len()) }
    }

    #[inline]
    fn end_after_spawns(&mut self, len: usize) -> End {
        let older = len.saturating_sub(self.spawned);
        if mem::take(&mut self.has_woken) {
            self.oldest_turns = older;
        }
        if self.take_oldest_turn() {
            return End::Front;
        }
        if !self.is_newest_first && older < DEEP_QUEUE {
            self.end_spawns();
            return End::Front;
        }
        self.spawned = self.spawned.min(len).saturating_sub(1);
        self.is_newest_first = self.spawned > 0;
        End::Back
    }
}

//! The Gs that have been set aside as likely hogs. `sched/burst.rs` says when, and why.

use super::End;
use crate::primitives::{AtomicWord, Exclusive};
use crate::traits::Host;
use crate::units::ProcId;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;

/// Sysmon and signal handlers never take its lock, so it may allocate under that.
pub(crate) struct Backlog<H: Host> {
    lists: H::Lock<Lists<H::G>>,
    /// Written only under the lock.
    len: H::Word,
    /// Written only by sysmon.
    conditions: H::Word,
}

struct Lists<G> {
    /// One for each P, since Gs that two Ps set aside are in no order with each other.
    by_proc: Vec<VecDeque<G>>,
    /// The list whose front is next.
    next_front: ProcId,
}

impl<H: Host> Backlog<H> {
    pub fn new() -> Self {
        let [len, conditions] = [0, 0].map(H::Word::new);
        Self { lists: H::Lock::new(Lists { by_proc: Vec::new(), next_front: 0 }), len, conditions }
    }

    pub fn len(&self) -> usize {
        self.len.load(Relaxed) as usize
    }

    pub fn is_paused(&self) -> bool {
        self.conditions.load(Relaxed) & 1 != 0
    }

    /// Whether a hog was suspended of late. All may have been resumed for a moment.
    pub fn follows_suspension(&self) -> bool {
        self.conditions.load(Relaxed) & 2 != 0
    }

    pub fn set_conditions(&self, is_paused: bool, follows_suspension: bool) {
        let word = u64::from(is_paused) | u64::from(follows_suspension) << 1;
        if word != self.conditions.load(Relaxed) {
            self.conditions.store(word, Relaxed);
        }
    }

    pub fn push(&self, proc: ProcId, end: End, g: H::G) {
        self.lists.with(|lists| {
            lists.by_proc.resize_with(lists.by_proc.len().max(proc + 1), VecDeque::new);
            match end {
                End::Front => lists.by_proc[proc].push_front(g),
                End::Back => lists.by_proc[proc].push_back(g),
            }
            self.len.store(self.len() as u64 + 1, Relaxed);
        });
    }

    /// The lists' fronts take turns. The back is that of `proc`'s own list, unless it is empty.
    pub fn take(&self, proc: ProcId, end: End) -> Option<H::G> {
        self.lists.with(|Lists { by_proc, next_front }| {
            let (procs, first) = (by_proc.len(), if end == End::Back { proc } else { *next_front });
            let at =
                (first..first + procs).map(|it| it % procs).find(|&it| !by_proc[it].is_empty())?;
            let list = &mut by_proc[at];
            let g = match end {
                End::Front => list.pop_front().inspect(|_| *next_front = at + 1),
                End::Back => list.pop_back(),
            };
            if list.is_empty() {
                list.shrink_to_fit();
            }
            self.len.store(self.len() as u64 - 1, Relaxed);
            g
        })
    }
}

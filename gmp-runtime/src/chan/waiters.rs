//! A channel's two queues of waiting operations, linked by index through one table.
//!
//! The channel owns the entries and a future holds only a key, so a leaked future leaves nothing
//! dangling. Entries are reused, so a wait allocates only when the table grows.

use super::claim::{Claim, Take};
use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};
use std::sync::Arc;
use std::task::Waker;
use std::{iter, ptr};

/// A larger table is freed when its last waiter leaves.
const KEPT_ENTRIES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Send,
    Recv,
}

impl Side {
    pub fn opposite(self) -> Self {
        match self {
            Self::Send => Self::Recv,
            Self::Recv => Self::Send,
        }
    }
}

/// An entry's index, plus one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Key(NonZeroU32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Queued,
    /// Out of the queue, because a peer has completed the operation.
    Completed,
    /// Out of the queue, because it is vacant or its select chose another arm.
    Idle,
}

pub(super) struct Entry<T> {
    /// What a sender offers, or what a receiver was given.
    pub value: Option<T>,
    pub waker: Option<Waker>,
    claim: Option<Arc<Claim>>,
    previous: Option<Key>,
    /// The next in the queue, or the next vacant entry.
    next: Option<Key>,
    stage: Stage,
}

impl<T> Entry<T> {
    pub fn is_completed(&self) -> bool {
        self.stage == Stage::Completed
    }

    fn belongs_to(&self, select: Option<&Claim>) -> bool {
        self.claim.as_deref().zip(select).is_some_and(|(own, other)| ptr::eq(own, other))
    }
}

#[derive(Clone, Copy, Default)]
struct Queue {
    first: Option<Key>,
    last: Option<Key>,
}

pub(super) struct Waiters<T> {
    queues: [Queue; 2],
    vacant: Option<Key>,
    occupied: u32,
    entries: Vec<Entry<T>>,
}

impl<T> Waiters<T> {
    pub fn new() -> Self {
        Self { queues: Default::default(), vacant: None, occupied: 0, entries: Vec::new() }
    }

    /// Queues an entry with no value and no waker.
    #[inline(always)]
    pub fn push(&mut self, side: Side, claim: Option<Arc<Claim>>) -> Key {
        let key = self.vacant.unwrap_or_else(|| self.grow());
        let previous = self.queues[side as usize].last.replace(key);
        let entry = &mut self[key];
        (entry.claim, entry.previous, entry.stage) = (claim, previous, Stage::Queued);
        self.vacant = entry.next.take();
        *self.link_after(side, previous) = Some(key);
        self.occupied += 1;
        key
    }

    #[cold]
    fn grow(&mut self) -> Key {
        let key = u32::try_from(self.entries.len() + 1).ok().and_then(NonZeroU32::new);
        let key = Key(key.expect("more than 4,294,967,295 operations wait on one channel"));
        let stage = Stage::Idle;
        let (value, waker, claim, previous, next) = (None, None, None, None, None);
        self.entries.push(Entry { value, waker, claim, previous, next, stage });
        key
    }

    /// Vacates an entry, whose value the caller has taken, and returns its waker.
    #[inline(always)]
    pub fn remove(&mut self, side: Side, key: Key) -> Option<Waker> {
        if self[key].stage == Stage::Queued {
            self.unlink(side, key, Stage::Idle);
        }
        let next = self.vacant.replace(key);
        let entry = &mut self[key];
        (entry.claim, entry.next) = (None, next);
        let waker = entry.waker.take();
        self.occupied -= 1;
        if self.occupied == 0 && self.entries.len() > KEPT_ENTRIES {
            *self = Self::new();
        }
        waker
    }

    /// Commits the oldest operation that can be, other than those of `select`. The caller moves
    /// its value and wakes it.
    #[inline(always)]
    pub fn complete(&mut self, side: Side, select: Option<&Claim>) -> Option<&mut Entry<T>> {
        let mut next = self.queues[side as usize].first;
        while let Some(key) = next {
            let entry = &self[key];
            next = entry.next;
            if entry.belongs_to(select) {
                continue;
            }
            match entry.claim.as_deref().map_or(Take::Won, Claim::take) {
                Take::Won => {
                    self.unlink(side, key, Stage::Completed);
                    return Some(&mut self[key]);
                }
                Take::Lost => self.unlink(side, key, Stage::Idle),
                Take::Busy => {}
            }
        }
        None
    }

    /// Whether anyone but `select` is queued.
    pub fn has_other(&self, side: Side, select: &Claim) -> bool {
        iter::successors(self.queues[side as usize].first, |&key| self[key].next)
            .any(|key| !self[key].belongs_to(Some(select)))
    }

    /// Takes the wakers of a queue, and leaves its entries where they are.
    pub fn take_wakers(&mut self, side: Side, wakers: &mut Vec<Waker>) {
        let mut next = self.queues[side as usize].first;
        while let Some(key) = next {
            wakers.extend(self[key].waker.take());
            next = self[key].next;
        }
    }

    #[inline(always)]
    fn unlink(&mut self, side: Side, key: Key, stage: Stage) {
        let entry = &mut self[key];
        entry.stage = stage;
        let (previous, next) = (entry.previous.take(), entry.next.take());
        *self.link_after(side, previous) = next;
        match next {
            Some(next) => self[next].previous = previous,
            None => self.queues[side as usize].last = previous,
        }
    }

    #[inline]
    fn link_after(&mut self, side: Side, previous: Option<Key>) -> &mut Option<Key> {
        match previous {
            Some(previous) => &mut self[previous].next,
            None => &mut self.queues[side as usize].first,
        }
    }
}

impl<T> Index<Key> for Waiters<T> {
    type Output = Entry<T>;

    #[inline]
    fn index(&self, key: Key) -> &Entry<T> {
        &self.entries[key.0.get() as usize - 1]
    }
}

impl<T> IndexMut<Key> for Waiters<T> {
    #[inline]
    fn index_mut(&mut self, key: Key) -> &mut Entry<T> {
        &mut self.entries[key.0.get() as usize - 1]
    }
}

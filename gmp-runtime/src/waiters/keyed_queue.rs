//! A queue from which any entry can be removed, and whose memory follows its length.
//!
//! An entry's owner holds a key and no pointer, so a future that is leaked leaves nothing dangling.

use gmp_core::tuning::BUFFER_KEPT_BYTES;
use std::collections::VecDeque;
use std::mem;
use std::num::NonZeroU64;
use std::ops::{Index, IndexMut};

/// Names an entry until it is removed. An older entry has a smaller ticket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(NonZeroU64);

impl Ticket {
    pub const FIRST: Self = Self(NonZeroU64::MIN);

    fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}

pub(crate) struct KeyedQueue<T> {
    /// An entry that came to an empty queue, and so has the first ticket. Most queues never have a
    /// second, and then nothing is allocated or searched.
    first: Option<T>,
    /// In order of their tickets. A removed entry leaves a gap, but never at either end.
    later: VecDeque<(Ticket, Option<T>)>,
    gaps: usize,
}

const REMOVED: &str = "a ticket is not used once its entry has been removed";

impl<T> KeyedQueue<T> {
    pub const fn new() -> Self {
        Self { first: None, later: VecDeque::new(), gaps: 0 }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.first.is_none() && self.later.is_empty()
    }

    /// How many entries it has allocated room for.
    #[cfg(test)]
    #[cfg_attr(gmp_loom, allow(dead_code, reason = "not every loom suite has the contexts"))]
    pub fn capacity(&self) -> usize {
        self.later.capacity()
    }

    /// The entry with the first ticket.
    #[inline(always)]
    pub fn first_mut(&mut self) -> Option<&mut T> {
        self.first.as_mut()
    }

    /// The ticket that `push` will give.
    pub fn next_ticket(&self) -> Ticket {
        let last = self.later.back().map(|&(last, _)| last);
        last.or(self.first.is_some().then_some(Ticket::FIRST)).map_or(Ticket::FIRST, Ticket::next)
    }

    #[inline(always)]
    pub fn push(&mut self, entry: T) -> Ticket {
        if self.is_empty() {
            // It is empty, but the compiler would check again.
            mem::forget(self.first.replace(entry));
            return Ticket::FIRST;
        }
        let ticket = self.next_ticket();
        self.later.push_back((ticket, Some(entry)));
        ticket
    }

    #[inline(always)]
    pub fn remove(&mut self, ticket: Ticket) -> T {
        if ticket == Ticket::FIRST { self.first.take() } else { self.remove_later(ticket) }
            .expect(REMOVED)
    }

    /// Gaps in the middle are closed once they outnumber the entries.
    #[inline(never)]
    fn remove_later(&mut self, ticket: Ticket) -> Option<T> {
        let at = self.position(ticket);
        let entry = self.later[at].1.take();
        self.gaps += 1;
        while self.later.front().is_some_and(|(_, entry)| entry.is_none()) {
            self.later.pop_front();
            self.gaps -= 1;
        }
        while self.later.back().is_some_and(|(_, entry)| entry.is_none()) {
            self.later.pop_back();
            self.gaps -= 1;
        }
        if 2 * self.gaps > self.later.len() {
            self.later.retain(|(_, entry)| entry.is_some());
            self.gaps = 0;
        }
        shrink_if_sparse(&mut self.later);
        entry
    }

    /// Removes every entry, oldest first.
    #[inline]
    pub fn clear(&mut self, mut receive: impl FnMut(T)) {
        self.first.take().map(&mut receive);
        if !self.later.is_empty() {
            self.gaps = 0;
            self.later.drain(..).filter_map(|(_, entry)| entry).for_each(receive);
            shrink_if_sparse(&mut self.later);
        }
    }

    /// The oldest entry whose ticket is `from` or later, and that passes `test`.
    #[inline(always)]
    pub fn find(&self, from: Ticket, mut test: impl FnMut(Ticket, &T) -> bool) -> Option<Ticket> {
        if from == Ticket::FIRST && self.first.as_ref().is_some_and(|entry| test(from, entry)) {
            return Some(from);
        }
        let mut later = self.later.range(self.position(from)..);
        later
            .find(|(ticket, entry)| entry.as_ref().is_some_and(|it| test(*ticket, it)))
            .map(|it| it.0)
    }

    /// Every entry, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (Ticket, &T)> {
        let later =
            self.later.iter().filter_map(|(ticket, entry)| Some((*ticket, entry.as_ref()?)));
        self.first.iter().map(|entry| (Ticket::FIRST, entry)).chain(later)
    }

    /// Where in `later` a ticket is, or else the first that follows it.
    #[inline(never)]
    fn position(&self, ticket: Ticket) -> usize {
        let Some(&(front, _)) = self.later.front() else { return 0 };
        // Tickets are consecutive until gaps have been closed.
        let guess = ticket.0.get().saturating_sub(front.0.get()) as usize;
        match self.later.get(guess) {
            Some(&(found, _)) if found == ticket || guess == 0 => guess,
            _ => self.later.partition_point(|&(other, _)| other < ticket),
        }
    }
}

impl<T> Index<Ticket> for KeyedQueue<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, ticket: Ticket) -> &T {
        let is_first = ticket == Ticket::FIRST;
        if is_first { &self.first } else { &self.later[self.position(ticket)].1 }
            .as_ref()
            .expect(REMOVED)
    }
}

impl<T> IndexMut<Ticket> for KeyedQueue<T> {
    #[inline(always)]
    fn index_mut(&mut self, ticket: Ticket) -> &mut T {
        if ticket == Ticket::FIRST {
            return self.first.as_mut().expect(REMOVED);
        }
        let at = self.position(ticket);
        self.later[at].1.as_mut().expect(REMOVED)
    }
}

/// Frees most of a large buffer that is under a quarter full. It is then half full, so it must double
/// or halve before it is copied again.
#[inline(always)]
pub(crate) fn shrink_if_sparse<T>(buffer: &mut VecDeque<T>) {
    #[inline(never)]
    fn shrink<T>(buffer: &mut VecDeque<T>, kept: usize) {
        if buffer.len() <= buffer.capacity() / 4 {
            buffer.shrink_to(kept.max(2 * buffer.len()));
        }
    }
    // Even of the largest values one is kept, or passing each would allocate.
    let kept = BUFFER_KEPT_BYTES.checked_div(size_of::<T>()).map_or(usize::MAX, |kept| kept.max(1));
    if buffer.capacity() > kept {
        shrink(buffer, kept);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::sample::Index;

    #[test]
    fn a_survivor_at_either_end_keeps_none_of_a_bursts_memory() {
        let mut queue = KeyedQueue::new();
        let tickets = Vec::from_iter((0..100_000).map(|n| queue.push(n)));
        tickets[1..99_999].iter().for_each(|&ticket| _ = queue.remove(ticket));
        assert!(queue.later.capacity() * size_of_val(&queue.later[0]) <= BUFFER_KEPT_BYTES);
        assert_eq!((queue[tickets[0]], queue[tickets[99_999]]), (0, 99_999));
    }

    proptest! {
        #![proptest_config(ProptestConfig { failure_persistence: None, ..Default::default() })]

        #[test]
        fn it_agrees_with_a_list(steps in prop::collection::vec(any::<Option<Index>>(), 0..200)) {
            let (mut queue, mut list) = (KeyedQueue::new(), Vec::new());
            for (value, step) in steps.into_iter().enumerate() {
                match step.filter(|_| !list.is_empty() && (list.len() > 8 || value > 150)) {
                    None => list.push((queue.push(value), value)),
                    Some(index) => {
                        let at = index.index(list.len());
                        let (ticket, value) = list.remove(at);
                        assert_eq!(queue.remove(ticket), value);
                        assert_eq!(queue.find(ticket, |_, _| true), list.get(at).map(|it| it.0));
                    }
                }
                assert!(queue.iter().map(|(ticket, &value)| (ticket, value)).eq(list.clone()));
                assert!(list.iter().all(|&(ticket, value)| queue[ticket] == value));
            }
        }
    }
}

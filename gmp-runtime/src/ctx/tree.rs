//! The tree of contexts.
//!
//! A child keeps its parent alive, so that cancellation passes through a context whose handles are
//! gone. A parent knows its children only weakly. No two locks are ever held together.
//!
//! A deadline is never propagated. Each node holds the earliest of its own and its ancestors', and
//! whoever looks at the node compares that with the clock.

use super::CancelCause;
use crate::current;
use crate::driver::Clock;
use crate::util::lock::Lock;
use crate::waiters::{KeyedQueue, Ticket, WaitList, WaiterState, Wakes};
use gmp_queues::sync::{AtomicBool, AtomicU8};
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Weak};
use std::time::Instant;

const LIVE: u8 = u8::MAX;

/// By discriminant.
const CAUSES: [CancelCause; 3] =
    [CancelCause::Cancel, CancelCause::Deadline, CancelCause::ShutdownSignal];

pub(super) struct Node {
    pub deadline: Option<Instant>,
    pub waiters: Lock<WaitList>,
    /// Set once, and before a canceller takes either lock. So a child or waiter that finds it unset
    /// under the lock will be found by the canceller.
    cause: AtomicU8,
    /// Every descendant has ended too. A cause alone does not say so while a cancel is under way.
    swept: AtomicBool,
    children: Lock<KeyedQueue<Weak<Node>>>,
    /// With this node's ticket among its children.
    parent: Option<(Arc<Node>, Ticket)>,
}

impl Node {
    pub fn root() -> Arc<Self> {
        Arc::new(Self::new(None, None, None))
    }

    fn new(
        parent: Option<(Arc<Node>, Ticket)>,
        deadline: Option<Instant>,
        cause: Option<CancelCause>,
    ) -> Self {
        Self {
            deadline,
            waiters: Lock::new(WaitList::new()),
            cause: AtomicU8::new(cause.map_or(LIVE, |cause| cause as u8)),
            swept: AtomicBool::new(false),
            children: Lock::new(KeyedQueue::new()),
            parent,
        }
    }

    pub fn child(self: &Arc<Self>, deadline: Option<Instant>) -> Arc<Self> {
        let deadline = self.deadline.into_iter().chain(deadline).min();
        let mut children = self.children.lock();
        if let cause @ Some(_) = self.recorded_cause() {
            return Arc::new(Self::new(None, deadline, cause));
        }
        let parent = Some((Arc::clone(self), children.next_ticket()));
        let child = Arc::new(Self::new(parent, deadline, None));
        children.push(Arc::downgrade(&child));
        child
    }

    #[inline]
    pub fn cause(&self) -> Option<CancelCause> {
        self.recorded_cause().or_else(|| {
            let is_due =
                self.deadline.is_some_and(|deadline| deadline <= current::clock(Clock::instant));
            is_due.then(|| self.record(CancelCause::Deadline))
        })
    }

    /// The cause, without a look at the clock.
    #[inline]
    pub fn recorded_cause(&self) -> Option<CancelCause> {
        CAUSES.get(usize::from(self.cause.load(Acquire))).copied()
    }

    /// Returns the cause that stands, which is the first.
    pub fn record(&self, cause: CancelCause) -> CancelCause {
        let earlier = self.cause.compare_exchange(LIVE, cause as u8, Release, Acquire).err();
        earlier.map_or(cause, |earlier| CAUSES[usize::from(earlier)])
    }

    /// Whether a cancel could wake anything, or has begun to.
    pub fn has_waiters(self: &Arc<Self>) -> bool {
        let mut unvisited = vec![Arc::clone(self)];
        while let Some(node) = unvisited.pop() {
            if !node.waiters.lock().is_empty() {
                return true;
            }
            unvisited.extend(node.children.lock().iter().filter_map(|(_, child)| child.upgrade()));
        }
        self.recorded_cause().is_some()
    }

    /// Ends the whole subtree, and only then wakes its waiters.
    pub fn cancel(self: &Arc<Self>, cause: CancelCause) {
        let mut found = vec![Arc::clone(self)];
        let mut visited = 0;
        while let Some(node) = found.get(visited).cloned() {
            visited += 1;
            if node.swept.load(Acquire) {
                continue;
            }
            // A deadline that has passed unseen came first.
            if node.cause().is_none() {
                node.record(cause);
            }
            let children = node.children.lock();
            found.extend(children.iter().filter_map(|(_, child)| child.upgrade()));
        }
        for node in found {
            node.swept.store(true, Release);
            let mut wakes = Wakes::default();
            node.waiters.lock().wake_all(WaiterState::Served, &mut wakes);
        }
    }
}

impl Drop for Node {
    /// Frees the ancestors that only this node kept, in a loop, since a chain can be of any length.
    fn drop(&mut self) {
        let mut link = self.parent.take();
        while let Some((parent, ticket)) = link {
            let mut children = parent.children.lock();
            children.remove(ticket);
            if children.is_empty() {
                // A program may have very many contexts, so none keeps room for children that are gone.
                *children = KeyedQueue::new();
            }
            drop(children);
            link = Arc::into_inner(parent).and_then(|mut parent| parent.parent.take());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropped_children_leave_nothing_in_their_parent() {
        let root = Node::root();
        let grandchildren: Vec<_> = (0..1000).map(|_| root.child(None).child(None)).collect();
        assert_eq!(root.children.lock().iter().count(), 1000);
        drop(grandchildren);
        assert!(root.children.lock().is_empty());
        assert_eq!(root.children.lock().capacity(), 0);
        assert_eq!(Arc::strong_count(&root), 1);
    }
}

//! The places where a runnable G can wait: a P's local queue, its `runnext` slot, and the global
//! queue. All of them move owned items, so a faulty queue can lose work but cannot break memory
//! safety.

/// A backend: one design for a P's local queue.
///
/// The implementing type is only a name. A queue is a pair of handles, one for each role.
///
/// A backend runs inside the scheduler, so it must not call the runtime: it must not spawn, wake or
/// wait, move an item to another scheduler, or drop one except with its last handle. `gmp-runtime`
/// aborts the process if it does.
pub trait RunQueue<T>: 'static {
    /// The name in reports, in kebab case.
    const NAME: &'static str;

    /// Which item [`Owner::pop`] takes.
    const DISCIPLINE: Discipline;

    /// The handle of whichever thread holds the P.
    type Owner: Owner<T> + Send + 'static;

    /// The handle that all other threads share.
    type Stealer: Stealer<T, Owner = Self::Owner> + Send + Sync + 'static;

    /// Makes an empty queue. Items left in it are dropped with its last handle.
    fn queue() -> (Self::Owner, Self::Stealer);
}

/// The end of a local queue that its owner takes from. Thieves always take the oldest items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Discipline {
    /// The oldest item. In a deep tree of Gs, the scheduler asks for [the newest](Owner::pop_newest).
    Fifo,
    /// The newest item. The scheduler takes the oldest at intervals, so that it does not starve.
    Lifo,
    /// The queue holds nothing. The scheduler sends every G to the global queue and leaves
    /// `runnext` empty.
    Unqueued,
}

/// The owner's side of a local queue.
pub trait Owner<T> {
    /// Adds `item` as the newest, or hands it back if the queue is full. Go: `runqput`.
    fn push(&mut self, item: T) -> Result<(), T>;

    /// Takes the item that the [`Discipline`] names. `None` means that the queue was empty at some
    /// moment of the call. Go: `runqget`.
    fn pop(&mut self) -> Option<T>;

    /// Takes the oldest item, whatever the discipline. `None` means the same as for `pop`.
    fn pop_oldest(&mut self) -> Option<T>;

    /// Takes the newest item of a [`Fifo`](Discipline::Fifo) queue, if the design allows. The scheduler
    /// then runs a tree of Gs depth first. After `None`, which is the default, it calls `pop`.
    fn pop_newest(&mut self) -> Option<T> {
        None
    }

    /// Appends some of the oldest items to `overflow`, oldest first. Half is usual, and any number will
    /// do. The scheduler calls this after a failed `push`. Go: `runqputslow`.
    fn shed_half(&mut self, overflow: &mut Vec<T>);

    /// How many items are queued. Thieves may have taken some by the time it returns.
    fn len(&self) -> usize;

    /// Whether [`len`](Self::len) is zero.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// The thieves' side of a local queue.
pub trait Stealer<T> {
    /// The owner handle of the same backend.
    type Owner;

    /// Takes one or more of the oldest items. Half is usual, and any number will do. One of those is
    /// returned, and the others join `thief`'s queue in order. Go: `runqsteal`.
    fn steal_half(&self, thief: &mut Self::Owner) -> Steal<T>;

    /// How many items are queued, as an estimate. It must not be zero if an item was pushed before
    /// the call and is still queued after it: the scheduler parks threads on that answer. It must
    /// be exact once the queue is left alone.
    ///
    /// Sysmon calls it too. If it allocates, or waits for a lock that other code takes, preemption
    /// can stop for a second at a time, while a suspended thread holds that lock.
    fn len(&self) -> usize;

    /// Whether [`len`](Self::len) is zero.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// The outcome of one attempt to steal.
#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub enum Steal<T> {
    /// There was nothing to take.
    Empty,
    /// Another thread won a race. There may be more to take.
    Retry,
    /// Items were taken.
    Taken {
        /// One of them, for the thief to run now.
        item: T,
        /// How many were taken, `item` included.
        count: usize,
    },
}

/// A P's `runnext`: a slot for one item, which only the P's holder fills and anyone may empty.
pub trait NextSlot<T>: Default {
    /// Stores `item` and returns the one that it displaces.
    fn replace(&self, item: T) -> Option<T>;

    /// Empties the slot.
    fn take(&self) -> Option<T>;

    /// Whether the slot holds an item. A thread that sees an item displaced also sees all that
    /// the displacing thread did before.
    fn is_occupied(&self) -> bool;
}

/// An unbounded first-in-first-out queue that all Ps share.
pub trait GlobalQueue<T>: Default {
    /// Adds `item` at the back. Go: `globrunqput`.
    fn push(&self, item: T);

    /// Moves all of `items` to the back, in order, in one step. Go: `globrunqputbatch`.
    fn push_all(&self, items: &mut Vec<T>);

    /// Appends the oldest items to `batch`, in order, in one step. `count` is given the queue's
    /// length, when that is not zero, and says how many to take at most. Go: `globrunqgetbatch`.
    fn pop_batch(&self, count: impl FnOnce(usize) -> usize, batch: &mut Vec<T>);

    /// How many items are queued. It takes no lock.
    fn len(&self) -> usize;

    /// Whether [`len`](Self::len) is zero.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

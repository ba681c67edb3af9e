//! Who holds each lock, and the list of the locks that anybody has waited for.
//!
//! A lock can be moved, so the list has only its address, which is read through the kernel. The address is
//! right whenever the lock has waiters, since they borrow it.

use crate::context::ThreadContext;
use crate::g::{self, Id};
use crate::sys::Memory;
use crate::util::lock::Lock;
use crate::waiters::WaitList;
use std::collections::BTreeMap;
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

/// By the address of each lock's [`Holder::word`].
static CONTENDED: Lock<BTreeMap<usize, Weak<Lock<WaitList>>>> = Lock::new(BTreeMap::new());

/// In a holder's word: others may hold the lock too.
const SHARED: usize = 1;
/// In a party's number: it is a thread that runs no G.
const THREAD: usize = 2;

/// A G, or a thread that runs none. It is never zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Party(usize);

impl Party {
    pub fn g(id: Id) -> Self {
        Self((id.0 as usize) << 2)
    }

    pub fn thread(context: usize) -> Self {
        Self(context | THREAD)
    }

    #[inline]
    fn on(context: &ThreadContext) -> Self {
        g::running_on(context)
            .map_or_else(|| Self::thread(ThreadContext::address()), |(id, _)| Self::g(id))
    }
}

/// A lock's note of who took it last. Since one stuck holder is enough, it knows only one of its readers.
#[derive(Default)]
pub(crate) struct Holder {
    /// Zero if nobody is known to hold the lock. The lock itself orders one holder's writes after another's.
    word: AtomicUsize,
    /// The lock's key in the list, or zero.
    listed_at: AtomicUsize,
}

/// What a guard carries. It is unlike any other word, so a search of memory shows where the guard is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Hold(pub(super) usize);

impl Hold {
    #[inline]
    fn new(address: usize, word: usize) -> Self {
        Self(!address ^ word.rotate_left(20))
    }
}

impl Holder {
    pub const fn new() -> Self {
        Self { word: AtomicUsize::new(0), listed_at: AtomicUsize::new(0) }
    }

    #[inline]
    fn address(&self) -> usize {
        ptr::from_ref(&self.word).addr()
    }

    /// Notes that the caller has taken the lock for itself.
    #[inline]
    pub fn take(&self) -> Hold {
        ThreadContext::with(|context| self.take_on(context))
    }

    /// The same, for a caller that has the thread's context at hand.
    #[inline]
    pub fn take_on(&self, context: &ThreadContext) -> Hold {
        self.note(Party::on(context).0)
    }

    /// Notes that the caller has taken a share of it.
    #[inline]
    pub fn share(&self) -> Hold {
        self.note(ThreadContext::with(Party::on).0 | SHARED)
    }

    #[inline]
    fn note(&self, word: usize) -> Hold {
        self.word.store(word, Relaxed);
        Hold::new(self.address(), word)
    }

    /// Call this before the lock is released. Readers that race here can only erase each other's note.
    #[inline]
    pub fn release(&self, hold: Hold) {
        if Hold::new(self.address(), self.word.load(Relaxed)) == hold {
            self.word.store(0, Relaxed);
        }
    }

    /// Call this before a wait for the lock.
    pub fn expect_waiter(&self, waiters: impl FnOnce() -> Weak<Lock<WaitList>>) {
        if self.listed_at.load(Relaxed) != self.address() {
            let (waiters, mut contended) = (waiters(), CONTENDED.lock());
            contended.remove(&self.listed_at.swap(self.address(), Relaxed));
            contended.insert(self.address(), waiters);
        }
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        if *self.listed_at.get_mut() != 0 {
            CONTENDED.lock().remove(self.listed_at.get_mut());
        }
    }
}

/// A waiter that cannot have a lock until `holder` lets go of it.
pub(super) struct LockWait {
    /// What the waiter's waker points to.
    pub waker_data: usize,
    pub holder: Party,
    pub hold: Hold,
    /// For a reader that could share with the holder: the same pointer, of the writer that is first in line.
    pub behind: Option<usize>,
}

/// The waits for every lock of the process whose holder is known.
pub(super) fn lock_waits() -> Vec<LockWait> {
    let upgrade = |(&address, list): (_, &Weak<_>)| Some((address, list.upgrade()?));
    let mut locks: Vec<(_, Arc<Lock<WaitList>>)> =
        CONTENDED.lock().iter().filter_map(upgrade).collect();
    locks.retain(|(_, list)| list.lock().asleep() > 0);
    let Some(memory) = locks.first().and_then(|_| Memory::open()) else { return Vec::new() };
    let mut waits = Vec::new();
    for (address, list) in locks {
        let [word @ (1..)] = memory.words(address..address + size_of::<usize>())[..] else {
            continue;
        };
        let (holder, hold) = (Party(word & !SHARED), Hold::new(address, word));
        let list = list.lock();
        let writer = list.sleepers().next().filter(|&(_, units)| units > 1);
        for (waker, units) in list.sleepers() {
            let could_share = word & SHARED != 0 && units == 1;
            let behind = writer.filter(|_| could_share).map(|(it, _)| it.data().addr());
            if !could_share || behind.is_some() {
                waits.push(LockWait { waker_data: waker.data().addr(), holder, hold, behind });
            }
        }
    }
    waits
}

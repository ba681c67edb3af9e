//! The steps of an operation, each under the channel's lock. No user's code runs under it: wakers
//! are called and dropped, foreign ones cloned, and values dropped, only while it is released.

use super::claim::Claim;
use super::state::State;
use super::waiters::{Key, Side};
use super::{AtomicU8, is_own_waker};
use crate::g::unwind::contain;
use crate::lock::Lock;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Waker};

pub(crate) struct Channel<T> {
    state: Lock<State<T>>,
    /// A bit for each side on which an attempt has failed since the state last changed. It is
    /// written under the lock, and is only a hint: nobody waits or gives up because of it.
    idle: AtomicU8,
}

/// A waiting select, as its channels see it.
#[derive(Debug)]
pub struct Selector<'a> {
    pub(crate) claim: &'a Arc<Claim>,
    /// Set when a peer met the claim while it was held.
    pub(crate) must_look_again: bool,
}

/// Why an operation did not end at once: it had to wait, at this version of the channel.
#[derive(Clone, Copy, Debug)]
pub struct NotReady(pub(crate) u64);

impl<T> Channel<T> {
    pub fn new(capacity: usize) -> Self {
        Self { state: Lock::new(State::new(capacity)), idle: AtomicU8::new(0) }
    }

    /// Locks the state in order to change it.
    #[inline(always)]
    fn lock(&self) -> Locked<'_, T> {
        let state = self.state.lock_politely();
        self.idle.store(0, Relaxed);
        state
    }

    /// Whether an attempt is likely to fail.
    #[inline]
    pub fn looks_idle(&self, side: Side) -> bool {
        self.idle.load(Relaxed) & (1 << side as u8) != 0
    }

    pub(super) fn inspect<R>(&self, read: impl FnOnce(&State<T>) -> R) -> R {
        read(&self.state.lock_politely())
    }

    /// Ends an operation if it need not wait.
    #[inline(always)]
    pub fn attempt(&self, side: Side, slot: &mut Option<T>) -> Result<(), NotReady> {
        let mut state = self.state.lock_politely();
        let Poll::Ready(peer) = state.attempt(side, slot, None) else {
            self.idle.store(self.idle.load(Relaxed) | 1 << side as u8, Relaxed);
            return Err(NotReady(state.version));
        };
        self.idle.store(0, Relaxed);
        drop(state);
        wake(peer);
        Ok(())
    }

    /// Ends an operation, or leaves it queued under `key` with the slot's value.
    #[inline(always)]
    pub fn offer(
        &self,
        side: Side,
        key: &mut Option<Key>,
        slot: &mut Option<T>,
        waker: &Waker,
        mut select: Option<&mut Selector<'_>>,
    ) -> Poll<()> {
        let offered = &mut Offered { waker, clone: None };
        match self.try_offer(side, key, slot, offered, select.as_deref_mut()) {
            Some(poll) => poll,
            None => self.offer_with_clone(side, key, slot, waker, select),
        }
    }

    #[inline(never)]
    fn offer_with_clone(
        &self,
        side: Side,
        key: &mut Option<Key>,
        slot: &mut Option<T>,
        waker: &Waker,
        select: Option<&mut Selector<'_>>,
    ) -> Poll<()> {
        let mut offered = Offered { waker, clone: Some(waker.clone()) };
        let poll = self.try_offer(side, key, slot, &mut offered, select);
        discard(offered.clone);
        poll.expect("a clone was at hand")
    }

    /// Gives `None`, with the operation as it was, if it needs a clone of a foreign waker.
    #[inline(always)]
    fn try_offer(
        &self,
        side: Side,
        key: &mut Option<Key>,
        slot: &mut Option<T>,
        waker: &mut Offered<'_>,
        mut select: Option<&mut Selector<'_>>,
    ) -> Option<Poll<()>> {
        if let Some(queued) = *key {
            return self.offer_again(side, queued, key, slot, waker, select);
        }
        let mut state = self.lock();
        if let Poll::Ready(peer) = attempt_as(&mut state, side, slot, select.as_deref_mut()) {
            drop(state);
            wake(peer);
            return Some(Poll::Ready(()));
        }
        let waker = waker.take_under_lock()?;
        let queued = state.waiters.push(side, select.map(|select| Arc::clone(select.claim)));
        let entry = &mut state.waiters[queued];
        (entry.value, entry.waker) = (slot.take(), Some(waker));
        state.version += 1;
        *key = Some(queued);
        Some(Poll::Pending)
    }

    /// Like `try_offer`, for an operation that is queued.
    #[inline(always)]
    fn offer_again(
        &self,
        side: Side,
        queued: Key,
        key: &mut Option<Key>,
        slot: &mut Option<T>,
        waker: &mut Offered<'_>,
        select: Option<&mut Selector<'_>>,
    ) -> Option<Poll<()>> {
        let mut state = self.lock();
        if state.waiters[queued].is_completed() {
            *key = None;
            self.leave(state, side, queued, slot);
            return Some(Poll::Ready(()));
        }
        let mut value = state.waiters[queued].value.take();
        let attempt = attempt_as(&mut state, side, &mut value, select);
        let entry = &mut state.waiters[queued];
        entry.value = value;
        if let Poll::Ready(peer) = attempt {
            *key = None;
            self.leave(state, side, queued, slot);
            wake(peer);
            return Some(Poll::Ready(()));
        }
        if !entry.waker.as_ref().is_some_and(|old| old.will_wake(waker.waker)) {
            let stale = entry.waker.replace(waker.take_under_lock()?);
            drop(state);
            discard(stale);
        }
        Some(Poll::Pending)
    }

    /// Ends a wait, with the entry's value in `slot`. Returns whether a peer had completed it.
    #[inline(never)]
    pub fn withdraw(&self, side: Side, key: Key, slot: &mut Option<T>) -> bool {
        self.leave(self.lock(), side, key, slot)
    }

    #[inline(always)]
    fn leave(&self, mut state: Locked<'_, T>, side: Side, key: Key, slot: &mut Option<T>) -> bool {
        let (completed, stale) = state.leave(side, key, slot);
        let took_last_value = completed && side == Side::Recv && state.is_drained();
        drop(state);
        discard(stale);
        if took_last_value {
            self.announce_end(self.lock());
        }
        completed
    }

    /// Ends the wait of a receiver that wants no value, and passes on any that it was given.
    pub fn abandon(&self, key: Key) {
        wake(self.bequeath(key));
    }

    /// The same, but it leaves the caller to wake the receiver that gets the value.
    pub fn bequeath(&self, key: Key) -> Option<Waker> {
        let mut slot = None;
        let mut state = self.lock();
        let (_, stale) = state.leave(Side::Recv, key, &mut slot);
        let heir = state.give_back(slot);
        drop(state);
        discard(stale);
        heir
    }

    /// Returns whether it was open.
    pub fn close(&self) -> bool {
        let mut state = self.lock();
        let was_open = !mem::replace(&mut state.closed, true);
        if was_open {
            self.announce_end(state);
        }
        was_open
    }

    /// Wakes the waiters of a closed channel that have nothing left to wait for.
    #[cold]
    fn announce_end(&self, mut state: Locked<'_, T>) {
        let mut wakers = Vec::new();
        state.waiters.take_wakers(Side::Send, &mut wakers);
        if state.is_drained() {
            state.waiters.take_wakers(Side::Recv, &mut wakers);
        }
        drop(state);
        wakers.into_iter().map(Some).for_each(wake);
    }

    pub fn add_end(&self, side: Side) {
        self.lock().ends[side as usize] += 1;
    }

    /// Closes the channel when a side's last end goes. Values that nobody can receive are dropped
    /// at once, since they may hold the senders of other channels.
    pub fn remove_end(&self, side: Side) {
        let mut state = self.lock();
        state.ends[side as usize] -= 1;
        if state.ends[side as usize] == 0 {
            state.closed = true;
            let _unreachable = (side == Side::Recv).then(|| mem::take(&mut state.buffer));
            self.announce_end(state);
        }
    }
}

type Locked<'a, T> = crate::lock::Guard<'a, State<T>>;

/// The waker of an operation that may have to wait.
struct Offered<'a> {
    waker: &'a Waker,
    /// Made while the lock was released.
    clone: Option<Waker>,
}

impl Offered<'_> {
    /// A waker to store, if one can be had without running foreign code.
    #[inline(always)]
    fn take_under_lock(&mut self) -> Option<Waker> {
        self.clone.take().or_else(|| is_own_waker(self.waker).then(|| self.waker.clone()))
    }
}

/// A select's other entries can be completed at any time, so it must hold its claim to go ahead.
/// It keeps the claim for good if it succeeds.
#[inline(always)]
fn attempt_as<T>(
    state: &mut State<T>,
    side: Side,
    slot: &mut Option<T>,
    select: Option<&mut Selector<'_>>,
) -> Poll<Option<Waker>> {
    let Some(select) = select else { return state.attempt(side, slot, None) };
    // Holding it only when that may pay keeps two selects from turning each other away for ever.
    if !(state.may_proceed(side, select.claim) && select.claim.hold()) {
        return Poll::Pending;
    }
    let attempt = state.attempt(side, slot, Some(select.claim));
    if attempt.is_pending() {
        select.must_look_again |= select.claim.release();
    }
    attempt
}

/// A foreign waker's panic must not cost the caller its value, or other waiters their wakes.
#[inline]
fn wake(waker: Option<Waker>) {
    if let Some(waker) = waker {
        contain(|| waker.wake());
    }
}

/// Nor must a panic in its destructor.
#[inline]
fn discard(waker: Option<Waker>) {
    if let Some(waker) = waker {
        contain(|| drop(waker));
    }
}

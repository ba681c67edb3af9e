//! The steps of an operation, each under the channel's lock. No user's code runs under it: wakers
//! are called and dropped, foreign ones cloned, and values dropped, only while it is released.

use super::state::{ChannelState, Lists, Side, Values};
use crate::claim::Claims;
use crate::context::NoPreemptGuard;
use crate::g::is_own_waker;
use crate::timer::start_turn_timer;
use crate::util::lock::{SplitGuard, SplitLock};
use crate::waiters::{Ticket, WaiterState, Wakes, discard, wake};
use gmp_queues::sync::AtomicU8;
use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Waker};

const NOTHING_TO_RECEIVE: u8 = 1;
const NOWHERE_TO_SEND: u8 = 2;

/// In this order, what is read before the lock is taken shares no cache line with what is written.
#[repr(C)]
pub(crate) struct Channel<T> {
    pub capacity: usize,
    state: SplitLock<Lists, Values<T>>,
    /// The two flags above. It is written under the lock, and is only a hint: nobody waits or gives
    /// up because of it.
    idle: AtomicU8,
}

/// Why an operation did not end at once: it had to wait, at this version of the channel.
#[derive(Clone, Copy, Debug)]
pub struct NotReady(pub(crate) u64);

type Locked<'a, T> = SplitGuard<'a, Lists, Values<T>>;

impl<T> Channel<T> {
    pub fn new(capacity: usize) -> Self {
        let idle = AtomicU8::new(NOTHING_TO_RECEIVE);
        Self { state: SplitLock::new(Lists::new(), Values::new()), capacity, idle }
    }

    #[inline(always)]
    fn state<'a>(&self, locked: &'a mut Locked<'_, T>) -> ChannelState<'a, T> {
        let (lists, values) = locked.parts();
        ChannelState { capacity: self.capacity, lists, values }
    }

    /// Unlocks after any change, and wakes whoever can now go on.
    #[inline(never)]
    fn unlock(&self, locked: Locked<'_, T>) {
        self.unlock_into(locked, &mut Wakes::default());
    }

    /// `unlock`, with short ways for the usual cases, after a transfer on a channel that has capacity.
    #[inline(always)]
    fn unlock_after_transfer(&self, mut locked: Locked<'_, T>, side: Side) {
        let (lists, values) = locked.parts();
        let len = values.buffer.len();
        let (idle, flag) = match side {
            Side::Send => (len >= self.capacity, NOWHERE_TO_SEND),
            _ => ((len == 0) & !values.closed, NOTHING_TO_RECEIVE),
        };
        self.idle.store(u8::from(idle) * flag, Relaxed);
        let waker = match (lists.sleeping_receivers() + lists.senders.asleep(), side) {
            (0, _) => return locked.unlock(),
            (1, Side::Send) => lists.receivers.give_only_turn(),
            (1, _) if len < self.capacity => lists.senders.give_only_turn(),
            _ => None,
        };
        let Some(waker) = waker else { return self.unlock(locked) };
        locked.unlock();
        wake(waker);
    }

    /// Like `unlock`, but it leaves the wakes to the caller.
    #[inline(always)]
    fn unlock_into(&self, mut locked: Locked<'_, T>, wakes: &mut Wakes) {
        let mut state = self.state(&mut locked);
        state.give_turns(wakes);
        self.publish_hint(&state);
        let shared = self.state.shared();
        if state.lists.senders.needs_timer() {
            start_turn_timer(shared, |lists, wakes| lists.senders.tick(wakes), wakes);
        }
        if state.lists.receivers.needs_timer() {
            start_turn_timer(shared, Lists::tick_receivers, wakes);
        }
        if state.lists.streams.needs_timer() {
            start_turn_timer(shared, |lists, wakes| lists.streams.tick(wakes), wakes);
        }
    }

    /// It ignores turns, which the timer takes back without coming here.
    #[inline(always)]
    fn publish_hint(&self, state: &ChannelState<'_, T>) {
        let is_empty = state.values.receivable() == 0;
        let is_full =
            state.room() == 0 && (self.capacity > 0 || state.lists.sleeping_receivers() == 0);
        let idle = u8::from(is_empty) * NOTHING_TO_RECEIVE + u8::from(is_full) * NOWHERE_TO_SEND;
        self.idle.store(if state.values.closed { 0 } else { idle }, Relaxed);
    }

    /// Whether an operation is likely to have to wait.
    #[inline]
    pub fn looks_idle(&self, side: Side) -> bool {
        let flag = if side == Side::Send { NOWHERE_TO_SEND } else { NOTHING_TO_RECEIVE };
        self.idle.load(Relaxed) & flag != 0
    }

    pub(super) fn inspect<R>(&self, read: impl FnOnce(&Values<T>) -> R) -> R {
        read(self.state.lock().parts().1)
    }

    /// Ends an operation if it need not wait.
    #[inline(always)]
    pub fn attempt(&self, side: Side, slot: &mut Option<T>) -> Result<(), NotReady> {
        let locked = match self.capacity {
            0 => Some(self.state.lock()),
            _ => self.use_buffer_or_keep_lock(NoPreemptGuard::new(), side, slot),
        };
        locked.map_or(Ok(()), |locked| self.attempt_with_peer(locked, side, slot))
    }

    /// The rest of `attempt`, when the buffer is of no use.
    #[inline(never)]
    fn attempt_with_peer(
        &self,
        mut locked: Locked<'_, T>,
        side: Side,
        slot: &mut Option<T>,
    ) -> Result<(), NotReady> {
        let (mut state, mut wakes) = (self.state(&mut locked), Wakes::default());
        if state.is_refused(side) {
            return Ok(());
        }
        let (has_ended, available) = if side == Side::Send {
            (state.promise_to_receiver(slot, &mut wakes), state.room())
        } else {
            let has_ended = state.receive((side, None), &Claims::default(), slot, &mut wakes);
            (has_ended, state.values.receivable())
        };
        if !has_ended && available > 0 {
            state.lists.of(side).note_refusal();
        }
        let version = state.values.version;
        self.unlock_into(locked, &mut wakes);
        if has_ended { Ok(()) } else { Err(NotReady(version)) }
    }

    /// Moves a value into or out of the buffer if that needs no wait, and returns whether it did. The
    /// channel must have capacity.
    #[inline(always)]
    pub fn use_buffer(&self, no_preempt: NoPreemptGuard, side: Side, slot: &mut Option<T>) -> bool {
        self.use_buffer_or_keep_lock(no_preempt, side, slot).is_none()
    }

    #[inline(always)]
    fn use_buffer_or_keep_lock(
        &self,
        no_preempt: NoPreemptGuard,
        side: Side,
        slot: &mut Option<T>,
    ) -> Option<Locked<'_, T>> {
        let mut locked = self.state.lock_under(no_preempt);
        if !self.state(&mut locked).use_buffer(side, None, slot) {
            return Some(locked);
        }
        self.unlock_after_transfer(locked, side);
        None
    }

    /// Ends an operation, or leaves it waiting under `ticket`.
    #[inline]
    pub fn poll(
        &self,
        side: Side,
        ticket: &mut Option<Ticket>,
        slot: &mut Option<T>,
        waker: &Waker,
    ) -> Poll<()> {
        match *ticket {
            None => self.begin(NoPreemptGuard::new(), side, ticket, slot, waker),
            Some(_) => self.resume(side, ticket, slot, waker),
        }
    }

    /// `poll`, for an operation that has no ticket.
    #[inline(always)]
    pub fn begin(
        &self,
        no_preempt: NoPreemptGuard,
        side: Side,
        ticket: &mut Option<Ticket>,
        slot: &mut Option<T>,
        waker: &Waker,
    ) -> Poll<()> {
        if self.capacity == 0 {
            drop(no_preempt);
            return in_copy(slot, |slot| self.poll_rendezvous(side, ticket, slot, waker));
        }
        let Some(mut locked) = self.use_buffer_or_keep_lock(no_preempt, side, slot) else {
            return Poll::Ready(());
        };
        let (lists, values) = locked.parts();
        let list = lists.of(side);
        // The usual wait. It frees nothing, and no turn can hold it up.
        if side != Side::Stream && !values.closed && list.reserved() == 0 && is_own_waker(waker) {
            *ticket = Some(list.push(1, waker.clone()));
            locked.unlock();
            return Poll::Pending;
        }
        in_copy(slot, |slot| self.poll_buffer(locked, side, ticket, slot, waker))
    }

    /// `poll`, for an operation that has a ticket.
    #[inline(always)]
    pub fn resume(
        &self,
        side: Side,
        ticket: &mut Option<Ticket>,
        slot: &mut Option<T>,
        waker: &Waker,
    ) -> Poll<()> {
        if self.capacity == 0 {
            return in_copy(slot, |slot| self.poll_rendezvous(side, ticket, slot, waker));
        }
        let mut locked = self.state.lock();
        let mut state = self.state(&mut locked);
        let is_open = side != Side::Send || !state.values.closed;
        // The usual end of a wait. A stream's turn would reserve nothing.
        if side != Side::Stream && is_open && state.lists.of(side).use_first_turn(ticket) {
            let has_moved = if side == Side::Send { state.push(slot) } else { state.pop(slot) };
            debug_assert!(has_moved, "a turn reserves a value");
            self.unlock_after_transfer(locked, side);
            return Poll::Ready(());
        }
        in_copy(slot, |slot| self.poll_buffer(locked, side, ticket, slot, waker))
    }

    /// Removes a send's offer and clears its ticket if a receiver has taken the value, and returns whether
    /// it did. That changes nothing for any other waiter.
    #[inline(always)]
    fn end_served_offer(&self, ticket: &mut Option<Ticket>) -> bool {
        let mut locked = self.state.lock();
        let offers = &mut locked.parts().1.offers;
        let served = ticket.take_if(|own| offers.stage(*own) == WaiterState::Served);
        let left = served.map(|own| offers.leave(own));
        locked.unlock();
        left.is_some()
    }

    /// `poll` on a channel that has capacity, in every case.
    #[inline(never)]
    fn poll_buffer<'a>(
        &'a self,
        mut locked: Locked<'a, T>,
        side: Side,
        ticket: &mut Option<Ticket>,
        slot: &mut Option<T>,
        waker: &Waker,
    ) -> Poll<()> {
        let mut clone = None;
        let has_ended = loop {
            let mut state = self.state(&mut locked);
            let has_ended = state.use_buffer(side, *ticket, slot) || state.is_refused(side);
            if !has_ended && ticket.is_some_and(|own| state.lists.of(side).sleeps_on(own, waker)) {
                return Poll::Pending;
            }
            if has_ended || clone.is_some() || is_own_waker(waker) {
                break has_ended;
            }
            locked.unlock();
            clone = Some(waker.clone());
            locked = self.state.lock();
        };
        let list = locked.parts().0.of(side);
        let stale = match has_ended {
            true => ticket.take().and_then(|own| list.leave(own).1),
            false => list.wait(ticket, 1, clone.take().unwrap_or_else(|| waker.clone())),
        };
        self.unlock(locked);
        discard(stale);
        discard(clone);
        if has_ended { Poll::Ready(()) } else { Poll::Pending }
    }

    /// `poll` on a channel with no capacity. A send waits as an offer, which a receiver takes.
    #[inline(never)]
    fn poll_rendezvous(
        &self,
        side: Side,
        ticket: &mut Option<Ticket>,
        slot: &mut Option<T>,
        waker: &Waker,
    ) -> Poll<()> {
        // Not in `resume`, which is inlined: there it would slow channels that have capacity.
        if side == Side::Send && ticket.is_some() && self.end_served_offer(ticket) {
            return Poll::Ready(());
        }
        let mut claims = Claims::enclosing(waker);
        let mut clone = (!is_own_waker(waker)).then(|| waker.clone());
        let (mut wakes, mut locked) = (Wakes::default(), self.state.lock());
        let mut state = self.state(&mut locked);
        let has_ended = if side == Side::Send {
            let offers = &state.values.offers;
            state.values.closed
                || ticket.is_some_and(|own| offers.stage(own) == WaiterState::Served)
        } else {
            state.receive((side, *ticket), &claims, slot, &mut wakes) || state.values.is_drained()
        };
        let mut stale = (Claims::default(), None);
        let mut woke_receiver = false;
        if !has_ended {
            let waker = clone.take().unwrap_or_else(|| waker.clone());
            if side == Side::Send {
                stale = offer(&mut state, ticket, slot, waker, &mut claims);
                let asleep = state.lists.sleeping_receivers();
                state.give_turns(&mut wakes);
                woke_receiver = state.lists.sleeping_receivers() < asleep;
            } else {
                let list = state.lists.of(side);
                stale.1 = list.wait(ticket, 1, waker);
                mem::swap(list.data_mut(ticket.expect("it waits")), &mut claims);
            }
        } else if let Some(own) = ticket.take() {
            stale = state.leave(side, own, slot);
        }
        self.unlock_into(locked, &mut wakes);
        if woke_receiver {
            Claims::note_woken_receiver();
        }
        discard(stale.1);
        discard(clone);
        if has_ended { Poll::Ready(()) } else { Poll::Pending }
    }

    /// Ends a wait, and passes on any turn. A send's value is in `slot` afterwards, unless a receiver
    /// has it.
    #[inline(never)]
    pub fn leave(&self, side: Side, ticket: Ticket, slot: &mut Option<T>) {
        let mut locked = self.state.lock();
        let (_claims, stale) = self.state(&mut locked).leave(side, ticket, slot);
        self.unlock(locked);
        discard(stale);
    }

    /// Ends a receive's wait, with the buffered value that is reserved for it if there is one.
    pub fn leave_with_value(&self, ticket: Ticket) -> Option<T> {
        let (mut locked, mut slot) = (self.state.lock(), None);
        let mut state = self.state(&mut locked);
        if state.lists.receivers.has_turn(Some(ticket)) {
            state.pop(&mut slot);
        }
        let (_claims, stale) = state.lists.receivers.leave(ticket);
        self.unlock(locked);
        discard(stale);
        slot
    }

    /// Returns whether it was open.
    pub fn close(&self) -> bool {
        let (mut wakes, mut locked) = (Wakes::default(), self.state.lock());
        let was_open = !mem::replace(&mut locked.parts().1.closed, true);
        self.unlock_into(locked, &mut wakes);
        was_open
    }

    pub fn add_end(&self, side: Side) {
        self.state.lock().parts().1.ends[side as usize] += 1;
    }

    /// Closes the channel when a side's last end goes. Values that nobody can receive are dropped
    /// at once, since they may hold the senders of other channels.
    pub fn remove_end(&self, side: Side) {
        let _unreachable;
        let (mut wakes, mut locked) = (Wakes::default(), self.state.lock());
        let values = locked.parts().1;
        values.ends[side as usize] -= 1;
        if values.ends[side as usize] == 0 {
            values.closed = true;
            _unreachable = (side == Side::Recv).then(|| mem::take(&mut values.buffer));
            self.unlock_into(locked, &mut wakes);
        }
    }
}

/// Lends a copy of `slot` to a call that is not inlined, so that the caller's can stay in registers.
#[inline(always)]
fn in_copy<T>(slot: &mut Option<T>, call: impl FnOnce(&mut Option<T>) -> Poll<()>) -> Poll<()> {
    let mut copy = slot.take();
    let poll = call(&mut copy);
    *slot = copy;
    poll
}

/// Makes or renews a send's offer. Returns what the caller must drop after it unlocks.
#[inline(always)]
fn offer<T>(
    state: &mut ChannelState<'_, T>,
    ticket: &mut Option<Ticket>,
    slot: &mut Option<T>,
    waker: Waker,
    claims: &mut Claims,
) -> (Claims, Option<Waker>) {
    let offers = &mut state.values.offers;
    let stage = ticket.map(|own| offers.stage(own));
    state.values.version += u64::from(stage != Some(WaiterState::Asleep));
    let stale = offers.wait(ticket, 1, waker);
    let offer = offers.data_mut(ticket.expect("it waits"));
    if stage.is_none() {
        offer.value = slot.take();
    }
    let old = mem::take(&mut offer.claims);
    // It was refused during a wrapper's last poll, and is back within that poll. So the poll itself
    // waits for it, as `.wait()` does, and would never end if the wrapper went on refusing.
    if !(stage == Some(WaiterState::Woken) && old.are_of_one_closed_poll(claims)) {
        offer.claims = mem::take(claims);
    }
    (old, stale)
}

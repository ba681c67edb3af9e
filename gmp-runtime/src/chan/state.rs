//! What a channel's lock guards, and who may move a value.
//!
//! A value moves only in a poll that then returns `Ready`. Waiters get [turns](crate::waiters): a
//! turn reserves a value for a receiver, or a place in the buffer for a sender, and a newcomer may
//! have only what is not reserved.
//!
//! An operation works on a slot. A send empties it and a receive fills it. One that ends because the
//! channel is closed leaves it as it was.

use crate::claim::Claims;
use crate::waiters::{Ticket, WaitList, WaiterState, Wakes, shrink_if_sparse};
use std::collections::VecDeque;
use std::task::Waker;
use std::time::Duration;

/// The kinds of waiter, each of which has a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Send,
    Recv,
    /// A receiver that is polled as a `Stream`. It is not told when its caller stops waiting, so its
    /// turns come after those of `Recv`, and keep nothing from a caller that is here now.
    Stream,
}

/// The part that the turn timer shares, and so must be free of the type of the values.
pub(super) struct Lists {
    /// Those that wait for a place in the buffer.
    pub senders: WaitList<Claims>,
    pub receivers: WaitList<Claims>,
    pub streams: WaitList<Claims>,
}

/// What every transfer writes comes last.
#[repr(C)]
pub(super) struct Values<T> {
    /// How many `Sender`s and `Receiver`s exist.
    pub ends: [usize; 2],
    /// The sends that wait on a channel with no capacity.
    pub offers: WaitList<Offer<T>>,
    /// Without capacity, it holds only what `try_send` has promised to waiting receivers.
    pub buffer: VecDeque<T>,
    /// Grows whenever an operation that had to wait may have become possible, other than for good.
    pub version: u64,
    pub closed: bool,
}

pub(super) struct Offer<T> {
    /// `None` once a receiver has taken it.
    pub value: Option<T>,
    pub claims: Claims,
}

impl<T> Default for Offer<T> {
    fn default() -> Self {
        Self { value: None, claims: Claims::default() }
    }
}

impl Lists {
    pub fn new() -> Self {
        Self { senders: WaitList::new(), receivers: WaitList::new(), streams: WaitList::new() }
    }

    #[inline(always)]
    pub fn of(&mut self, side: Side) -> &mut WaitList<Claims> {
        match side {
            Side::Send => &mut self.senders,
            Side::Recv => &mut self.receivers,
            Side::Stream => &mut self.streams,
        }
    }

    #[inline(always)]
    pub fn sleeping_receivers(&self) -> usize {
        self.receivers.asleep() + self.streams.asleep()
    }

    /// A value that a dead receiver has kept may be wanted by the streams, in the other list.
    pub fn tick_receivers(&mut self, wakes: &mut Wakes) -> Option<Duration> {
        let reserved = self.receivers.reserved();
        let pause = self.receivers.tick(wakes);
        if self.receivers.reserved() < reserved {
            self.streams.wake_all(WaiterState::Woken, wakes);
        }
        pause
    }
}

impl<T> Values<T> {
    pub fn new() -> Self {
        let (buffer, offers) = (VecDeque::new(), WaitList::new());
        Self { buffer, closed: false, version: 0, offers, ends: [1, 1] }
    }

    /// How many values there are to receive, reserved or not.
    #[inline(always)]
    pub fn receivable(&self) -> usize {
        self.buffer.len() + self.offers.asleep()
    }

    #[inline(always)]
    pub fn is_drained(&self) -> bool {
        self.closed && self.buffer.is_empty()
    }
}

/// A locked channel.
pub(super) struct ChannelState<'a, T> {
    pub capacity: usize,
    pub lists: &'a mut Lists,
    pub values: &'a mut Values<T>,
}

impl<T> ChannelState<'_, T> {
    /// How many places the buffer has, reserved or not.
    #[inline(always)]
    pub fn room(&self) -> usize {
        self.capacity.saturating_sub(self.values.buffer.len())
    }

    /// Moves a value into or out of the buffer, if the caller has a turn or what it needs is not
    /// reserved. Returns whether it did.
    #[inline(always)]
    pub fn use_buffer(&mut self, side: Side, ticket: Option<Ticket>, slot: &mut Option<T>) -> bool {
        let (len, Lists { senders, receivers, .. }) = (self.values.buffer.len(), &*self.lists);
        if side != Side::Send {
            let has_turn = || side == Side::Recv && receivers.has_turn(ticket);
            return (len > receivers.reserved() || has_turn()) && self.pop(slot);
        }
        let has_place = len + senders.reserved() < self.capacity || senders.has_turn(ticket);
        has_place && !self.values.closed && self.push(slot)
    }

    /// Whether an operation that has moved no value ends all the same.
    #[inline(always)]
    pub fn is_refused(&self, side: Side) -> bool {
        if side == Side::Send { self.values.closed } else { self.values.is_drained() }
    }

    /// Takes a value from the buffer or an offer, as `use_buffer` does. Returns whether it did.
    #[inline(always)]
    pub fn receive(
        &mut self,
        (side, ticket): (Side, Option<Ticket>),
        own: &Claims,
        slot: &mut Option<T>,
        wakes: &mut Wakes,
    ) -> bool {
        let receivers = &self.lists.receivers;
        let may_receive = self.values.receivable() > receivers.reserved()
            || (side == Side::Recv && receivers.has_turn(ticket));
        may_receive && (self.pop(slot) || self.take_offer(own, slot, wakes))
    }

    /// Returns whether there was a value.
    #[inline(always)]
    pub fn push(&mut self, slot: &mut Option<T>) -> bool {
        let Some(value) = slot.take() else { return false };
        self.values.buffer.push_back(value);
        self.values.version += 1;
        true
    }

    /// Returns whether there was a value.
    #[inline(always)]
    pub fn pop(&mut self, slot: &mut Option<T>) -> bool {
        let Some(value) = self.values.buffer.pop_front() else { return false };
        *slot = Some(value);
        self.values.version += 1;
        shrink_if_sparse(&mut self.values.buffer);
        true
    }

    /// Takes the value of the oldest offer that its wrappers allow, and returns whether there was
    /// one. An offer that is not allowed is woken, so that it is made again if its wait goes on.
    #[inline]
    fn take_offer(&mut self, own: &Claims, slot: &mut Option<T>, wakes: &mut Wakes) -> bool {
        let offers = &mut self.values.offers;
        while let Some(ticket) = offers.find_asleep(|offer| !offer.claims.exclude(own)) {
            let offer = offers.data_mut(ticket);
            if offer.claims.take() {
                *slot = offer.value.take();
                offers.wake(ticket, WaiterState::Served, wakes);
                self.values.version += 1;
                return true;
            }
            offers.wake(ticket, WaiterState::Woken, wakes);
        }
        false
    }

    /// Sends though there is no room, for a caller that cannot wait until a receiver has made some. As
    /// in Go, each waiting receiver counts as one more place. The value stays in the buffer, so it is
    /// not lost if that receiver is dropped.
    pub fn promise_to_receiver(&mut self, slot: &mut Option<T>, wakes: &mut Wakes) -> bool {
        let Lists { senders, receivers, .. } = &*self.lists;
        let filled = self.values.buffer.len() + senders.reserved() + senders.asleep();
        if self.capacity > 0 && filled.saturating_sub(receivers.reserved()) < self.capacity {
            return self.push(slot);
        }
        for side in [Side::Recv, Side::Stream] {
            let list = self.lists.of(side);
            while let Some(receiver) = list.find_asleep(|_| true) {
                if list.data_mut(receiver).take() {
                    list.wake(receiver, WaiterState::HasTurn, wakes);
                    return self.push(slot);
                }
                // As for an offer: it may outlive the wrapper that refuses.
                list.wake(receiver, WaiterState::Woken, wakes);
            }
        }
        false
    }

    /// Ends a wait. An offer that has not been taken goes back to `slot`. The rest is for the caller
    /// to drop after it unlocks.
    #[inline(always)]
    pub fn leave(
        &mut self,
        side: Side,
        ticket: Ticket,
        slot: &mut Option<T>,
    ) -> (Claims, Option<Waker>) {
        if side == Side::Send && self.capacity == 0 {
            let (Offer { value, claims }, waker) = self.values.offers.leave(ticket);
            *slot = value;
            return (claims, waker);
        }
        self.lists.of(side).leave(ticket)
    }

    /// Wakes the waiters that a change has left something to do.
    #[inline(always)]
    pub fn give_turns(&mut self, wakes: &mut Wakes) {
        if self.values.closed {
            self.announce_end(wakes);
        }
        if self.lists.senders.asleep() > 0 {
            self.lists.senders.give_turns(self.room(), wakes);
        }
        let (Lists { receivers, streams, .. }, values) = (&mut *self.lists, &mut *self.values);
        if receivers.can_give_turn(values.receivable()) {
            give_receivers_turns(receivers, values.receivable(), values, wakes);
        }
        if streams.asleep() > 0 {
            receivers.note_refusal();
            let left = values.receivable().saturating_sub(receivers.reserved());
            give_receivers_turns(streams, left, values, wakes);
        }
    }

    /// Wakes the waiters of a closed channel that have nothing left to wait for.
    #[cold]
    fn announce_end(&mut self, wakes: &mut Wakes) {
        self.lists.senders.wake_all(WaiterState::Woken, wakes);
        self.values.offers.wake_all(WaiterState::Woken, wakes);
        if self.values.is_drained() {
            self.lists.receivers.wake_all(WaiterState::Woken, wakes);
            self.lists.streams.wake_all(WaiterState::Woken, wakes);
        }
    }
}

/// A select that both sends and receives gets no turn for its own offer, which it could not take.
#[inline(always)]
fn give_receivers_turns<T>(
    list: &mut WaitList<Claims>,
    available: usize,
    values: &mut Values<T>,
    wakes: &mut Wakes,
) {
    let mut can_receive = |claims: &Claims| {
        !values.buffer.is_empty()
            || values.offers.find_asleep(|offer| !offer.claims.exclude(claims)).is_some()
    };
    while list.can_give_turn(available)
        && let Some(receiver) = list.find_asleep(&mut can_receive)
    {
        list.wake(receiver, WaiterState::HasTurn, wakes);
    }
}

//! The one list of waiters, which channels, locks, contexts and sockets share.
//!
//! # The problem
//! A future can be dropped at any wait, or be kept and never polled again, and nobody is told of the
//! second. So whatever is handed to a waiter may never be used.
//!
//! # Turns
//! A waiter is therefore never handed a value or a lock. It is handed a *turn*: it is woken, and
//! what it waits for is reserved. It takes that in its own poll, and that poll returns it. If it is
//! dropped first, the turn goes to the next waiter.
//!
//! # Turns that nobody uses
//! While a turn holds somebody up, a timer calls [`WaitList::tick`]. A turn that is still unused
//! after about 50 ms is taken back. Its waiter keeps its place, in case it is polled again.
//!
//! The waiters behind it may be just as dead, and 50 ms for each would add up. So the list is then
//! *stalled*: it reserves nothing, and wakes ever larger groups of waiters until one of them is
//! polled. That poll starts the turns again. The timer thus needs to know nothing about the channel
//! or lock that owns the list.
//!
//! # Wakers
//! A waker is foreign code. It is cloned before the list is locked, unless it is a G's, and is
//! called or dropped after the list is unlocked. [`Wakes`] keeps it until then.

#![forbid(unsafe_code)]

mod keyed_queue;
mod list;
mod wakes;

pub(crate) use keyed_queue::{KeyedQueue, Ticket, shrink_if_sparse};
pub(crate) use list::{WaitList, WaiterState};
pub(crate) use wakes::{Wakes, discard, wake};

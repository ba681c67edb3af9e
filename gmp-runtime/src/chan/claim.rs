//! The word that lets exactly one arm of a waiting select commit.
//!
//! A waiting select is queued on each of its channels, and all its entries share one claim. A peer
//! may complete one of them only by taking the claim. The select holds the claim itself while it
//! completes an operation or polls a future, and then a peer leaves a mark and moves on. Whoever
//! releases a marked claim looks at all its channels again, and finds what the peer left there.
//!
//! Every access is `Relaxed`. Values and wakers travel under the channels' locks, and a peer uses
//! the claim only under one. A select that has read what the peer wrote, or written over what it
//! read, must get that lock after the peer: otherwise its own access would have come first.

use super::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

const OPEN: u8 = 0;
const HELD: u8 = 1;
/// Held, and a peer has passed over one of the entries.
const MISSED: u8 = 2;
const TAKEN: u8 = 3;

/// Starts open.
#[derive(Debug, Default)]
pub struct Claim(AtomicU8);

/// What a peer found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Take {
    /// The peer must complete the entry before it releases the channel's lock.
    Won,
    /// The select will look again, unless it ends first.
    Busy,
    /// Another arm has committed.
    Lost,
}

impl Claim {
    pub(super) fn take(&self) -> Take {
        let next = |old| match old {
            OPEN => Some(TAKEN),
            HELD => Some(MISSED),
            _ => None,
        };
        match self.0.fetch_update(Relaxed, Relaxed, next) {
            Ok(OPEN) => Take::Won,
            Err(TAKEN) => Take::Lost,
            _ => Take::Busy,
        }
    }

    /// Keeps peers out, unless one has already won.
    #[inline]
    pub(crate) fn hold(&self) -> bool {
        self.0.compare_exchange(OPEN, HELD, Relaxed, Relaxed).is_ok()
    }

    /// Lets peers in again. Returns whether one came meanwhile.
    #[inline]
    pub(crate) fn release(&self) -> bool {
        self.0.swap(OPEN, Relaxed) == MISSED
    }

    #[inline]
    pub(crate) fn is_taken(&self) -> bool {
        self.0.load(Relaxed) == TAKEN
    }
}

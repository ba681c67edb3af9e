//! The word that lets exactly one arm of a waiting select commit.
//!
//! A waiting select is queued on each of its channels, and all its entries share one claim. A peer
//! may complete one of them only by taking the claim. The select holds the claim itself while it
//! completes an operation or polls a future, and then a peer leaves a mark and moves on. Whoever
//! releases a marked claim looks at all its channels again, and finds what the peer left there.
//!
//! Values and wakers travel under the channels' locks. `AcqRel` here only keeps a second look from
//! being ordered before the visit that asked for it.

use super::AtomicU8;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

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
        match self.0.fetch_update(AcqRel, Acquire, next) {
            Ok(OPEN) => Take::Won,
            Err(TAKEN) => Take::Lost,
            _ => Take::Busy,
        }
    }

    /// Keeps peers out, unless one has already won.
    #[inline]
    pub(crate) fn hold(&self) -> bool {
        self.0.compare_exchange(OPEN, HELD, AcqRel, Acquire).is_ok()
    }

    /// Lets peers in again. Returns whether one came meanwhile.
    #[inline]
    pub(crate) fn release(&self) -> bool {
        self.0.swap(OPEN, AcqRel) == MISSED
    }

    #[inline]
    pub(crate) fn is_taken(&self) -> bool {
        self.0.load(Acquire) == TAKEN
    }
}

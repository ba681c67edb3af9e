//! The states of a runtime that take Gs off the fast path.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// Shutdown has begun: Gs are dropped rather than polled.
const CLOSING: u8 = 1;
/// No M may be left to drop Gs, so whoever queues one drops it.
const STOPPED: u8 = 2;
const TRACING: u8 = 4;
/// Scheduling latency is being sampled.
const SAMPLING: u8 = 8;
/// Some G has been given a priority.
const PRIORITIES: u8 = 16;
/// A flight recorder is on.
const RECORDING: u8 = 32;

/// They are one byte, so that a poll tests for all with one branch. It is read before every poll and
/// seldom written, so it has a cache line of its own.
#[derive(Debug, Default)]
#[repr(align(128))]
pub(crate) struct Flags(AtomicU8);

impl Flags {
    #[inline]
    fn has(&self, flags: u8) -> bool {
        self.0.load(Relaxed) & flags != 0
    }

    #[inline]
    pub(super) fn any(&self) -> bool {
        self.has(u8::MAX)
    }

    pub fn is_closing(&self) -> bool {
        self.has(CLOSING)
    }

    pub fn is_stopped(&self) -> bool {
        self.has(STOPPED)
    }

    /// Whether a trace or a flight recorder wants events.
    pub(super) fn wants_events(&self) -> bool {
        self.has(TRACING | RECORDING)
    }

    pub(super) fn is_sampling(&self) -> bool {
        self.has(SAMPLING)
    }

    pub(super) fn begin_closing(&self) {
        self.0.fetch_or(CLOSING, SeqCst);
    }

    pub(super) fn stop(&self) {
        self.0.fetch_or(STOPPED, SeqCst);
    }

    pub fn begin_sampling(&self) {
        if !self.is_sampling() {
            self.0.fetch_or(SAMPLING, Relaxed);
        }
    }

    pub(super) fn has_priorities(&self) -> bool {
        self.has(PRIORITIES)
    }

    /// Whoever comes to hold a G that is queued after this sees the flag.
    pub fn begin_priorities(&self) {
        if !self.has_priorities() {
            self.0.fetch_or(PRIORITIES, Relaxed);
        }
    }

    pub fn set_tracing(&self, on: bool) {
        self.set(TRACING, on);
    }

    pub fn set_recording(&self, on: bool) {
        self.set(RECORDING, on);
    }

    fn set(&self, flag: u8, on: bool) {
        match on {
            true => self.0.fetch_or(flag, SeqCst),
            false => self.0.fetch_and(!flag, SeqCst),
        };
    }
}

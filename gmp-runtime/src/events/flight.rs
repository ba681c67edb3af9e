//! The flight recorder's events, of 16 bytes each.
//!
//! The second word begins with the kind. For a run, it also has the spawn site and the top of the id, and
//! the first word has the rest of the id and the low bits of the time. Any other event has the whole time
//! in its first word. A track that is idle ends with such an event, so a run's time can be completed from
//! that of the event after it.

use super::RecordKind;
use super::ring::Ring;
use crate::g::{Id, Label};
use crate::sys::{self, Ticks};
use gmp_core::{Event, ProcActivity};
use std::collections::TryReserveError;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const KIND_SHIFT: u32 = 62;
const RUN: u64 = 1;
const WAKE: u64 = 2;
const PROC: u64 = 3;

const SITE_BITS: u32 = 45;
/// An id is kept modulo this many bits, of which `ID_LOW_BITS` are in the first word.
const ID_BITS: u32 = 39;
const ID_LOW_BITS: u32 = 22;
/// A run's time is in units of eight ticks, and wraps after some hours.
const TIME_BITS: u32 = 42;
const TIME_SHIFT: u32 = 3;

const ACTIVITIES: [ProcActivity; 5] = [
    ProcActivity::Spinning,
    ProcActivity::Timers,
    ProcActivity::Netpoll,
    ProcActivity::HandOver,
    ProcActivity::Guest,
];
const PLAIN_EVENTS: [Event; 4] =
    [Event::Overflowed, Event::Parked, Event::HandedOff, Event::Preempted];

const OFF: usize = usize::MAX;

/// The bytes of one event.
pub(crate) const EVENT_SIZE: usize = 16;

/// What is read back.
pub(crate) enum FlightEvent {
    Run(Id, Label),
    Wake(Id),
    Proc(Event),
}

/// The flight recorder's part of one track.
#[derive(Debug)]
pub(crate) struct Flight {
    /// The logarithm of the capacity of the ring that is in use, or [`OFF`].
    active: AtomicUsize,
    /// A writer takes no lock, so a ring cannot be freed. It is kept for a later recorder of its size.
    rings: OnceLock<Box<[OnceLock<Ring>; 32]>>,
}

impl Default for Flight {
    fn default() -> Self {
        Self { active: AtomicUsize::new(OFF), rings: OnceLock::new() }
    }
}

fn low(word: u64, bits: u32) -> u64 {
    word & ((1 << bits) - 1)
}

/// An id as the recorder keeps it.
pub(crate) fn shortened(id: Id) -> Id {
    Id(low(id.number(), ID_BITS))
}

impl Flight {
    #[inline]
    fn ring(&self) -> Option<&Ring> {
        let active = self.active.load(Relaxed);
        (active != OFF).then(|| self.rings.get()?.get(active)?.get())?
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.active.load(Relaxed) != OFF
    }

    /// Returns the number that its first event will have.
    pub fn start(&self, capacity_log: u32) -> Result<u64, TryReserveError> {
        let place = &self.rings.get_or_init(Box::default)[capacity_log as usize];
        if place.get().is_none() {
            _ = place.set(Ring::new(1 << capacity_log)?);
        }
        let first = place.get().map_or(0, Ring::written);
        self.active.store(capacity_log as usize, Relaxed);
        Ok(first)
    }

    pub fn stop(&self) {
        self.active.store(OFF, Relaxed);
    }

    #[inline]
    pub fn record_run(&self, g: Id, label: Label) {
        let Some(ring) = self.ring() else { return };
        let (id, time) = (shortened(g).0, low(sys::ticks() >> TIME_SHIFT, TIME_BITS));
        let site_and_id = (id >> ID_LOW_BITS) << SITE_BITS | label.site_bits();
        ring.push([low(id, ID_LOW_BITS) << TIME_BITS | time, RUN << KIND_SHIFT | site_and_id]);
    }

    /// It neither allocates nor waits.
    #[inline]
    pub fn record(&self, what: &RecordKind) {
        let Some(ring) = self.ring() else { return };
        let (kind, rest) = match *what {
            RecordKind::Resume { g: Some((g, label)), .. } => return self.record_run(g, label),
            RecordKind::Wake(g) => (WAKE, shortened(g).0),
            RecordKind::Proc(event) => match encode(event) {
                Some(code) => (PROC, code),
                None => return,
            },
            _ => return,
        };
        ring.push([sys::ticks(), kind << KIND_SHIFT | rest]);
    }

    /// Up to `most` of the latest events from number `from` on, oldest first, and how many before them are
    /// missing.
    pub fn read(&self, from: u64, most: u64) -> (Vec<(Ticks, FlightEvent)>, u64) {
        let Some(ring) = self.ring() else { return Default::default() };
        let first = from.max(ring.written().saturating_sub(most));
        let (pairs, overwritten) = ring.latest(first);
        let mut later = sys::ticks();
        let decode = |[first, second]: [u64; 2]| {
            let (kind, rest) = (second >> KIND_SHIFT, low(second, KIND_SHIFT));
            let event = match kind {
                RUN => {
                    let age = low((later >> TIME_SHIFT).wrapping_sub(first), TIME_BITS);
                    // Two cores may read the counter a little out of order.
                    let is_ahead = age >> (TIME_BITS - 1) == 1 && low(!age, TIME_BITS) < 1 << 20;
                    later = later.saturating_sub(if is_ahead { 0 } else { age << TIME_SHIFT });
                    let id = Id((rest >> SITE_BITS) << ID_LOW_BITS | first >> TIME_BITS);
                    // SAFETY: only `record_run` writes a word of this kind, with a label's bits there.
                    FlightEvent::Run(id, unsafe { Label::from_site_bits(low(rest, SITE_BITS)) })
                }
                WAKE => FlightEvent::Wake(Id(rest)),
                _ => FlightEvent::Proc(decode(rest)),
            };
            later = if kind == RUN { later } else { later.min(first) };
            (later, event)
        };
        let mut events: Vec<_> = pairs.into_iter().map(decode).collect();
        events.reverse();
        (events, first - from + overwritten)
    }
}

/// Steals have the codes from here on, with the victim and the count in the bits above.
const STOLE: u64 = (ACTIVITIES.len() + PLAIN_EVENTS.len()) as u64;

fn plain_events() -> impl Iterator<Item = Event> {
    ACTIVITIES.into_iter().map(Event::Began).chain(PLAIN_EVENTS)
}

fn encode(event: Event) -> Option<u64> {
    match event {
        Event::Stole { victim, count } => {
            Some(STOLE | (victim as u64) << 8 | low(count as u64, 32) << 24)
        }
        _ => plain_events().position(|it| it == event).map(|code| code as u64),
    }
}

fn decode(code: u64) -> Event {
    let (victim, count) = (low(code >> 8, 16) as usize, (code >> 24) as usize);
    plain_events().nth(low(code, 8) as usize).unwrap_or(Event::Stole { victim, count })
}

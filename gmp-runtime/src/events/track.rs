//! A trace's records, and the bounded buffer that a P fills without ever waiting for the thread
//! that empties it.
//!
//! It has two halves, each behind a lock. The collector points recorders at the other half before
//! it locks one, so a recorder that finds its half locked has only to look again.

use crate::g::{Id, Label};
use crate::sys::{self, Ticks};
use crate::util::lock::{Guard, Lock};
use gmp_core::{Event, MachineId};
use gmp_queues::sync::AtomicUsize;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

const OFF: usize = usize::MAX;

/// One event of a trace.
#[derive(Debug)]
pub(crate) struct Record {
    pub at: Ticks,
    pub what: RecordKind,
}

/// What happened. Most of these begin a slice, which lasts until the track's next one, so a switch
/// between Gs reads the clock once.
#[derive(Debug)]
pub(crate) enum RecordKind {
    Run {
        g: Id,
        label: Label,
        name: Option<Arc<str>>,
        machine: u32,
        /// The lengths of the P's queue and the global one.
        queued: [u32; 2],
    },
    /// A thread got a P in the middle of a G, or of a waker if there is none. The G's name is left
    /// out, since a signal handler cannot look it up.
    Resume {
        g: Option<(Id, Label)>,
        machine: MachineId,
    },
    /// A G was spawned or woken.
    Wake(Id),
    Proc(Event),
    /// The buffer was full from here to the next [`RecordKind::Recovered`].
    Dropped(u64),
    Recovered,
}

#[derive(Debug)]
#[repr(align(128))]
pub(crate) struct Track {
    /// The half that takes records, or [`OFF`]. Only the collector writes it. The locks order all
    /// else, and whoever locks a half after the collector sees that this points away from it.
    active: AtomicUsize,
    halves: [Lock<Half>; 2],
}

#[derive(Debug, Default)]
struct Half {
    /// It never grows.
    records: Vec<Record>,
    loss: Option<Loss>,
}

#[derive(Debug)]
struct Loss {
    count: u64,
    from: Ticks,
    until: Ticks,
}

impl Default for Track {
    fn default() -> Self {
        Self { active: AtomicUsize::new(OFF), halves: Default::default() }
    }
}

impl Track {
    /// Records for the one thread that holds this track's P. It neither allocates nor waits.
    #[inline]
    pub fn record(&self, what: impl FnOnce() -> RecordKind) {
        if self.active.load(Relaxed) != OFF {
            self.push(what(), Lock::try_lock);
        }
    }

    /// Records on a track that threads share, and may wait for another of them.
    pub fn record_shared(&self, what: RecordKind) {
        self.push(what, |half| Some(half.lock()));
    }

    #[inline(never)]
    fn push(&self, what: RecordKind, lock: impl Fn(&Lock<Half>) -> Option<Guard<'_, Half>>) {
        loop {
            let active = self.active.load(Relaxed);
            let Some(half) = self.halves.get(active) else { return };
            // A half that has just been collected would deliver this after later records.
            if let Some(mut half) = lock(half)
                && self.active.load(Relaxed) == active
            {
                return half.push(Record { at: sys::ticks(), what });
            }
        }
    }

    /// Starts to take records, at most `capacity` between one collection and the next.
    pub fn open(&self, capacity: usize) {
        for half in &self.halves {
            let records = Vec::with_capacity(capacity);
            half.lock().records = records;
        }
        self.active.store(0, Relaxed);
    }

    /// Passes on, in order, at least every record whose time is before this call. `spare` is empty,
    /// has the track's capacity, and is left so. Only one thread may collect, while the track is open.
    pub fn collect(&self, spare: &mut Vec<Record>, receive: impl FnMut(Record)) {
        let filled = self.active.load(Relaxed);
        self.active.store(1 - filled, Relaxed);
        self.empty(filled, spare, receive);
    }

    /// Stops taking records, passes on the last of them, and frees the buffers.
    pub fn close(&self, mut receive: impl FnMut(Record)) {
        self.active.store(OFF, Relaxed);
        // Only the half that was active holds any.
        (0..2).for_each(|half| self.empty(half, &mut Vec::new(), &mut receive));
    }

    fn empty(&self, half: usize, spare: &mut Vec<Record>, mut receive: impl FnMut(Record)) {
        let loss = {
            let mut half = self.halves[half].lock();
            mem::swap(&mut half.records, spare);
            half.loss.take()
        };
        spare.drain(..).for_each(&mut receive);
        if let Some(Loss { count, from, until }) = loss {
            receive(Record { at: from, what: RecordKind::Dropped(count) });
            receive(Record { at: until, what: RecordKind::Recovered });
        }
    }
}

impl Half {
    #[inline]
    fn push(&mut self, record: Record) {
        if self.records.len() < self.records.capacity() {
            return self.records.push(record);
        }
        let loss = self.loss.get_or_insert(Loss { count: 0, from: record.at, until: record.at });
        (loss.count, loss.until) = (loss.count + 1, record.at);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::thread;

    /// Checks that records numbered from zero arrive in order, with every gap counted.
    #[derive(Default)]
    struct Audit {
        next: usize,
        dropped: u64,
    }

    impl Audit {
        fn receive(&mut self, record: Record) {
            match record.what {
                RecordKind::Wake(Id(number)) => {
                    assert_eq!(number, self.next as u64);
                    self.next += 1;
                }
                RecordKind::Dropped(count) => {
                    self.next += count as usize;
                    self.dropped += count;
                }
                _ => {}
            }
        }
    }

    fn record(track: &Track, numbers: std::ops::Range<usize>) {
        numbers.for_each(|number| track.record(|| RecordKind::Wake(Id(number as u64))));
    }

    #[test]
    fn a_full_buffer_counts_what_it_drops_and_recovers() {
        let (track, mut audit) = (Track::default(), Audit::default());
        track.open(4);
        record(&track, 0..10);
        track.collect(&mut Vec::with_capacity(4), |record| audit.receive(record));
        record(&track, 10..13);
        track.close(|record| audit.receive(record));
        assert_eq!((audit.next, audit.dropped), (13, 6));
    }

    #[test]
    fn a_closed_track_holds_no_memory_and_takes_nothing() {
        let track = Track::default();
        track.open(4);
        track.close(drop);
        track.record(|| unreachable!("the track is off"));
        assert!(track.halves.iter().all(|half| half.lock().records.capacity() == 0));
    }

    #[test]
    fn a_collector_that_stalls_under_its_lock_holds_up_no_recorder() {
        let (track, mut audit) = (Track::default(), Audit::default());
        track.open(4);
        track.collect(&mut Vec::with_capacity(4), drop);
        let stalled = track.halves[0].lock();
        record(&track, 0..3);
        drop(stalled);
        track.close(|record| audit.receive(record));
        assert_eq!(audit.next, 3);
    }

    #[test]
    fn records_keep_their_order_across_racing_collections() {
        const RECORDS: usize = if cfg!(miri) { 200 } else { 500_000 };
        let (track, mut audit) = (Track::default(), Audit::default());
        let mut spare = Vec::with_capacity(64);
        track.open(64);
        thread::scope(|scope| {
            let recorder = scope.spawn(|| record(&track, 0..RECORDS));
            while !recorder.is_finished() {
                track.collect(&mut spare, |record| audit.receive(record));
            }
        });
        track.close(|record| audit.receive(record));
        assert_eq!(audit.next, RECORDS);
    }
}

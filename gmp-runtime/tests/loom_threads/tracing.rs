//! A trace's track, which a P fills while a collector swaps its halves.

#[allow(dead_code, reason = "the models use a part")]
#[path = "../../src/events/track.rs"]
mod track;

use crate::g::Id;
use crate::harness::bounded;
use crate::race;
use std::rc::Rc;
use track::{Record, RecordKind, Track};

/// Every record of a trace is delivered once and in order, across collections that race with it.
#[test]
fn records_keep_their_order_across_collections() {
    bounded(3, || {
        let (track, mut numbers) = (Rc::new(Track::default()), Vec::new());
        let mut receive = |record: Record| match record.what {
            RecordKind::Wake(Id(number)) => numbers.push(number),
            other => panic!("a track with room gave {other:?}"),
        };
        track.open(2);
        let record = |track: &Track| (0..2).for_each(|n| track.record(|| RecordKind::Wake(Id(n))));
        race(&track, &[record], |track| {
            (0..2).for_each(|_| track.collect(&mut Vec::with_capacity(2), &mut receive));
        });
        track.close(receive);
        assert_eq!(numbers, [0, 1]);
    });
}

/// A reader of the flight recorder's ring gets only whole pairs, with none missing between them, however
/// the writer laps it.
#[test]
fn a_reader_of_the_ring_gets_only_whole_pairs() {
    bounded(3, || {
        let write = |ring: &crate::ring::Ring| (1..=3).for_each(|n| ring.push([n, n]));
        race(&Rc::new(crate::ring::Ring::new(2).unwrap()), &[write], |ring| {
            let (pairs, overwritten) = ring.latest(0);
            let numbers = (1..=pairs.len() as u64).rev().map(|n| [overwritten + n; 2]);
            assert_eq!(pairs, Vec::from_iter(numbers));
        });
    });
}

//! Cases in which an edge-triggered poller can come to wait for what is already there.

use crate::common::on_every_runtime;
use crate::support::*;
use gmp_runtime::Runtime;
use gmp_runtime::net::{Async, TcpStream};
use socket2::SockRef;
use std::io::{ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::pin::pin;
use std::sync::Arc;

/// Returns once the poller has dealt with every event so far, since they come in order.
fn let_events_arrive(rt: &Runtime) {
    let (ours, mut theirs) = mixed_pair();
    let reading = rt.block_on(spawn_waiting(read_byte(Arc::new(ours))));
    theirs.write_all(b"x").unwrap();
    rt.block_on(reading).unwrap().unwrap();
}

#[test]
fn hundreds_of_events_between_eagain_and_clearing_lose_no_edge() {
    on_every_runtime(&[1], |rt| {
        // A count of 7 or 8 bits would come back to where it was.
        for events in [1, 128, 256] {
            let (ours, mut theirs) = UnixStream::pair().unwrap();
            let ours = Async::new(ours).unwrap();
            rt.block_on(ours.write_all(b"x")).unwrap();
            let_events_arrive(&rt);
            let mut stalled = false;
            let read = ours.read_with(|mut io| {
                let result = io.read(&mut [0; 1024]);
                if !std::mem::replace(&mut stalled, true) {
                    assert_eq!(result.as_ref().unwrap_err().kind(), ErrorKind::WouldBlock);
                    for event in 1..=events {
                        let signal = Signal::new();
                        let mut drain = pin!(ours.read_with(|mut io| io.read_exact(&mut [0; 2])));
                        // It takes the byte before, and waits for the event of the next.
                        assert!(signal.poll(drain.as_mut()).is_pending(), "event {event}");
                        theirs.write_all(b"x").unwrap();
                        signal.wait();
                    }
                }
                result
            });
            assert_eq!(foreign_block_on(read).unwrap(), 1);
        }
    });
}

/// A stream whose peer has done all of `act`, and whose events have all been delivered.
fn after_peer(
    rt: &Runtime,
    act: impl FnOnce(&std::net::TcpStream),
) -> (TcpStream, std::net::TcpStream) {
    let (ours, theirs) = mixed_pair();
    rt.block_on(ours.write_all(b"x")).unwrap();
    act(&theirs);
    let_events_arrive(rt);
    (ours, theirs)
}

#[test]
fn a_short_read_does_not_hide_the_end_of_the_stream() {
    on_every_runtime(&[1], |rt| {
        let (ours, _theirs) = after_peer(&rt, |mut theirs| {
            theirs.write_all(b"last words").unwrap();
            theirs.shutdown(Shutdown::Write).unwrap();
        });
        assert_eq!(rt.block_on(ours.read_to_end(&mut Vec::new())).unwrap(), 10);
    });
}

#[test]
fn a_read_cut_short_by_urgent_data_does_not_hide_the_rest() {
    on_every_runtime(&[1], |rt| {
        let (ours, _theirs) = after_peer(&rt, |mut theirs| {
            theirs.write_all(b"abc").unwrap();
            SockRef::from(theirs).send_out_of_band(b"!").unwrap();
            theirs.write_all(b"def").unwrap();
        });
        let mut text = [0; 6];
        rt.block_on(ours.read_exact(&mut text)).unwrap();
        assert_eq!(&text, b"abcdef");
    });
}

#[test]
fn more_sockets_than_one_poll_reports_are_all_served() {
    on_every_runtime(&[1], |rt| {
        rt.block_on(async {
            let (mut readers, mut peers) = (Vec::new(), Vec::new());
            for _ in 0..300 {
                let (ours, theirs) = mixed_pair();
                readers.push(spawn_waiting(read_byte(Arc::new(ours))).await);
                peers.push(theirs);
            }
            let writer =
                async move { peers.iter().for_each(|mut peer| peer.write_all(b"x").unwrap()) };
            gmp_runtime::spawn(writer);
            for reader in readers {
                assert_eq!(reader.await.unwrap().unwrap(), b'x');
            }
        });
    });
}

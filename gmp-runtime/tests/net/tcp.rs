//! Connecting, and moving bytes.

use crate::common::on_every_runtime;
use crate::support::*;
use gmp_runtime::net::{TcpListener, TcpStream, ToSocketAddrs};
use gmp_runtime::spawn;
use std::io::{ErrorKind, IoSlice, IoSliceMut, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr};
use std::sync::Arc;

#[test]
fn more_than_the_buffers_hold_is_echoed_intact() {
    let sent = Arc::new(pattern(8 << 20));
    on_every_runtime(&[1, 2], |rt| {
        let (listener, address) = listener();
        rt.spawn(serve_echo(listener));
        rt.block_on(async {
            let stream = Arc::new(TcpStream::connect(address).await.unwrap());
            let (writer, bytes) = (Arc::clone(&stream), Arc::clone(&sent));
            spawn(async move {
                writer.write_all(&bytes).await.unwrap();
                writer.shutdown(Shutdown::Write).unwrap();
            });
            let mut received = vec![7];
            assert_eq!(stream.read_to_end(&mut received).await.unwrap(), sent.len());
            assert!(received[0] == 7 && received[1..] == **sent);
        });
    });
}

#[test]
fn both_ends_know_their_addresses_on_ipv4_and_ipv6() {
    on_every_runtime(&[1], |rt| {
        for host in ["127.0.0.1:0", "[::1]:0"] {
            let listener = match TcpListener::bind(host) {
                Err(error)
                    if host.starts_with('[') && std::net::TcpListener::bind(host).is_err() =>
                {
                    return eprintln!("this system has no IPv6: {error}");
                }
                bound => bound.unwrap(),
            };
            let address = listener.local_addr().unwrap();
            let client = rt.block_on(TcpStream::connect(address.to_string())).unwrap();
            let (server, peer) = rt.block_on(listener.accept()).unwrap();
            assert_eq!(address.is_ipv6(), host.starts_with('['));
            assert_eq!([client.local_addr().unwrap(), server.peer_addr().unwrap()], [peer; 2]);
            assert_eq!(client.peer_addr().unwrap(), address);
            assert!(!client.nodelay().unwrap());
            client.set_nodelay(true).unwrap();
            assert!(client.nodelay().unwrap());
        }
    });
}

#[test]
fn connect_takes_every_form_of_address_and_tries_each() {
    async fn peer(address: impl ToSocketAddrs) -> SocketAddr {
        TcpStream::connect(address).await.unwrap().peer_addr().unwrap()
    }
    on_every_runtime(&[1], |rt| {
        let ((_listener, address), (_taken, refusing)) = (listener(), refusing_port());
        let port = address.port();
        let peers = rt.spawn(async move {
            let name = format!("localhost:{port}");
            [
                peer(name.as_str()).await,
                peer(&name).await,
                peer(("localhost", port)).await,
                peer((String::from("127.0.0.1"), port)).await,
                peer((Ipv4Addr::LOCALHOST, port)).await,
                peer(&[refusing, address, refusing][..]).await,
            ]
        });
        assert_eq!(rt.block_on(peers).unwrap(), [address; 6]);
    });
}

#[test]
fn failures_to_bind_and_connect_are_the_systems_own() {
    on_every_runtime(&[1], |rt| {
        let ((_listener, address), (_taken, refusing)) = (listener(), refusing_port());
        let refused = rt.block_on(TcpStream::connect(refusing)).unwrap_err();
        assert_eq!(refused.raw_os_error(), Some(libc::ECONNREFUSED));
        assert_eq!(TcpListener::bind(address).unwrap_err().raw_os_error(), Some(libc::EADDRINUSE));
        let no_port = rt.block_on(TcpStream::connect("localhost")).unwrap_err();
        let nowhere = rt.block_on(TcpStream::connect(&[address][..0])).unwrap_err();
        assert_eq!([no_port.kind(), nowhere.kind()], [ErrorKind::InvalidInput; 2]);
    });
}

#[test]
fn a_half_closed_stream_still_carries_the_other_direction() {
    on_every_runtime(&[1, 2], |rt| {
        let (client, server) = pair();
        rt.block_on(async {
            let waiting = spawn_waiting(read_byte(Arc::clone(&server))).await;
            client.shutdown(Shutdown::Write).unwrap();
            assert_eq!(waiting.await.unwrap().unwrap_err().kind(), ErrorKind::UnexpectedEof);
            server.write_all(b"!").await.unwrap();
            assert_eq!(read_byte(Arc::clone(&client)).await.unwrap(), b'!');

            let waiting = spawn_waiting(read_byte(Arc::clone(&client))).await;
            client.shutdown(Shutdown::Read).unwrap();
            assert_eq!(waiting.await.unwrap().unwrap_err().kind(), ErrorKind::UnexpectedEof);
        });
    });
}

#[test]
fn a_reset_wakes_readers_and_writers() {
    on_every_runtime(&[1, 2], |rt| {
        let [(reader, first), (writer, second)] = [mixed_pair(), mixed_pair()];
        rt.block_on(async {
            let reading = spawn_waiting(read_byte(Arc::new(reader))).await;
            let writing = spawn_waiting(write_until_it_fails(Arc::new(writer))).await;
            [first, second].into_iter().for_each(reset);
            assert_eq!(reading.await.unwrap().unwrap_err().raw_os_error(), Some(libc::ECONNRESET));
            assert_eq!(writing.await.unwrap().raw_os_error(), Some(libc::ECONNRESET));
        });
    });
}

#[test]
fn peeking_and_empty_buffers_take_nothing() {
    on_every_runtime(&[1], |rt| {
        let (client, server) = pair();
        rt.block_on(async {
            assert_eq!(server.read(&mut []).await.unwrap(), 0);
            server.read_exact(&mut []).await.unwrap();
            client.write_all(&[]).await.unwrap();
            client.write_all(b"abc").await.unwrap();
            let mut buf = [0; 8];
            assert_eq!(server.peek(&mut buf).await.unwrap(), 3);
            assert_eq!(server.peek(&mut buf).await.unwrap(), 3);
            assert_eq!(server.read(&mut buf[3..]).await.unwrap(), 3);
            assert_eq!(&buf, b"abcabc\0\0");
        });
    });
}

#[test]
fn vectored_calls_take_more_buffers_than_the_kernel_does() {
    on_every_runtime(&[1], |rt| {
        let ((client, server), sent) = (pair(), pattern(3000));
        rt.block_on(async {
            let mut slices = vec![IoSlice::new(&[]); 2000];
            slices.extend(sent.chunks(1).map(IoSlice::new));
            let mut unsent = &mut slices[..];
            while !unsent.is_empty() {
                let count = client.write_vectored(unsent).await.unwrap();
                assert_ne!(count, 0);
                IoSlice::advance_slices(&mut unsent, count);
            }
            let mut received = vec![0; sent.len()];
            let mut slices: Vec<_> = received.chunks_mut(1).map(IoSliceMut::new).collect();
            let mut unfilled = &mut slices[..];
            while !unfilled.is_empty() {
                let count = server.read_vectored(unfilled).await.unwrap();
                IoSliceMut::advance_slices(&mut unfilled, count);
            }
            assert_eq!(received, sent);
        });
    });
}

#[test]
fn a_stream_goes_back_to_std_and_on_to_another_runtime() {
    on_every_runtime(&[1], |rt| {
        let (ours, mut theirs) = mixed_pair();
        rt.block_on(ours.write_all(b"a")).unwrap();
        let mut plain = ours.into_std().unwrap();
        assert!(!socket2::SockRef::from(&plain).nonblocking().unwrap());
        plain.write_all(b"b").unwrap();
        drop(rt);
        let ours = TcpStream::from_std(plain).unwrap();
        gmp_runtime::run(async move { ours.write_all(b"c").await }).unwrap();
        let mut text = String::new();
        theirs.read_to_string(&mut text).unwrap();
        assert_eq!(text, "abc");
    });
}

//! Closing a socket, or its runtime, under those who use it.

use crate::common::on_every_runtime;
use crate::support::*;
use gmp_runtime::net::TcpStream;
use gmp_runtime::prelude::*;
use gmp_runtime::{spawn, yield_now};
use std::io::{ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

#[test]
fn close_fails_every_waiter_and_tells_the_peer() {
    on_every_runtime(&[1, 2], |rt| {
        let (ours, mut theirs) = mixed_pair();
        let ours = Arc::new(ours);
        rt.block_on(async {
            // An expired timeout must leave nothing behind for the reads that follow.
            read_byte(Arc::clone(&ours)).timeout(Duration::from_millis(1)).await.unwrap_err();
            let mut waiters = Vec::new();
            for ours in vec![Arc::clone(&ours); 3] {
                waiters.push(spawn_waiting(write_until_it_fails(Arc::clone(&ours))).await);
                waiters.push(spawn_waiting(async { read_byte(ours).await.unwrap_err() }).await);
            }
            ours.close();
            ours.close();
            let mut errors =
                vec![ours.write(b"x").await.unwrap_err(), ours.peer_addr().unwrap_err()];
            for waiter in waiters {
                errors.push(waiter.await.unwrap());
            }
            for error in errors {
                assert_eq!(error.kind(), ErrorKind::NotConnected);
                assert_eq!(error.to_string(), "the socket has been closed");
            }
        });
        assert_ne!(theirs.read_to_end(&mut Vec::new()).unwrap(), 0);
        assert!(Arc::into_inner(ours).unwrap().into_std().is_err());
    });
}

#[test]
fn a_closed_listener_refuses_connections_but_keeps_its_number() {
    // Alone, because a child of another test would hold the listener between fork and exec.
    crate::common::isolated(|builder| {
        let (rt, (listener, address)) = (builder.procs(1).build().unwrap(), listener());
        let listener = Arc::new(listener);
        let acceptor = Arc::clone(&listener);
        rt.block_on(async {
            let accepting = spawn_waiting(async move { acceptor.accept().await }).await;
            listener.close();
            assert_eq!(accepting.await.unwrap().unwrap_err().kind(), ErrorKind::NotConnected);
            let refused = TcpStream::connect(address).await.unwrap_err();
            assert_eq!(refused.kind(), ErrorKind::ConnectionRefused);
        });
        let next = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        assert_ne!(next.as_raw_fd(), listener.as_raw_fd());
    });
}

#[test]
fn a_write_that_races_with_close_reaches_no_other_socket() {
    on_every_runtime(&[2], |rt| {
        for _ in 0..50 {
            let (ours, mut theirs) = mixed_pair();
            let ours = Arc::new(ours);
            let writer = Arc::clone(&ours);
            let failure = rt.spawn(async move {
                loop {
                    writer.write(b"stray").await?;
                }
            });
            theirs.read_exact(&mut [0]).unwrap();
            ours.close();
            let (mut one, mut other) = std::os::unix::net::UnixStream::pair().unwrap();
            let failure: std::io::Result<()> = rt.block_on(failure).unwrap();
            assert_eq!(failure.unwrap_err().kind(), ErrorKind::NotConnected);
            for end in [&mut one, &mut other] {
                end.set_nonblocking(true).unwrap();
                assert_eq!(end.read(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
            }
        }
    });
}

#[test]
fn healthy_sockets_that_reuse_numbers_get_no_broken_ones_events() {
    on_every_runtime(&[2], |rt| {
        let ((listener, address), (_taken, refusing)) = (listener(), refusing_port());
        rt.spawn(serve_echo(listener));
        let breaking = || async move {
            for _ in 0..100 {
                TcpStream::connect(refusing).await.unwrap_err();
                let (ours, theirs) = mixed_pair();
                ours.write_all(b"x").await.unwrap();
                reset(theirs);
                yield_now().await;
            }
        };
        let healthy = || async move {
            for round in 0..100 {
                let stream = Arc::new(TcpStream::connect(address).await.unwrap());
                stream.write_all(&[round]).await.unwrap();
                assert_eq!(read_byte(stream).await.unwrap(), round);
            }
        };
        rt.block_on(async {
            for g in [spawn(breaking()), spawn(healthy()), spawn(breaking()), spawn(healthy())] {
                g.await.unwrap();
            }
        });
    });
}

#[test]
fn io_fails_once_the_runtime_has_shut_down() {
    on_every_runtime(&[1], |rt| {
        let ((used, mut theirs), (unused, _peer)) = (mixed_pair(), pair());
        let (used, handle) = (Arc::new(used), rt.handle().clone());
        rt.block_on(used.write_all(b"x")).unwrap();
        let (signal, mut read) = (Signal::new(), pin!(read_byte(Arc::clone(&used))));
        assert!(signal.poll(read.as_mut()).is_pending());
        rt.block_on(spawn_waiting(read_byte(Arc::clone(&used))));

        assert!(rt.shutdown(Duration::from_secs(30)).is_clean());
        signal.wait();
        theirs.write_all(b"x").unwrap();
        let Poll::Ready(Err(waiting)) = signal.poll(read) else { panic!("it must fail") };
        let later = foreign_block_on(used.write(b"x")).unwrap_err();
        let first_use = handle.block_on(unused.write(b"x")).unwrap_err();
        let lookup = handle.block_on(TcpStream::connect("localhost:0")).unwrap_err();
        for error in [waiting, later, first_use, lookup] {
            assert!(error.to_string().contains("has shut down"), "{error}");
        }
    });
}

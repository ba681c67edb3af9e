//! Loopback sockets work, repeat, and let no timeout fire early.

use crate::common::fewer;
use crate::{HOUR, MS, with_seed};
use gmp_runtime::net::{TcpListener, TcpStream};
use gmp_runtime::prelude::*;
use gmp_runtime::{JoinSet, spawn, time};
use std::collections::BTreeSet;
use std::net::SocketAddr;

fn listen() -> (TcpListener, SocketAddr) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    (TcpListener::from_std(listener).unwrap(), address)
}

/// The order in which three clients finish. Each writes its requests in two pieces, of which TCP would
/// hold the second back.
async fn clients() -> Vec<u8> {
    let (listener, address) = listen();
    spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            spawn(async move {
                let mut request = [0; 2];
                while stream.read_exact(&mut request).await.is_ok() {
                    stream.write_all(&request[..1]).await.unwrap();
                }
            });
        }
    });
    let client = |n| async move {
        let (stream, mut reply) = (TcpStream::connect(address).await.unwrap(), [0]);
        for _ in 0..20 {
            stream.write_all(&[n]).await.unwrap();
            stream.write_all(&[0]).await.unwrap();
            stream.read_exact(&mut reply).timeout(MS).await.unwrap().unwrap();
        }
        reply[0]
    };
    JoinSet::from_iter((0..3).map(|n| spawn(client(n)))).join_all().await
}

#[test]
fn requests_repeat_with_their_seed() {
    let runs = || Vec::from_iter((0..10).map(|seed| with_seed(seed, clients())));
    let first = runs();
    assert_eq!(first, runs());
    assert!(BTreeSet::from_iter(first).len() > 1);
}

#[test]
fn a_large_transfer_takes_no_virtual_time() {
    const BYTES: usize = fewer(40 << 20);
    for seed in 0..5 {
        with_seed(seed, async {
            let (listener, address) = listen();
            spawn(
                async move { TcpStream::connect(address).await?.write_all(&vec![7; BYTES]).await },
            );
            let (mut received, stream) = (Vec::new(), listener.accept().await.unwrap().0);
            stream.read_to_end(&mut received).timeout(MS).await.unwrap().unwrap();
            assert_eq!(received.len(), BYTES);
        });
    }
}

#[test]
fn a_silent_peer_times_out_on_the_virtual_clock() {
    with_seed(0, async {
        let ((_listener, address), began) = (listen(), time::now());
        let stream = TcpStream::connect(address).await.unwrap();
        assert!(stream.read(&mut [0]).timeout(HOUR).await.is_err());
        assert_eq!(time::now() - began, HOUR);
    });
}

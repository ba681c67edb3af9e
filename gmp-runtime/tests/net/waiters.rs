//! Who can wait on a socket, and how they stop.

use crate::common::on_every_runtime;
use crate::support::*;
use gmp_runtime::net::TcpStream;
use gmp_runtime::prelude::*;
use gmp_runtime::spawn;
use std::io::Write;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::Duration;

#[test]
fn many_gs_wait_in_both_directions_of_one_stream() {
    const GS: u8 = 20;
    const EACH: usize = 1 << 16;
    on_every_runtime(&[1, 2], |rt| {
        let (ours, theirs) = pair();
        rt.block_on(async {
            let (mut readers, mut writers) = (Vec::new(), Vec::new());
            socket2::SockRef::from(&*ours).set_send_buffer_size(EACH).unwrap();
            for id in 0..GS {
                readers.push(spawn_waiting(read_byte(Arc::clone(&ours))).await);
                let ours = Arc::clone(&ours);
                writers.push(spawn(async move { ours.write_all(&vec![id; EACH]).await }));
            }
            let ids = Vec::from_iter(0..GS);
            theirs.write_all(&ids).await.unwrap();
            let mut read = Vec::new();
            for reader in readers {
                read.push(reader.await.unwrap().unwrap());
            }
            read.sort_unstable();
            assert_eq!(read, ids);

            let (mut written, mut counts) = (vec![0; ids.len() * EACH], [0; GS as usize]);
            theirs.read_exact(&mut written).await.unwrap();
            written.iter().for_each(|&id| counts[usize::from(id)] += 1);
            assert_eq!(counts, [EACH; GS as usize]);
            for writer in writers {
                writer.await.unwrap().unwrap();
            }
        });
    });
}

#[test]
fn many_gs_accept_on_one_listener() {
    on_every_runtime(&[1, 2], |rt| {
        let (listener, address) = listener();
        let listener = Arc::new(listener);
        rt.block_on(async {
            let mut acceptors = Vec::new();
            for listener in vec![listener; 16] {
                acceptors.push(spawn_waiting(async move { listener.accept().await }).await);
            }
            let clients = [(); 16].map(|()| std::net::TcpStream::connect(address).unwrap());
            let mut unseen = Vec::from_iter(clients.iter().map(|c| c.local_addr().unwrap()));
            for acceptor in acceptors {
                let (_, peer) = acceptor.await.unwrap().unwrap();
                unseen.retain(|&client| client != peer);
            }
            assert_eq!(unseen, []);
        });
    });
}

#[test]
fn a_waiter_keeps_only_its_latest_waker_and_none_once_dropped() {
    on_every_runtime(&[1], |rt| {
        let (ours, _theirs) = pair();
        // Takes the event that a new socket always has.
        rt.block_on(read_byte(Arc::clone(&ours)).timeout(Duration::from_millis(2))).unwrap_err();
        let (old, new) = (Signal::new(), Signal::new());
        let mut reads = Vec::from_iter((0..10).map(|_| Box::pin(read_byte(Arc::clone(&ours)))));
        for signal in [&old, &new, &new] {
            assert!(reads.iter_mut().all(|read| signal.poll(read.as_mut()).is_pending()));
        }
        assert_eq!([Arc::strong_count(&old), Arc::strong_count(&new)], [1, 11]);
        drop(reads);
        assert_eq!(Arc::strong_count(&new), 1);
    });
}

#[test]
fn a_waker_may_use_the_socket_when_it_is_woken_or_dropped() {
    struct Closer(Arc<TcpStream>);
    impl Wake for Closer {
        fn wake(self: Arc<Self>) {}
    }
    impl Drop for Closer {
        fn drop(&mut self) {
            self.0.close();
        }
    }
    on_every_runtime(&[1], |rt| {
        for ending in ["woken", "replaced", "dropped"] {
            let (ours, theirs) = pair();
            let bystander = rt.block_on(spawn_waiting(write_until_it_fails(Arc::clone(&ours))));
            let mut read = Box::pin(read_byte(Arc::clone(&ours)));
            let waker = Waker::from(Arc::new(Closer(ours)));
            assert!(read.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
            drop(waker);
            match ending {
                "woken" => rt.block_on(theirs.write_all(b"x")).unwrap(),
                "replaced" => assert!(Signal::new().poll(read.as_mut()).is_pending()),
                _ => drop(read),
            }
            assert_eq!(rt.block_on(bystander).unwrap().kind(), std::io::ErrorKind::NotConnected);
        }
    });
}

#[test]
fn other_executors_and_runtimes_can_wait_on_a_socket() {
    on_every_runtime(&[1], |rt| {
        let (ours, mut theirs) = mixed_pair();
        let ours = Arc::new(ours);
        rt.block_on(ours.write_all(b"x")).unwrap();

        let (signal, mut read) = (Signal::new(), pin!(read_byte(Arc::clone(&ours))));
        assert!(signal.poll(read.as_mut()).is_pending());
        theirs.write_all(b"a").unwrap();
        signal.wait();
        assert!(matches!(signal.poll(read), Poll::Ready(Ok(b'a'))));

        let elsewhere = gmp_runtime::run(spawn_waiting(read_byte(ours)));
        theirs.write_all(b"b").unwrap();
        assert_eq!(foreign_block_on(elsewhere).unwrap().unwrap(), b'b');
    });
}

#[test]
fn a_plain_thread_gets_the_default_runtime() {
    crate::common::watched("the default runtime", || {
        let (listener, address) = listener();
        let server = thread::spawn(move || {
            foreign_block_on(async { echo(listener.accept().await?.0).await })
        });
        assert_served(address);
        server.join().unwrap().unwrap();
    });
}

#[test]
fn an_accept_times_out_and_the_listener_goes_on() {
    on_every_runtime(&[1, 2], |rt| {
        let (listener, address) = listener();
        rt.block_on(listener.accept().timeout(Duration::from_millis(10))).unwrap_err();
        rt.spawn(serve_echo(listener));
        assert_served(address);
    });
}

#[test]
fn timeouts_that_race_with_transfers_lose_no_byte() {
    const SOON: Duration = Duration::from_micros(2);
    on_every_runtime(&[1, 2], |rt| {
        let ((writer, reader), sent) = (pair(), pattern(1000));
        writer.set_nodelay(true).unwrap();
        let bytes = sent.clone();
        rt.spawn(async move {
            for byte in bytes.chunks(1) {
                while writer.write(byte).timeout(SOON).await.is_err() {}
                gmp_runtime::time::sleep(SOON).await;
            }
        });
        let received = rt.spawn(async move {
            let (mut received, mut buf) = (Vec::new(), [0; 16]);
            loop {
                match reader.read(&mut buf).timeout(SOON).await.map(Result::unwrap) {
                    Ok(0) => return received,
                    Ok(count) => received.extend_from_slice(&buf[..count]),
                    Err(_) => {}
                }
            }
        });
        assert_eq!(rt.block_on(received).unwrap(), sent);
    });
}

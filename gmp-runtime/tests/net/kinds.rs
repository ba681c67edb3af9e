//! UDP, Unix sockets and other descriptors.

use crate::common::on_every_runtime;
use crate::support::*;
use gmp_runtime::net::{Async, UdpSocket, UnixDatagram, UnixListener, UnixStream};
use gmp_runtime::spawn;
use socket2::SockRef;
use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{self as unix, SocketAddr};
use std::sync::Arc;

/// It compiles only if the futures that no test spawns are `Send` too.
fn _futures_are_send(stream: &UnixStream, udp: &UdpSocket, pipe: &Async<io::PipeReader>) {
    fn send(_: impl Future + Send) {}
    send(stream.peek(&mut []));
    send(stream.read_to_end(&mut Vec::new()));
    send(stream.read_vectored(&mut []));
    send(stream.write_vectored(&[]));
    send(udp.connect("localhost:0"));
    send(udp.peek(&mut []));
    send(pipe.read_exact(&mut []));
}

#[test]
fn udp_keeps_datagrams_apart_and_names_their_sender() {
    on_every_runtime(&[1, 2], |rt| {
        let [server, client] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
        let (to, from) = (server.local_addr().unwrap(), client.local_addr().unwrap());
        rt.block_on(async {
            let serving = spawn_waiting(async move {
                let mut buf = [0; 8];
                for _ in 0..3 {
                    let peeked = server.peek_from(&mut buf).await?;
                    let (count, peer) = server.recv_from(&mut buf).await?;
                    assert_eq!([peeked, (count, peer)], [(count, from); 2]);
                    server.send_to(&buf[..count], peer).await?;
                }
                io::Result::Ok(())
            })
            .await;
            client.connect(to).await.unwrap();
            for datagram in ["ab", "", "longer than eight"] {
                client.send(datagram.as_bytes()).await.unwrap();
            }
            for expected in ["ab", "", "longer t"] {
                let mut buf = [0; 32];
                assert_eq!(client.peek(&mut buf).await.unwrap(), expected.len());
                let count = client.recv(&mut buf).await.unwrap();
                assert_eq!(&buf[..count], expected.as_bytes());
            }
            serving.await.unwrap().unwrap();
        });
    });
}

#[test]
fn a_refused_datagram_wakes_the_receiver_with_the_error() {
    on_every_runtime(&[1], |rt| {
        let [client, deaf] = [(); 2].map(|()| Arc::new(UdpSocket::bind("127.0.0.1:0").unwrap()));
        rt.block_on(async {
            // Connected to itself, it keeps the port but refuses everybody else.
            deaf.connect(deaf.local_addr().unwrap()).await.unwrap();
            client.connect(deaf.local_addr().unwrap()).await.unwrap();
            let receiver = Arc::clone(&client);
            let receiving = spawn_waiting(async move { receiver.recv(&mut [0]).await }).await;
            client.send(b"x").await.unwrap();
            assert_eq!(receiving.await.unwrap().unwrap_err().kind(), ErrorKind::ConnectionRefused);
        });
    });
}

#[test]
fn unix_streams_connect_by_path_and_by_abstract_name() {
    on_every_runtime(&[1, 2], |rt| {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("socket");
        let name = SocketAddr::from_abstract_name(path.to_str().unwrap()).unwrap();
        rt.block_on(async {
            assert_eq!(UnixStream::connect(&path).await.unwrap_err().kind(), ErrorKind::NotFound);
            let too_long = UnixStream::connect("x".repeat(200)).await.unwrap_err();
            assert_eq!(too_long.kind(), ErrorKind::InvalidInput);
            for listener in [UnixListener::bind(&path), UnixListener::bind_addr(&name)] {
                let greet =
                    async { listener?.accept().await?.0.write_all(&pattern(1 << 20)).await };
                spawn_waiting(greet).await;
            }
            for stream in [UnixStream::connect(&path).await, UnixStream::connect_addr(&name).await]
            {
                let mut received = Vec::new();
                stream.unwrap().read_to_end(&mut received).await.unwrap();
                assert!(received == pattern(1 << 20));
            }
        });
    });
}

#[test]
fn a_unix_connect_waits_for_room_in_the_backlog() {
    on_every_runtime(&[1], |rt| {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("socket");
        let listener = UnixListener::bind(&path).unwrap();
        SockRef::from(&listener).listen(0).unwrap();
        rt.block_on(async {
            let _fills_it = UnixStream::connect(&path).await.unwrap();
            let connecting = spawn_waiting(UnixStream::connect(path.clone())).await;
            listener.accept().await.unwrap();
            let stream = connecting.await.unwrap().unwrap();
            assert_eq!(stream.peer_addr().unwrap().as_pathname(), Some(&*path));
        });
    });
}

#[test]
fn a_unix_datagram_waits_for_room_in_a_queue_that_others_filled() {
    on_every_runtime(&[1], |rt| {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("socket");
        let receiver = UnixDatagram::bind(&path).unwrap();
        let mut queued = 0;
        // Each sender also has a limit of its own, so the queue is full when a new one fails.
        while let filler = unix::UnixDatagram::unbound().unwrap()
            && filler.set_nonblocking(true).and_then(|()| filler.send_to(b"-", &path)).is_ok()
        {
            queued += 1;
        }
        rt.block_on(async {
            let send = async move { UnixDatagram::unbound()?.send_to(b"late", path).await };
            let sending = spawn_waiting(send).await;
            for expected in std::iter::repeat_n(1, queued).chain([4]) {
                assert_eq!(receiver.recv(&mut [0; 8]).await.unwrap(), expected);
            }
            assert_eq!(sending.await.unwrap().unwrap(), 4);
        });
    });
}

#[test]
fn a_unix_datagram_pair_keeps_order_under_back_pressure() {
    on_every_runtime(&[1, 2], |rt| {
        let (sender, receiver) = UnixDatagram::pair().unwrap();
        rt.spawn(async move {
            for number in 0..2000_u32 {
                sender.send(&number.to_le_bytes()).await.unwrap();
            }
        });
        rt.block_on(async {
            for number in 0..2000_u32 {
                let mut buf = [0; 4];
                receiver.recv_from(&mut buf).await.unwrap();
                assert_eq!(buf, number.to_le_bytes());
            }
        });
    });
}

#[test]
fn a_pipe_is_pollable_and_a_file_is_refused() {
    on_every_runtime(&[1, 2], |rt| {
        let (reader, writer) = io::pipe().unwrap();
        let (reader, writer) = (Async::new(reader).unwrap(), Async::new(writer).unwrap());
        rt.block_on(async {
            spawn(async move { writer.write_all(&pattern(1 << 20)).await });
            let mut received = Vec::new();
            reader.read_to_end(&mut received).await.unwrap();
            assert!(received == pattern(1 << 20));
            reader.close();
            assert_eq!(reader.read(&mut [0]).await.unwrap_err().kind(), ErrorKind::NotConnected);

            let file = Async::new(tempfile::tempfile().unwrap()).unwrap();
            assert_eq!(file.read(&mut [0]).await.unwrap_err().raw_os_error(), Some(libc::EPERM));
        });
    });
}

#[test]
fn a_value_that_swaps_its_descriptor_harms_no_other_socket() {
    struct SwapsDescriptor([unix::UnixStream; 2], Cell<usize>);
    impl AsFd for SwapsDescriptor {
        fn as_fd(&self) -> BorrowedFd<'_> {
            self.0[self.1.get()].as_fd()
        }
    }
    on_every_runtime(&[1], |rt| {
        let fickle =
            Async::new(SwapsDescriptor(unix::UnixStream::pair().unwrap().into(), Cell::new(0)))
                .unwrap();
        rt.block_on(fickle.write_with(|fickle| Ok(fickle.1.replace(1)))).unwrap();
        // The first end stays in the kernel's set, and its events carry a token that is out of date.
        let SwapsDescriptor([_first, second], _) = fickle.into_inner();
        let (listener, address) = listener();
        rt.spawn(serve_echo(listener));
        drop(second);
        assert_served(address);
    });
}

#[test]
fn shutting_a_datagram_socket_down_ends_its_receives_once_it_is_empty() {
    on_every_runtime(&[1], |rt| {
        rt.block_on(async {
            let (near, far) = UnixDatagram::pair().unwrap();
            let far = std::sync::Arc::new(far);
            let (one, other) = (far.clone(), far.clone());
            let receive = spawn_waiting(async move { one.recv(&mut [0]).await }).await;
            let from = spawn_waiting(async move { other.recv_from(&mut [0]).await }).await;
            far.shutdown(std::net::Shutdown::Read).unwrap();
            assert_eq!((receive.await.unwrap().unwrap(), from.await.unwrap().unwrap().0), (0, 0));

            far.send(b"last").await.unwrap();
            near.shutdown(std::net::Shutdown::Read).unwrap();
            assert_eq!(near.recv(&mut [0; 8]).await.unwrap(), 4);
            assert_eq!(near.peek(&mut [0; 8]).await.unwrap(), 0);
        });
    });
}

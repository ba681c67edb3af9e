//! Our streams behind both crates' read and write traits.

use crate::common::waiters::Manual;
use crate::fixture::on_a_runtime;
use futures_util::future::join;
use gmp_runtime::net::{Async, TcpListener, TcpStream, UnixStream};
use gmp_runtime::prelude::*;
use std::io::{ErrorKind, IoSlice, IoSliceMut};

async fn tcp_pair() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let near = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    socket2::SockRef::from(&near).set_send_buffer_size(1 << 16).unwrap();
    (near, listener.accept().await.unwrap().0)
}

async fn unix_pair() -> (UnixStream, UnixStream) {
    UnixStream::pair().unwrap()
}

/// More than a socket holds, so that both sides have to wait.
fn payload() -> Vec<u8> {
    (0..=250).collect::<Vec<u8>>().repeat(4000)
}

macro_rules! suite {
    ($module:ident, $io:path, $end:ident) => {
        mod $module {
            use super::*;
            use io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
            use $io as io;

            async fn write_payload(mut writer: impl AsyncWrite + Unpin) {
                let payload = payload();
                let mut slices: Vec<_> = payload.chunks(300).map(IoSlice::new).collect();
                slices.insert(0, IoSlice::new(&[]));
                let first = writer.write_vectored(&slices).await.unwrap();
                assert!(first > 300, "only the first buffer was written");
                assert_eq!(writer.write(&[]).await.unwrap(), 0);
                writer.write_all(&payload[first..]).await.unwrap();
                writer.$end().await.unwrap();
            }

            async fn read_payload(mut reader: impl AsyncRead + Unpin) {
                let mut received = Vec::new();
                assert_eq!(reader.read(&mut []).await.unwrap(), 0);
                reader.read_to_end(&mut received).await.unwrap();
                assert!(received == payload());
            }

            suite!(tcp, tcp_pair);
            suite!(unix, unix_pair);

            #[test]
            fn a_pipe_carries_a_payload() {
                on_a_runtime(|rt| {
                    let (reader, writer) = std::io::pipe().unwrap();
                    let writing = rt.spawn(write_payload(Async::new(writer).unwrap()));
                    rt.block_on(read_payload(Async::new(reader).unwrap()));
                    writing.wait().unwrap();
                });
            }
        }
    };
    ($kind:ident, $pair:ident) => {
        mod $kind {
            use super::{AsyncReadExt, AsyncWriteExt, read_payload, write_payload};
            use super::{ErrorKind, Manual, Wait, io, join, on_a_runtime, $pair};

            #[test]
            fn a_whole_stream_carries_a_payload() {
                on_a_runtime(|rt| {
                    let (mut near, far) = rt.block_on($pair());
                    rt.block_on(join(write_payload(&mut near), read_payload(far)));
                });
            }

            #[test]
            fn borrowed_and_owned_halves_wait_at_the_same_time() {
                on_a_runtime(|rt| {
                    let (near, far) = rt.block_on($pair());
                    let (mut reader, mut writer) = far.into_split();
                    let echo = rt.spawn(async move { io::copy(&mut reader, &mut writer).await });
                    let (reader, writer) = (&near).split();
                    rt.block_on(join(write_payload(writer), read_payload(reader)));
                    echo.wait().unwrap().unwrap();
                });
            }

            #[test]
            fn closing_wakes_a_reader_and_fails_a_writer() {
                on_a_runtime(|rt| {
                    let (near, _far) = rt.block_on($pair());
                    let ((mut reader, mut writer), mut buf) = (near.into_split(), [0]);
                    let reading = rt.block_on(async { Manual::waiting(reader.read(&mut buf)) });
                    writer.as_ref().close();
                    assert_eq!(reading.finish().unwrap_err().kind(), ErrorKind::NotConnected);
                    let refused = writer.write(b"x").wait().unwrap_err();
                    assert_eq!(refused.kind(), ErrorKind::NotConnected);
                });
            }
        }
    };
}

suite!(futures_io, futures_util::io, close);
suite!(tokio_io, tokio::io, shutdown);

#[test]
fn a_vectored_read_fills_several_buffers() {
    on_a_runtime(|rt| {
        let ((near, mut far), mut parts) = (rt.block_on(unix_pair()), [[0; 2]; 2]);
        rt.block_on(near.write_all(b"abcd")).unwrap();
        let mut slices = parts.each_mut().map(|part| IoSliceMut::new(part));
        rt.block_on(futures_util::AsyncReadExt::read_vectored(&mut far, &mut slices)).unwrap();
        assert_eq!(parts, [*b"ab", *b"cd"]);
    });
}

#[test]
fn only_halves_of_one_stream_reunite_and_then_it_still_writes() {
    on_a_runtime(|rt| {
        let (near, far) = rt.block_on(tcp_pair());
        let ((near_reader, near_writer), (far_reader, far_writer)) =
            (near.into_split(), far.into_split());
        let gmp_runtime::net::ReuniteError(near_reader, far_writer) =
            near_reader.reunite(far_writer).unwrap_err();
        let near = near_reader.reunite(near_writer).unwrap();
        let far = far_reader.reunite(far_writer).unwrap();
        rt.block_on(near.write_all(b"x")).unwrap();
        assert_eq!(rt.block_on(far.read(&mut [0; 2])).unwrap(), 1);
    });
}

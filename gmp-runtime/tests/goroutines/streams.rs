use crate::common::on_every_runtime;
use crate::stackful;
use gmp_runtime::net::{TcpListener, TcpStream, UnixStream};
use gmp_runtime::prelude::*;
use std::io::{self, ErrorKind, IoSlice, IoSliceMut, Read, Write};
use std::net::Shutdown;
use std::sync::Arc;
use std::time::Duration;

#[test]
fn std_io_copies_more_than_the_buffers_hold() {
    on_every_runtime(&[1, 2], |rt| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = rt.block_on(TcpStream::connect(listener.local_addr().unwrap())).unwrap();
        let echo = stackful(&rt, move || {
            let (stream, _) = listener.accept().wait()?;
            io::copy(&mut stream.blocking(), &mut stream.blocking())
        });
        let sent: Arc<[u8]> = (0..=250).cycle().take(8 << 20).collect();
        let (client, mut received) = (Arc::new(client), Vec::new());
        let (stream, bytes) = (Arc::clone(&client), Arc::clone(&sent));
        let writer = rt.go(move || {
            stream.blocking().write_all(&bytes)?;
            stream.shutdown(Shutdown::Write)
        });
        client.blocking().read_to_end(&mut received).unwrap();
        writer.wait().unwrap().unwrap();
        assert_eq!(echo.wait().unwrap().unwrap(), 8 << 20);
        assert!(received == *sent);
    });
}

#[test]
fn a_timeout_loses_no_bytes() {
    on_every_runtime(&[1], |rt| {
        let exchange = || {
            let (near, far) = UnixStream::pair().unwrap();
            let mut reader = far.blocking().read_timeout(Duration::from_millis(1));
            let mut writer = near.blocking().write_timeout(Duration::ZERO);
            assert_eq!(reader.read(&mut [0]).unwrap_err().kind(), ErrorKind::TimedOut);
            let mut written = 0;
            let full = loop {
                match writer.write_vectored(&[IoSlice::new(b"ab"), IoSlice::new(&[0; 4000])]) {
                    Ok(count) => written += count,
                    Err(error) => break error,
                }
            };
            assert_eq!(full.kind(), ErrorKind::TimedOut);
            drop(near);
            let (mut reader, mut head) = (far.blocking().read_timeout(Duration::MAX), [0; 2]);
            assert_eq!(reader.read_vectored(&mut [IoSliceMut::new(&mut head)]).unwrap(), 2);
            assert_eq!((&head, reader.read_to_end(&mut Vec::new()).unwrap()), (b"ab", written - 2));
        };
        rt.go(exchange).wait().unwrap();
        stackful(&rt, exchange).wait().unwrap();
    });
}

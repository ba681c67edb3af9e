//! Round trips over loopback TCP, with both ends in the runtime.

use std::io;
use std::net::{Ipv4Addr, TcpListener};

use super::sum_joined;
use crate::contender::Runtime;
use crate::measure::{Metrics, Stopwatch};

const CONNECTIONS: u64 = 64;
pub(super) const MESSAGE_BYTES: usize = 64;
const BUFFER_BYTES: usize = 1024;

pub(super) async fn run<R: Runtime>(size: u64) -> io::Result<Metrics> {
    let each = size.div_ceil(CONNECTIONS);
    let (clients, servers) = connect::<R>()?;
    let servers: Vec<_> = servers.into_iter().map(|stream| R::spawn(serve::<R>(stream))).collect();

    let watch = Stopwatch::start();
    let clients: Vec<_> = (clients.into_iter().zip(0..))
        .map(|(stream, client)| R::spawn(ask::<R>(stream, client * each, each)))
        .collect();
    let trips = sum_joined::<R>(clients).await;
    let metrics = watch.per_op(trips);

    assert_eq!(trips, each * CONNECTIONS);
    assert_eq!(sum_joined::<R>(servers).await, trips * MESSAGE_BYTES as u64);
    Ok(metrics)
}

type Streams<R> = Vec<<R as Runtime>::Stream>;

/// Connecting is not timed, so `std` does it for every runtime.
fn connect<R: Runtime>() -> io::Result<(Streams<R>, Streams<R>)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let adopt = |stream: std::net::TcpStream| {
        stream.set_nodelay(true)?;
        stream.set_nonblocking(true)?;
        R::adopt(stream)
    };
    let pair = |_| {
        let client = std::net::TcpStream::connect(listener.local_addr()?)?;
        Ok((adopt(client)?, adopt(listener.accept()?.0)?))
    };
    (0..CONNECTIONS).map(pair).collect()
}

/// Returns the number of bytes echoed.
pub(super) async fn serve<R: Runtime>(mut stream: R::Stream) -> u64 {
    let (mut buffer, mut echoed) = ([0; BUFFER_BYTES], 0);
    loop {
        let length = R::read(&mut stream, &mut buffer).await.expect("the server reads");
        if length == 0 {
            return echoed;
        }
        R::write_all(&mut stream, &buffer[..length]).await.expect("the server writes");
        echoed += length as u64;
    }
}

/// Each message carries its own number. Returns how many came back unchanged.
async fn ask<R: Runtime>(mut stream: R::Stream, first: u64, trips: u64) -> u64 {
    let (mut message, mut buffer, mut intact) = ([b'.'; MESSAGE_BYTES], [0; BUFFER_BYTES], 0);
    for number in first..first + trips {
        message[..size_of::<u64>()].copy_from_slice(&number.to_le_bytes());
        R::write_all(&mut stream, &message).await.expect("the client writes");
        let mut filled = 0;
        while filled < MESSAGE_BYTES {
            let read = R::read(&mut stream, &mut buffer[filled..]).await.expect("the client reads");
            assert_ne!(read, 0, "the server hung up");
            filled += read;
        }
        intact += u64::from(buffer[..filled] == message);
    }
    intact
}

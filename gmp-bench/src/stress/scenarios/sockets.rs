//! Sockets, on loopback and in pairs.

use crate::inject::Fault;
use crate::ledger::Token;
use crate::plan::{pick, up_to};
use crate::world::{OnDrop, World, dawdle};
use fastrand::Rng;
use gmp_runtime::net::{TcpListener, TcpStream, UnixDatagram, UnixStream};
use gmp_runtime::prelude::*;
use std::io;
use std::net::Shutdown;
use std::sync::Arc;

/// The value, or `None` for an error that shutdown or an injected fault explains.
fn excused<T>(world: &World, result: io::Result<T>) -> Option<T> {
    let rates = world.plan.rates;
    let explained = || world.is_closing() || rates.has(Fault::NoEpoll) || rates.has(Fault::NoStack);
    result.inspect_err(|error| assert!(explained(), "{error}")).ok()
}

/// Starts a G that does I/O, and whose output is 0 if that fails.
macro_rules! start_io {
    ($world:ident, $rng:ident, |$own:ident| $body:block) => {{
        let (inner, mut $own) = ($world.clone(), $rng.fork());
        $world.start(&mut $rng, async move {
            let result: io::Result<usize> = async move $body.await;
            excused(&inner, result).unwrap_or(0)
        })
    }};
}

async fn tcp_pair() -> io::Result<(TcpStream, TcpStream)> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let client = TcpStream::connect(listener.local_addr()?).await?;
    let (server, _) = listener.accept().await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    Ok((client, server))
}

/// A writer, an echo and a reader move bytes intact, at times more than the buffers hold.
pub async fn echo(world: World, mut rng: Rng) {
    macro_rules! over {
        ($pair:expr) => {{
            let Some((client, server)) = excused(&world, $pair) else { return };
            let (reader, total) = (Arc::new(client), pick(&mut rng, &[1usize, 3000, 600_000]));
            let (writer, hang_up) = (Arc::clone(&reader), Arc::clone(&reader));
            let finish = Arc::clone(&reader);
            let finish = OnDrop(move || drop(finish.shutdown(Shutdown::Write)));
            let hang_up = OnDrop(move || hang_up.close());
            let writing = start_io!(world, rng, |own| {
                let (_finish, mut sent) = (finish, 0);
                while sent < total {
                    let end = total.min(sent + own.usize(1..=total.div_ceil(8)));
                    writer.write_all(&(sent..end).map(byte_at).collect::<Vec<_>>()).await?;
                    sent = end;
                    dawdle(&mut own).await;
                }
                Ok(1)
            });
            let echoing = start_io!(world, rng, |own| {
                let mut buf = vec![0; 1 + total / 20];
                while let count @ 1.. = server.read(&mut buf).await? {
                    server.write_all(&buf[..count]).await?;
                    dawdle(&mut own).await;
                }
                Ok(1)
            });
            let reading = start_io!(world, rng, |own| {
                let (_hang_up, mut buf, mut seen) = (hang_up, vec![0; 1 + total / 10], 0);
                loop {
                    let (read, limit) = (reader.read(&mut buf), up_to(&mut own, 300));
                    let read = if own.bool() { Ok(read.await) } else { read.timeout(limit).await };
                    let Ok(read) = read else { continue };
                    let count @ 1.. = read? else { return Ok(seen) };
                    let expected = (seen..seen + count).map(byte_at);
                    assert!(buf[..count].iter().copied().eq(expected), "the bytes changed");
                    seen += count;
                    drop(Token::new());
                }
            });
            let written = world.join_all(vec![writing, echoing]).await;
            if let (Some(2), Some(seen @ 1..)) = (written, world.join_all(vec![reading]).await) {
                assert_eq!(seen, total, "the bytes that came back");
            }
        }};
    }
    if rng.bool() { over!(tcp_pair().await) } else { over!(UnixStream::pair()) }
}

fn byte_at(offset: usize) -> u8 {
    (offset % 251) as u8
}

/// Each datagram is answered before the next is sent, so a single lost event is a hang.
pub async fn datagrams(world: World, mut rng: Rng) {
    let Some((near, far)) = excused(&world, UnixDatagram::pair()) else { return };
    let (ends, laps) = ([Arc::new(near), Arc::new(far)], rng.u8(1..40));
    let mut players = Vec::new();
    for side in 0..2 {
        let (end, peer) = (Arc::clone(&ends[side]), Arc::clone(&ends[1 - side]));
        // A datagram socket is not told that its peer has gone.
        let mut abandon = Abandon(Some(peer));
        players.push(start_io!(world, rng, |own| {
            for lap in 0..laps {
                let (mut buf, _token) = ([0], Token::new());
                end.send(&[lap]).await?;
                assert_eq!((end.recv(&mut buf).await?, buf), (1, [lap]));
                dawdle(&mut own).await;
            }
            abandon.disarm();
            Ok(0)
        }));
    }
    world.join_all(players).await;
}

struct Abandon(Option<Arc<UnixDatagram>>);

impl Abandon {
    fn disarm(&mut self) {
        self.0 = None;
    }
}

impl Drop for Abandon {
    fn drop(&mut self) {
        self.0.iter().for_each(|peer| peer.close());
    }
}

/// Closing a socket fails every read, whether it is waiting, registering or yet to begin.
pub async fn close_under_readers(world: World, mut rng: Rng) {
    let Some((stream, _peer)) = excused(&world, UnixStream::pair()) else { return };
    let (stream, mut readers) = (Arc::new(stream), Vec::new());
    let close = OnDrop(|| stream.close());
    for _ in 0..rng.u8(1..6) {
        let stream = Arc::clone(&stream);
        readers.push(start_io!(world, rng, |own| {
            dawdle(&mut own).await;
            match stream.read(&mut [0]).await.expect_err("nothing is written") {
                error if error.kind() == io::ErrorKind::NotConnected => Ok(0),
                error => Err(error),
            }
        }));
        dawdle(&mut rng).await;
    }
    drop(close);
    world.join_all(readers).await;
}

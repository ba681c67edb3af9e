//! Making a TCP connection. Go: `dial.go` and `doDialTCP`.

use super::TcpStream;
use super::address::Addresses;
use crate::driver::Direction;
use crate::{sys, time};
use gmp_core::tuning::{DIAL_HEAD_START, DIAL_RETRIES};
use socket2::SockRef;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::iter;
use std::net::{self, SocketAddr};
use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;

/// The first connection to succeed, or else the error of the last address.
pub(super) async fn dial(Addresses { first, others }: Addresses) -> io::Result<TcpStream> {
    if others.is_empty() {
        return connect(first).await;
    }
    let mut untried = alternate_families(first, others).into_iter().enumerate();
    let (mut attempts, mut head_start) = (Vec::new(), None::<time::Sleep>);
    let mut last_failure: Option<(usize, io::Error)> = None;
    poll_fn(|cx| {
        loop {
            let is_due =
                head_start.as_mut().is_none_or(|sleep| Pin::new(sleep).poll(cx).is_ready());
            if is_due && let Some((number, address)) = untried.next() {
                attempts.push((number, Box::pin(connect(address))));
                head_start = (untried.len() > 0).then(|| time::sleep(DIAL_HEAD_START));
            }
            let ended = attempts.iter_mut().enumerate().find_map(|(at, (_, attempt))| {
                let Poll::Ready(result) = attempt.as_mut().poll(cx) else { return None };
                Some((at, result))
            });
            match ended {
                Some((_, Ok(stream))) => return Poll::Ready(Ok(stream)),
                Some((at, Err(error))) => {
                    let (number, _) = attempts.remove(at);
                    if last_failure.as_ref().is_none_or(|(last, _)| number > *last) {
                        last_failure = Some((number, error));
                    }
                    head_start = None;
                }
                // The new head start has yet to be polled.
                None if is_due && untried.len() > 0 => {}
                None if attempts.is_empty() => {
                    return Poll::Ready(Err(last_failure.take().expect("an attempt failed").1));
                }
                None => return Poll::Pending,
            }
        }
    })
    .await
}

/// Takes IPv6 and IPv4 addresses in turn, so that a family with no route costs one head start.
fn alternate_families(first: SocketAddr, others: Vec<SocketAddr>) -> Vec<SocketAddr> {
    let (mut next, mut after): (VecDeque<_>, VecDeque<_>) =
        iter::once(first).chain(others).partition(|it| it.is_ipv6() == first.is_ipv6());
    Vec::from_iter(iter::from_fn(|| {
        let address = next.pop_front().or_else(|| after.pop_front());
        std::mem::swap(&mut next, &mut after);
        address
    }))
}

/// The kernel may find no free port for a moment. Or it may choose the very port that is being
/// called, on which nobody listens, and then the socket connects to itself.
async fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    let mut retries = 0..DIAL_RETRIES;
    loop {
        let error = match connect_once(address).await {
            Ok((stream, peer)) if stream.local_addr()? != peer => return Ok(stream),
            Ok((stream, _)) => {
                // Otherwise it would keep a server from that port for a minute.
                let _ = SockRef::from(&stream).set_linger(Some(Duration::ZERO));
                io::Error::from_raw_os_error(libc::ECONNREFUSED)
            }
            Err(error) if error.kind() == ErrorKind::AddrNotAvailable => error,
            Err(error) => return Err(error),
        };
        if retries.next().is_none() {
            return Err(error);
        }
    }
}

/// Also gives the peer's address, which is not `address` if that is unspecified.
async fn connect_once(address: SocketAddr) -> io::Result<(TcpStream, SocketAddr)> {
    let socket = sys::socket::start_connecting(&address.into())?;
    sys::socket::keep_alive(&socket);
    let stream = TcpStream::from_nonblocking(socket);
    // After a failed attempt Linux says that there is no peer, and macOS that the call is invalid.
    let outcome = |io: &net::TcpStream| {
        io.peer_addr().or_else(|error| {
            let pending = error.kind() == ErrorKind::NotConnected;
            let otherwise = if pending { ErrorKind::WouldBlock.into() } else { error };
            Err(io.take_error()?.unwrap_or(otherwise))
        })
    };
    let peer = stream.0.run(Direction::Write, outcome).await?;
    Ok((stream, peer))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn families_alternate_and_each_keeps_its_order() {
        let all = ["[::1]:1", "[::1]:2", "[::1]:3", "[::1]:4", "127.0.0.1:5", "127.0.0.1:6"];
        let all = all.map(|address| address.parse::<SocketAddr>().unwrap());
        let order = alternate_families(all[0], all[1..].to_vec());
        assert_eq!(Vec::from_iter(order.iter().map(SocketAddr::port)), [1, 5, 2, 6, 3, 4]);
    }
}

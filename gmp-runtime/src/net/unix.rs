//! Unix domain sockets.

use super::shared::{datagram, delegate, socket, stream};
use crate::driver::Direction;
use crate::g::budget;
use crate::{sys, time};
use std::future::poll_fn;
use std::io;
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::{self, SocketAddr};
use std::path::Path;
use std::time::Duration;

const FIRST_PAUSE: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

/// Repeats `attempt`, less and less often, while it would block. The kernel sends no event when
/// room appears in the queue of a socket that ours is not connected to.
async fn until_there_is_room<R, F>(mut attempt: impl FnMut() -> F) -> io::Result<R>
where
    F: Future<Output = io::Result<R>>,
{
    let mut pause = FIRST_PAUSE;
    loop {
        match attempt().await {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            result => return result,
        }
        time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(2 * pause);
    }
}

/// A bad path spends budget like any other failure.
async fn address_of(path: impl AsRef<Path>) -> io::Result<SocketAddr> {
    poll_fn(|cx| budget::spend(cx)).await;
    SocketAddr::from_pathname(path)
}

socket! {
    /// A Unix socket that accepts connections. Its file stays when it is dropped, as in `std`.
    UnixListener(net::UnixListener), SocketAddr
}

impl UnixListener {
    /// Creates a socket file at `path` and listens there.
    pub fn bind(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::from_std(net::UnixListener::bind(path)?)
    }

    /// Listens at an address, which may be an abstract name.
    pub fn bind_addr(address: &SocketAddr) -> io::Result<Self> {
        Self::from_std(net::UnixListener::bind_addr(address)?)
    }

    /// Waits for a connection. Dropping the future loses none.
    pub async fn accept(&self) -> io::Result<(UnixStream, SocketAddr)> {
        self.0.run(Direction::Read, Self::accept_now).await
    }

    pub(super) fn accept_now(listener: &net::UnixListener) -> io::Result<(UnixStream, SocketAddr)> {
        let (stream, peer) = listener.accept()?;
        Ok((UnixStream::from_std(stream)?, peer))
    }
}

socket! {
    /// A Unix stream connection. Every method takes `&self`, so Gs can share one in an `Arc`.
    UnixStream(net::UnixStream), SocketAddr
}

stream!(UnixStream, SocketAddr);

impl UnixStream {
    /// Connects to the listener at `path`, and waits while its backlog is full.
    pub async fn connect(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::connect_addr(&address_of(path).await?).await
    }

    /// [`connect`](Self::connect) to an address, which may be an abstract name.
    pub async fn connect_addr(address: &SocketAddr) -> io::Result<Self> {
        let attempt = || async {
            poll_fn(|cx| budget::spend(cx)).await;
            let socket = sys::socket::start_connecting(&sys::socket::unix_address(address)?)?;
            Ok(Self::from_nonblocking(socket))
        };
        until_there_is_room(attempt).await
    }

    /// Two unnamed sockets, connected to each other.
    pub fn pair() -> io::Result<(Self, Self)> {
        let (one, other) = net::UnixStream::pair()?;
        Ok((Self::from_std(one)?, Self::from_std(other)?))
    }
}

socket! {
    /// A Unix datagram socket. Any number of Gs can send and receive on one.
    UnixDatagram(net::UnixDatagram), SocketAddr
}

datagram!(UnixDatagram, SocketAddr);

impl UnixDatagram {
    /// Creates a socket file at `path` and receives there.
    pub fn bind(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::from_std(net::UnixDatagram::bind(path)?)
    }

    /// Receives at an address, which may be an abstract name.
    pub fn bind_addr(address: &SocketAddr) -> io::Result<Self> {
        Self::from_std(net::UnixDatagram::bind_addr(address)?)
    }

    /// A socket with no address.
    pub fn unbound() -> io::Result<Self> {
        Self::from_std(net::UnixDatagram::unbound()?)
    }

    /// Two unnamed sockets, connected to each other.
    pub fn pair() -> io::Result<(Self, Self)> {
        let (one, other) = net::UnixDatagram::pair()?;
        Ok((Self::from_std(one)?, Self::from_std(other)?))
    }

    /// Sends one datagram to the socket at `path`, and waits while its queue is full.
    pub async fn send_to(&self, buf: &[u8], path: impl AsRef<Path>) -> io::Result<usize> {
        self.send_to_addr(buf, &address_of(path).await?).await
    }

    /// [`send_to`](Self::send_to) an address, such as one from [`recv_from`](Self::recv_from).
    pub async fn send_to_addr(&self, buf: &[u8], address: &SocketAddr) -> io::Result<usize> {
        until_there_is_room(|| self.0.attempt(|io| io.send_to_addr(buf, address))).await
    }

    delegate! {
        /// Makes `path` the target of [`send`](Self::send), and the only source of datagrams.
        fn connect(path: impl AsRef<Path>) -> ();
        /// [`connect`](Self::connect) to an address, which may be an abstract name.
        fn connect_addr(address: &SocketAddr) -> ();
        /// Ends receiving, sending or both.
        fn shutdown(how: Shutdown) -> ();
    }
}

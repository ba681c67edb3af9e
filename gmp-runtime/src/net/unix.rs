//! Unix domain sockets.

use super::shared::{datagram, delegate, socket, stream};
use crate::context::budget;
use crate::driver::Direction;
use crate::{sys, time};
use gmp_core::tuning::UNIX_DIAL_PAUSES;
use std::future::poll_fn;
use std::io;
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::{self, SocketAddr};
use std::path::Path;

/// Repeats `attempt`, less and less often, while it would block. The kernel sends no event when
/// room appears in the queue of a socket that ours is not connected to.
async fn until_there_is_room<R, F>(mut attempt: impl FnMut() -> F) -> io::Result<R>
where
    F: Future<Output = io::Result<R>>,
{
    let mut pause = UNIX_DIAL_PAUSES[0];
    loop {
        match attempt().await {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            result => return result,
        }
        time::sleep(pause).await;
        pause = UNIX_DIAL_PAUSES[1].min(2 * pause);
    }
}

/// A bad path spends budget like any other failure.
async fn address_of(path: impl AsRef<Path>) -> io::Result<SocketAddr> {
    poll_fn(|cx| budget::spend(cx)).await;
    SocketAddr::from_pathname(path)
}

socket! {
    /// A Unix socket that accepts connections. Its file stays when it is dropped, as in `std`.
    ///
    /// ```
    /// use gmp_runtime::net::{UnixListener, UnixStream};
    /// use gmp_runtime::prelude::*;
    ///
    /// # let directory = tempfile::tempdir()?;
    /// # let path = directory.path().join("socket");
    /// let listener = UnixListener::bind(&path)?;
    /// let client = UnixStream::connect(&path).wait()?;
    /// let (stream, _peer) = listener.accept().wait()?;
    /// assert_eq!(stream.local_addr()?.as_pathname(), client.peer_addr()?.as_pathname());
    /// # std::io::Result::Ok(())
    /// ```
    UnixListener(net::UnixListener), SocketAddr
}

impl UnixListener {
    /// Creates a socket file at `path` and listens there.
    ///
    /// # Errors
    /// If `path` is too long, or the OS refuses, as it does if the file exists.
    pub fn bind(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::from_std(net::UnixListener::bind(path)?)
    }

    /// Listens at an address, which may be an abstract name.
    ///
    /// # Errors
    /// The OS's, such as [`AddrInUse`](io::ErrorKind::AddrInUse).
    pub fn bind_addr(address: &SocketAddr) -> io::Result<Self> {
        Self::from_std(net::UnixListener::bind_addr(address)?)
    }

    /// Waits for a connection. Dropping the future loses none.
    ///
    /// # Errors
    /// Those of [any operation](crate::net#errors).
    pub async fn accept(&self) -> io::Result<(UnixStream, SocketAddr)> {
        self.0.run(Direction::Read, Self::accept_now).await
    }

    pub(super) fn accept_now(listener: &net::UnixListener) -> io::Result<(UnixStream, SocketAddr)> {
        let (stream, peer) = listener.accept().map_err(sys::socket::skip_failed_connection)?;
        Ok((UnixStream::from_std(stream)?, peer))
    }
}

socket! {
    /// A Unix stream connection. Every method takes `&self`, so Gs can share one in an `Arc`.
    ///
    /// ```
    /// use gmp_runtime::{net::UnixStream, prelude::*};
    ///
    /// let (near, far) = UnixStream::pair()?;
    /// gmp_runtime::spawn(async move { near.write_all(b"ping").await });
    /// let mut word = [0; 4];
    /// far.read_exact(&mut word).wait()?;
    /// assert_eq!(&word, b"ping");
    /// # std::io::Result::Ok(())
    /// ```
    UnixStream(net::UnixStream), SocketAddr
}

stream!(UnixStream, SocketAddr);

impl UnixStream {
    /// Connects to the listener at `path`, and waits while its backlog is full.
    ///
    /// # Errors
    /// If `path` is too long, or the OS refuses, as it does if nobody listens there.
    pub async fn connect(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::connect_addr(&address_of(path).await?).await
    }

    /// [`connect`](Self::connect) to an address, which may be an abstract name.
    ///
    /// # Errors
    /// If `address` has no name, or the OS refuses.
    pub async fn connect_addr(address: &SocketAddr) -> io::Result<Self> {
        let attempt = || async {
            poll_fn(|cx| budget::spend(cx)).await;
            let socket = sys::socket::start_connecting(&sys::socket::unix_address(address)?)?;
            Ok(Self::from_nonblocking(socket))
        };
        until_there_is_room(attempt).await
    }

    /// Two unnamed sockets, connected to each other.
    ///
    /// # Errors
    /// The OS's, if it cannot make a socket.
    pub fn pair() -> io::Result<(Self, Self)> {
        let (one, other) = net::UnixStream::pair()?;
        Ok((Self::from_std(one)?, Self::from_std(other)?))
    }
}

socket! {
    /// A Unix datagram socket. Any number of Gs can send and receive on one.
    ///
    /// ```
    /// use gmp_runtime::{net::UnixDatagram, prelude::*};
    ///
    /// let (near, far) = UnixDatagram::pair()?;
    /// near.send(b"one").wait()?;
    /// near.send(b"another").wait()?;
    /// assert_eq!(far.recv(&mut [0; 16]).wait()?, 3);
    /// # std::io::Result::Ok(())
    /// ```
    UnixDatagram(net::UnixDatagram), SocketAddr
}

datagram!(UnixDatagram, SocketAddr, SocketAddr::from_pathname(""));

impl UnixDatagram {
    /// Creates a socket file at `path` and receives there.
    ///
    /// # Errors
    /// If `path` is too long, or the OS refuses, as it does if the file exists.
    pub fn bind(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::from_std(net::UnixDatagram::bind(path)?)
    }

    /// Receives at an address, which may be an abstract name.
    ///
    /// # Errors
    /// The OS's, such as [`AddrInUse`](io::ErrorKind::AddrInUse).
    pub fn bind_addr(address: &SocketAddr) -> io::Result<Self> {
        Self::from_std(net::UnixDatagram::bind_addr(address)?)
    }

    /// A socket with no address.
    ///
    /// # Errors
    /// The OS's, if it cannot make a socket.
    pub fn unbound() -> io::Result<Self> {
        Self::from_std(net::UnixDatagram::unbound()?)
    }

    /// Two unnamed sockets, connected to each other.
    ///
    /// # Errors
    /// The OS's, if it cannot make a socket.
    pub fn pair() -> io::Result<(Self, Self)> {
        let (one, other) = net::UnixDatagram::pair()?;
        Ok((Self::from_std(one)?, Self::from_std(other)?))
    }

    /// Sends one datagram to the socket at `path`, and waits while its queue is full.
    ///
    /// # Errors
    /// If `path` is too long, or those of [any operation](crate::net#errors).
    pub async fn send_to(&self, buf: &[u8], path: impl AsRef<Path>) -> io::Result<usize> {
        self.send_to_addr(buf, &address_of(path).await?).await
    }

    /// [`send_to`](Self::send_to) an address, such as one from [`recv_from`](Self::recv_from).
    ///
    /// # Errors
    /// Those of [any operation](crate::net#errors).
    pub async fn send_to_addr(&self, buf: &[u8], address: &SocketAddr) -> io::Result<usize> {
        until_there_is_room(|| self.0.attempt(|io| io.send_to_addr(buf, address))).await
    }

    delegate! {
        /// Makes `path` the target of [`send`](Self::send), and the only source of datagrams.
        fn connect(path: impl AsRef<Path>) -> ();
        /// [`connect`](Self::connect) to an address, which may be an abstract name.
        fn connect_addr(address: &SocketAddr) -> ();
        /// Ends receiving, sending or both. A receive that would wait gives 0 bytes from then on.
        fn shutdown(how: Shutdown) -> ();
    }
}

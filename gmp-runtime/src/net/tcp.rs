//! TCP.

use super::address::{Addresses, ToSocketAddrs};
use super::dial::dial;
use super::shared::{delegate, socket, stream};
use crate::driver::Direction;
use crate::sys;
use std::io::{self, ErrorKind};
use std::net::{self, SocketAddr};
use std::os::fd::AsFd;

socket! {
    /// A TCP socket that accepts connections. Any number of Gs can accept on one.
    ///
    /// ```
    /// use gmp_runtime::{net::TcpListener, prelude::*};
    ///
    /// let listener = TcpListener::bind("127.0.0.1:0")?;
    /// let client = std::net::TcpStream::connect(listener.local_addr()?)?;
    /// let (_stream, peer) = listener.accept().wait()?;
    /// assert_eq!(peer, client.local_addr()?);
    /// # std::io::Result::Ok(())
    /// ```
    TcpListener(net::TcpListener), SocketAddr, sys::socket::keep_alive
}

impl TcpListener {
    /// Listens on the first of the addresses that can be bound, with `SO_REUSEADDR` and the longest
    /// backlog that the system allows. A name is looked up in place, inside
    /// [`blocking`](crate::blocking).
    ///
    /// # Errors
    /// If `address` is malformed or names nothing, or else the OS's error for the last one tried.
    pub fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        let addresses = Addresses::resolve_in_place(address)?;
        addresses.try_each(sys::socket::listen).map(Self::from_nonblocking)
    }

    /// Waits for a connection. Dropping the future loses none, and the listener is still usable
    /// after an error such as running out of descriptors. A connection that failed before it could be
    /// accepted is passed over. The others have [keep-alive](crate::net#keep-alive) on.
    ///
    /// # Errors
    /// Those of [any operation](crate::net#errors).
    pub async fn accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        self.0.run(Direction::Read, Self::accept_now).await
    }

    pub(super) fn accept_now(listener: &net::TcpListener) -> io::Result<(TcpStream, SocketAddr)> {
        let (socket, peer) =
            sys::socket::accept(listener.as_fd()).map_err(sys::socket::skip_failed_connection)?;
        let not_ip = || io::Error::new(ErrorKind::InvalidInput, "the listener is not a TCP socket");
        Ok((TcpStream::from_nonblocking(socket), peer.as_socket().ok_or_else(not_ip)?))
    }
}

socket! {
    /// A TCP connection. Every method takes `&self`, so Gs can share one in an `Arc`.
    ///
    /// ```
    /// use gmp_runtime::{net::TcpStream, prelude::*};
    /// use std::io::{Write, read_to_string};
    ///
    /// let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
    /// let stream = TcpStream::connect(listener.local_addr()?).wait()?;
    /// stream.set_nodelay(true)?;
    /// stream.write_all(b"awaited, ").wait()?;
    /// write!(stream.blocking(), "and in blocking style")?;
    /// stream.shutdown(std::net::Shutdown::Write)?;
    /// assert_eq!(read_to_string(listener.accept()?.0)?, "awaited, and in blocking style");
    /// # std::io::Result::Ok(())
    /// ```
    TcpStream(net::TcpStream), SocketAddr
}

stream!(TcpStream, SocketAddr);

impl TcpStream {
    /// Returns the first connection that succeeds. Each address has 250 ms to itself, or until it
    /// fails, and then the next is tried beside it, IPv6 and IPv4 in turn (RFC 8305). A name is looked
    /// up on a G of its own.
    ///
    /// The connection has [keep-alive](crate::net#keep-alive) on, and is never one to itself.
    ///
    /// # Errors
    /// If `address` is malformed or names nothing, or else the OS's error for the last one tried.
    pub async fn connect(address: impl ToSocketAddrs) -> io::Result<Self> {
        dial(Addresses::resolve(address).await?).await
    }

    delegate! {
        /// Whether `TCP_NODELAY` is set.
        fn nodelay() -> bool;
        /// Sets `TCP_NODELAY`, which sends small writes at once. It starts off, as in `std`.
        fn set_nodelay(nodelay: bool) -> ();
        /// The time to live of outgoing packets.
        fn ttl() -> u32;
        /// Sets the time to live of outgoing packets.
        fn set_ttl(ttl: u32) -> ();
    }
}

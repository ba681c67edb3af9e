//! TCP.

use super::address::{Addresses, ToSocketAddrs};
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
    TcpListener(net::TcpListener), SocketAddr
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
    /// after an error such as running out of descriptors.
    ///
    /// # Errors
    /// Those of [any operation](crate::net#errors).
    pub async fn accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        self.0.run(Direction::Read, Self::accept_now).await
    }

    pub(super) fn accept_now(listener: &net::TcpListener) -> io::Result<(TcpStream, SocketAddr)> {
        let (socket, peer) = sys::socket::accept(listener.as_fd())?;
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
    /// Tries each address in turn, and returns the first connection or the last error. A name is
    /// looked up on a G of its own.
    ///
    /// # Errors
    /// If `address` is malformed or names nothing, or else the OS's error for the last one tried.
    pub async fn connect(address: impl ToSocketAddrs) -> io::Result<Self> {
        let Addresses { first, others } = Addresses::resolve(address).await?;
        let mut result = Self::connect_to(first).await;
        for address in others {
            if result.is_err() {
                result = Self::connect_to(address).await;
            }
        }
        result
    }

    async fn connect_to(address: SocketAddr) -> io::Result<Self> {
        let stream = Self::from_nonblocking(sys::socket::start_connecting(&address.into())?);
        // After a failed attempt Linux says that there is no peer, and macOS that the call is invalid.
        let outcome = |io: &net::TcpStream| {
            io.peer_addr().or_else(|error| {
                let pending = error.kind() == ErrorKind::NotConnected;
                let otherwise = if pending { ErrorKind::WouldBlock.into() } else { error };
                Err(io.take_error()?.unwrap_or(otherwise))
            })
        };
        stream.0.run(Direction::Write, outcome).await?;
        Ok(stream)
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

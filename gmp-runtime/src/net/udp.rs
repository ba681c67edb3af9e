//! UDP.

use super::address::{Addresses, ToSocketAddrs};
use super::shared::{datagram, delegate, socket};
use crate::driver::Direction;
use std::io;
use std::net::{self, SocketAddr};
use std::os::fd::AsFd;

socket! {
    /// A UDP socket. Any number of Gs can send and receive on one.
    ///
    /// ```
    /// use gmp_runtime::{net::UdpSocket, prelude::*};
    ///
    /// let (near, far) = (UdpSocket::bind("127.0.0.1:0")?, UdpSocket::bind("127.0.0.1:0")?);
    /// near.send_to(b"ping", far.local_addr()?).wait()?;
    /// assert_eq!(far.recv_from(&mut [0; 16]).wait()?, (4, near.local_addr()?));
    /// # std::io::Result::Ok(())
    /// ```
    UdpSocket(net::UdpSocket), SocketAddr
}

datagram!(UdpSocket, SocketAddr, Err(io::ErrorKind::NotConnected.into()));

impl UdpSocket {
    /// Binds to the first of the addresses that allows it. A name is looked up in place, inside
    /// [`blocking`](crate::blocking).
    ///
    /// # Errors
    /// If `address` is malformed or names nothing, or else the OS's error for the last one tried.
    pub fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        Self::from_std(Addresses::resolve_in_place(address)?.try_each(net::UdpSocket::bind)?)
    }

    /// Makes the first of the addresses that allows it the target of [`send`](Self::send), and the
    /// only source of datagrams.
    ///
    /// # Errors
    /// If `address` is malformed or names nothing, or else the OS's error for the last one tried.
    pub async fn connect(&self, address: impl ToSocketAddrs) -> io::Result<()> {
        let addresses = Addresses::resolve(address).await?;
        self.0.attempt(|io| addresses.try_each(|address| io.connect(address))).await
    }

    /// Sends one datagram to the first of the addresses.
    ///
    /// # Errors
    /// If `address` is malformed or names nothing, or those of [any operation](crate::net#errors).
    pub async fn send_to(&self, buf: &[u8], address: impl ToSocketAddrs) -> io::Result<usize> {
        let address = Addresses::resolve(address).await?.first;
        self.0.run(Direction::Write, |io| io.send_to(buf, address)).await
    }

    /// [`peek`](Self::peek), with the sender's address.
    ///
    /// # Errors
    /// Those of [any operation](crate::net#errors).
    pub async fn peek_from(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.0.receive(|io| io.peek_from(buf), || Err(io::ErrorKind::NotConnected.into())).await
    }

    delegate! {
        /// Whether `SO_BROADCAST` is set.
        fn broadcast() -> bool;
        /// Sets `SO_BROADCAST`, which allows sending to a broadcast address.
        fn set_broadcast(broadcast: bool) -> ();
        /// The time to live of outgoing datagrams.
        fn ttl() -> u32;
        /// Sets the time to live of outgoing datagrams.
        fn set_ttl(ttl: u32) -> ();
    }
}

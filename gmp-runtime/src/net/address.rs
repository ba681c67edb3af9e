//! Turning what callers pass as an address into socket addresses.

use crate::context::budget;
use crate::driver::Ended;
use crate::{blocking, spawn};
use sealed::{Sealed, Target};
use std::future::poll_fn;
use std::io;
use std::net::ToSocketAddrs as _;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};

/// An address, or a name to look up: the same types as [`std::net::ToSocketAddrs`] covers.
///
/// It is a trait of its own so that a literal can be told from a name without blocking, and a
/// borrowed name can be copied to the G that looks it up.
///
/// ```
/// use gmp_runtime::net::TcpListener;
///
/// TcpListener::bind("127.0.0.1:0")?;
/// TcpListener::bind((std::net::Ipv4Addr::LOCALHOST, 0))?;
/// # std::io::Result::Ok(())
/// ```
pub trait ToSocketAddrs: Sealed {}

impl<T: Sealed + ?Sized> ToSocketAddrs for T {}

mod sealed {
    use std::net::SocketAddr;

    #[derive(Debug)]
    pub enum Target {
        One(SocketAddr),
        Many(Vec<SocketAddr>),
        /// With no port beside it, the port is in the text.
        Name(String, Option<u16>),
    }

    pub trait Sealed {
        fn target(&self) -> Target;
    }
}

macro_rules! literals {
    ($($literal:ty),*) => {$(
        impl Sealed for $literal {
            fn target(&self) -> Target {
                Target::One((*self).into())
            }
        }
    )*};
}

literals!(SocketAddr, SocketAddrV4, SocketAddrV6, (IpAddr, u16), (Ipv4Addr, u16), (Ipv6Addr, u16));

impl Sealed for str {
    fn target(&self) -> Target {
        self.parse().map_or_else(|_| Target::Name(self.to_owned(), None), Target::One)
    }
}

impl Sealed for String {
    fn target(&self) -> Target {
        self.as_str().target()
    }
}

impl Sealed for (&str, u16) {
    fn target(&self) -> Target {
        let (host, port) = *self;
        match host.parse::<IpAddr>() {
            Ok(ip) => (ip, port).target(),
            Err(_) => Target::Name(host.to_owned(), Some(port)),
        }
    }
}

impl Sealed for (String, u16) {
    fn target(&self) -> Target {
        (self.0.as_str(), self.1).target()
    }
}

impl Sealed for [SocketAddr] {
    fn target(&self) -> Target {
        Target::Many(self.to_vec())
    }
}

impl<T: Sealed + ?Sized> Sealed for &T {
    fn target(&self) -> Target {
        T::target(self)
    }
}

/// Never empty. One literal needs no allocation.
pub(super) struct Addresses {
    pub first: SocketAddr,
    pub others: Vec<SocketAddr>,
}

impl Addresses {
    /// Looks a name up on a G of its own, so that the caller can stop waiting.
    pub async fn resolve(address: impl ToSocketAddrs) -> io::Result<Self> {
        // What follows may fail without ever reaching a socket.
        poll_fn(|cx| budget::spend(cx)).await;
        match address.target() {
            name @ Target::Name(..) => {
                // Not `spawn_blocking`, since a runtime's drop need not wait for a lookup.
                spawn(async { blocking(|| Self::of(name)) }).await.map_err(|_| Ended::ShutDown)?
            }
            literal => Self::of(literal),
        }
    }

    /// Looks a name up on this thread.
    pub fn resolve_in_place(address: impl ToSocketAddrs) -> io::Result<Self> {
        match address.target() {
            name @ Target::Name(..) => blocking(|| Self::of(name)),
            literal => Self::of(literal),
        }
    }

    fn of(target: Target) -> io::Result<Self> {
        let mut all = match target {
            Target::One(first) => return Ok(Self { first, others: Vec::new() }),
            Target::Many(all) => all.into_iter(),
            Target::Name(name, None) => name.to_socket_addrs()?,
            Target::Name(host, Some(port)) => (host, port).to_socket_addrs()?,
        };
        let none = || io::Error::new(io::ErrorKind::InvalidInput, "there is no address to try");
        Ok(Self { first: all.next().ok_or_else(none)?, others: all.collect() })
    }

    /// The first success, or else the last error.
    pub fn try_each<R>(
        self,
        mut attempt: impl FnMut(SocketAddr) -> io::Result<R>,
    ) -> io::Result<R> {
        let first = attempt(self.first);
        self.others.into_iter().fold(first, |result, address| result.or_else(|_| attempt(address)))
    }
}

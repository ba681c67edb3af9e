//! Sockets shaped like `std`'s, on which a waiting G holds no thread.
//!
//! ```
//! use gmp_runtime::net::{TcpListener, TcpStream};
//!
//! gmp_runtime::run(async {
//!     let listener = TcpListener::bind("127.0.0.1:0")?;
//!     let address = listener.local_addr()?;
//!     gmp_runtime::spawn(async move {
//!         let (stream, _peer) = listener.accept().await?;
//!         stream.write_all(b"hello").await
//!     });
//!     let mut greeting = Vec::new();
//!     TcpStream::connect(address).await?.read_to_end(&mut greeting).await?;
//!     assert_eq!(greeting, b"hello");
//!     std::io::Result::Ok(())
//! })?;
//! # std::io::Result::Ok(())
//! ```
//!
//! Every operation takes `&self`, and any number of Gs can wait on one socket in each direction.
//!
//! A socket belongs to the runtime that is [current](crate::Handle::current) when one of its
//! futures is first polled. From then on any thread or executor can use it, until that runtime shuts
//! down and its I/O fails.
//!
//! With the `futures-io` or `tokio-io` feature, streams have that crate's `AsyncRead` and
//! `AsyncWrite` and can be split into halves, and listeners are `Stream`s.
//!
//! # Keep-alive
//! A TCP connection from `connect` or `accept` probes a peer that has been silent for 15 s, every
//! 15 s, and fails after 9 probes with no answer, as in Go. So a peer that vanishes is noticed. Use
//! `socket2::SockRef` to change that.
//!
//! # Errors
//! Any operation can fail with the OS's own error, and with
//! [`NotConnected`](std::io::ErrorKind::NotConnected) after `close`. One that can wait also fails,
//! saying so, once the socket's runtime has shut down.

mod address;
mod blocking;
mod dial;
#[cfg(any(feature = "futures-io", feature = "tokio-io"))]
mod halves;
#[cfg(feature = "hyper")]
mod monitor;
mod pollable;
mod shared;
mod source;
mod stream;
mod tcp;
#[cfg(any(feature = "futures-io", feature = "tokio-io"))]
mod traits;
mod udp;
mod unix;

pub use address::ToSocketAddrs;
pub use blocking::Blocking;
#[cfg(any(feature = "futures-io", feature = "tokio-io"))]
pub use halves::{OwnedReadHalf, OwnedWriteHalf, ReadHalf, ReuniteError, WriteHalf};
#[cfg(feature = "hyper")]
pub(crate) use monitor::Monitor;
pub use pollable::Async;
pub use tcp::{TcpListener, TcpStream};
pub use udp::UdpSocket;
pub use unix::{UnixDatagram, UnixListener, UnixStream};

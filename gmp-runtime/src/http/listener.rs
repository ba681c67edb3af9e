//! Where a server's connections come from.

use crate::net::{Monitor, TcpListener, TcpStream, UnixListener, UnixStream};
use crate::{sys, time};
use gmp_core::tuning::ACCEPT_PAUSES;
use sealed::Accept;
use std::io;
use std::net::SocketAddr;
use std::os::unix::net as unix;
use std::sync::Once;
use tokio::io::{AsyncRead, AsyncWrite};

/// What a server can listen on: a [`TcpListener`] or a [`UnixListener`]. It is sealed.
pub trait Listener: Accept<Self::Stream, Self::Addr> + Send + Sync + 'static {
    /// A connection.
    type Stream: AsyncRead + AsyncWrite + Send + Unpin + 'static;
    /// The address of its other end.
    type Addr: Clone + Send + Sync + 'static;
}

mod sealed {
    pub trait Accept<Stream, Addr> {
        fn accept_one(&self) -> impl Future<Output = std::io::Result<(Stream, Addr)>> + Send;

        fn monitor(stream: &mut Stream) -> crate::net::Monitor;

        fn send_at_once(_stream: &Stream) {}
    }
}

impl Listener for TcpListener {
    type Stream = TcpStream;
    type Addr = SocketAddr;
}

impl Accept<TcpStream, SocketAddr> for TcpListener {
    fn accept_one(&self) -> impl Future<Output = io::Result<(TcpStream, SocketAddr)>> + Send {
        self.accept()
    }

    fn monitor(stream: &mut TcpStream) -> Monitor {
        stream.monitor()
    }

    fn send_at_once(stream: &TcpStream) {
        // If the peer has gone already, the first read says so.
        let _ = stream.set_nodelay(true);
    }
}

impl Listener for UnixListener {
    type Stream = UnixStream;
    type Addr = unix::SocketAddr;
}

impl Accept<UnixStream, unix::SocketAddr> for UnixListener {
    fn accept_one(
        &self,
    ) -> impl Future<Output = io::Result<(UnixStream, unix::SocketAddr)>> + Send {
        self.accept()
    }

    fn monitor(stream: &mut UnixStream) -> Monitor {
        stream.monitor()
    }
}

/// Waits out every error but those of a listener that can never accept again.
pub(super) async fn next_connection<L: Listener>(listener: &L) -> io::Result<(L::Stream, L::Addr)> {
    static WARNED: Once = Once::new();
    let mut pause = ACCEPT_PAUSES[0];
    loop {
        let error = match listener.accept_one().await {
            Ok(connection) => return Ok(connection),
            Err(error) => error,
        };
        if matches!(error.raw_os_error(), None | Some(libc::EBADF | libc::EINVAL | libc::ENOTSOCK))
        {
            return Err(error);
        }
        WARNED.call_once(|| {
            sys::warn(format_args!("an HTTP server cannot accept, and will retry: {error}"));
        });
        time::sleep(pause).await;
        pause = ACCEPT_PAUSES[1].min(2 * pause);
    }
}

//! The accept loop, its settings and its shutdown.

use super::connection;
use super::listener::{Listener, next_connection};
use super::service::{Annotate, Service};
use super::shutdown::Shutdown;
use super::watchdog::Limits;
use crate::Ctx;
use crate::net::TcpListener;
use crate::prelude::*;
use gmp_core::tuning;
use hyper::body::Body;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, future, io};
use tokio::io::{AsyncRead, AsyncWrite};

/// Serves HTTP/1 and HTTP/2 on `listener` until `ctx` ends, and then shuts down gracefully. It is
/// [`Server::serve`] with the default settings. The [module](super) has an example.
///
/// # Errors
/// As for [`Server::serve`].
pub fn serve<L, S, B>(
    listener: L,
    service: S,
    ctx: &Ctx,
) -> impl Future<Output = io::Result<()>> + Send + use<L, S, B>
where
    L: Listener,
    S: Service<B>,
    B: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    Server::new(listener).serve(service, ctx)
}

/// An HTTP server's listener and settings.
///
/// ```
/// use gmp_runtime::{http::Server, net::TcpListener};
/// use std::time::Duration;
///
/// let server = Server::new(TcpListener::bind("127.0.0.1:0")?)
///     .header_timeout(Duration::from_secs(5))
///     .stall_timeout(Duration::from_secs(20))
///     .shutdown_grace(Duration::from_secs(10))
///     .half_close(true)
///     .nodelay(false)
///     .peer_extension(|address| address);
/// # std::io::Result::Ok(())
/// ```
#[must_use = "a server does nothing until `serve` is awaited"]
pub struct Server<L: Listener> {
    listener: L,
    limits: Limits,
    nodelay: bool,
    annotate: Option<Box<dyn Fn(L::Addr) -> Annotate + Send + Sync>>,
}

impl Server<TcpListener> {
    /// Whether connections get `TCP_NODELAY`. It is on by default, as in Go.
    pub fn nodelay(self, nodelay: bool) -> Self {
        Self { nodelay, ..self }
    }
}

impl<L: Listener> Server<L> {
    /// A server with the default settings.
    pub fn new(listener: L) -> Self {
        Self {
            listener,
            limits: Limits {
                header_timeout: tuning::HTTP_HEADER_TIMEOUT,
                stall_timeout: tuning::HTTP_STALL_TIMEOUT,
                shutdown_grace: tuning::HTTP_SHUTDOWN_GRACE,
                half_close: false,
            },
            nodelay: true,
            annotate: None,
        }
    }

    /// How long a client has to send the head of a request. The default is 30 seconds, and
    /// [`Duration::MAX`] means no limit. It does not limit bodies or handlers.
    ///
    /// For a connection's first request it counts from the accept, and so covers the TLS handshake
    /// and the HTTP/2 preface. After that, on HTTP/1 it counts from when the last response was
    /// delivered, and so closes idle connections. An idle HTTP/2 client that is silent for this long
    /// is pinged, and has as long again to answer.
    pub fn header_timeout(mut self, header_timeout: Duration) -> Self {
        self.limits.header_timeout = header_timeout;
        self
    }

    /// How long a client may send no more of a request's body, or take no more of a response, before
    /// its connection is closed. The default is 60 seconds, and [`Duration::MAX`] means no limit.
    ///
    /// It limits neither a handler nor the whole of a transfer. A reader's progress shows only when its
    /// kernel takes more, which may be after 200 kB. A client that has already taken 512 KiB has twice
    /// as long, since one that limits its rate may read in bursts.
    pub fn stall_timeout(mut self, stall_timeout: Duration) -> Self {
        self.limits.stall_timeout = stall_timeout;
        self
    }

    /// How long shutdown waits for requests in flight. The default is 30 seconds, and
    /// [`Duration::MAX`] means no limit. A connection that has yet to send its first request has
    /// a tenth of it in which to do so.
    pub fn shutdown_grace(mut self, shutdown_grace: Duration) -> Self {
        self.limits.shutdown_grace = shutdown_grace;
        self
    }

    /// Whether an HTTP/1 client that has ended its writing is still waited for. It is off by default.
    ///
    /// Such a client looks the same as one that has gone. So by default its handler is dropped once it
    /// has moved no data for 250 ms. With this on, the handler of a client that has gone runs until a
    /// write fails.
    pub fn half_close(mut self, half_close: bool) -> Self {
        self.limits.half_close = half_close;
        self
    }

    /// Puts `wrap(peer's address)` in the extensions of every request, where axum's `Extension`
    /// extractor finds it. For axum's `ConnectInfo` extractor, pass `ConnectInfo` as `wrap`.
    ///
    /// `wrap` is called once for each connection, in the accept loop. Without it, requests are
    /// spared the allocations that an extension takes.
    pub fn peer_extension<T: Clone + Send + Sync + 'static>(
        self,
        wrap: impl Fn(L::Addr) -> T + Send + Sync + 'static,
    ) -> Self {
        let annotate = move |peer| -> Annotate {
            let value = wrap(peer);
            Box::new(move |extensions| _ = extensions.insert(value.clone()))
        };
        Self { annotate: Some(Box::new(annotate)), ..self }
    }

    /// Serves until `ctx` ends. The first bytes of each connection tell HTTP/2 from HTTP/1.
    ///
    /// Each connection is a G, and so is each HTTP/2 request. A handler's panic ends only that G.
    /// A connection runs at most 200 handlers at once, counting those whose requests were cancelled.
    /// When descriptors or memory run out, accepting pauses and tries again.
    ///
    /// When `ctx` ends, the listener and idle connections are closed, requests in flight are
    /// finished, and then this returns. An upgraded HTTP/1 connection belongs to its handler, and is
    /// neither closed nor waited for; a tunnel over HTTP/2 is a request in flight. Dropping the
    /// future closes the connections with no grace.
    ///
    /// # Errors
    /// - [`TimedOut`](io::ErrorKind::TimedOut), with their number, if connections or handlers outlast the
    ///   [grace](Self::shutdown_grace). Each is dropped as soon as its handler yields.
    /// - The listener's error, after a graceful shutdown, if it can never accept again.
    /// - [`InvalidInput`](io::ErrorKind::InvalidInput) if a timeout is zero.
    pub fn serve<S, B>(
        self,
        service: S,
        ctx: &Ctx,
    ) -> impl Future<Output = io::Result<()>> + Send + use<L, S, B>
    where
        S: Service<B>,
        B: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
    {
        self.serve_tls(|stream| future::ready(Ok(stream)), service, ctx)
    }

    /// [`serve`](Self::serve), over what `handshake` makes of each connection. With tokio-rustls,
    /// that is `move |stream| acceptor.accept(stream)`. Offer `h2` and `http/1.1` by ALPN.
    ///
    /// Each handshake runs on its connection's G, under the [header timeout](Self::header_timeout).
    /// One that fails ends only its connection.
    ///
    /// # Errors
    /// As for [`serve`](Self::serve).
    pub fn serve_tls<H, F, T, S, B>(
        self,
        handshake: H,
        service: S,
        ctx: &Ctx,
    ) -> impl Future<Output = io::Result<()>> + Send + use<L, H, F, T, S, B>
    where
        H: Fn(L::Stream) -> F + Send + Sync + 'static,
        F: Future<Output = io::Result<T>> + Send + 'static,
        T: AsyncRead + AsyncWrite + Send + Unpin + 'static,
        S: Service<B>,
        B: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
    {
        let Self { listener, limits, nodelay, annotate } = self;
        let ctx = ctx.clone();
        async move {
            limits.check()?;
            let shutdown = Shutdown::new();
            let _cut_off = shutdown.cut_off_on_drop();
            let shared = Arc::new((shutdown.clone(), handshake));
            let outcome = loop {
                let (mut stream, peer) = match next_connection(&listener).until(&ctx).await {
                    Ok(Ok(accepted)) => accepted,
                    Ok(Err(broken)) => break Err(broken),
                    Err(_) => break Ok(()),
                };
                let (shared, service) = (Arc::clone(&shared), service.clone());
                let annotate = annotate.as_ref().map(|annotate| annotate(peer));
                let connection = async move {
                    let (shutdown, handshake) = &*shared;
                    if nodelay {
                        L::send_at_once(&stream);
                    }
                    let monitor = L::monitor(&mut stream);
                    connection::serve(
                        handshake(stream),
                        monitor,
                        service,
                        annotate,
                        limits,
                        shutdown,
                    )
                    .await;
                };
                shutdown.spawn_connection(connection);
            };
            drop(listener);
            outcome.and(shutdown.drain(limits.shutdown_grace).await)
        }
    }
}

impl<L: Listener + fmt::Debug> fmt::Debug for Server<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("listener", &self.listener)
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}

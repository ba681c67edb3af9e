//! One connection, from its handshake to its end.

use super::service::{Annotate, Dispatch, Reply, Service};
use super::shutdown::Shutdown;
use super::{Io, Timer};
use crate::prelude::*;
use hyper::server::conn::{http1, http2};
use std::cell::RefCell;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;
use std::time::{Duration, Instant};
use tokio::io::{AsyncRead, AsyncWrite};

/// What all of a server's connections go by.
pub(super) struct Protocols {
    http1: http1::Builder,
    http2: http2::Builder<Shutdown>,
    header_timeout: Duration,
    shutdown: Shutdown,
}

impl<F: Future<Output: Send + 'static> + Send + 'static> hyper::rt::Executor<F> for Shutdown {
    fn execute(&self, request: F) {
        self.spawn_request(request);
    }
}

impl Protocols {
    pub fn new(header_timeout: Duration, half_close: bool, shutdown: Shutdown) -> Self {
        // hyper adds it to the time, unchecked.
        let header_timeout = header_timeout.min(Duration::from_secs(u32::MAX.into()));
        let (mut http1, mut http2) = (http1::Builder::new(), http2::Builder::new(shutdown.clone()));
        http1.timer(Timer).header_read_timeout(header_timeout).half_close(half_close);
        http2.timer(Timer).keep_alive_interval(header_timeout).keep_alive_timeout(header_timeout);
        http2.enable_connect_protocol();
        Self { http1, http2, header_timeout, shutdown }
    }

    /// A failure here is one client's, so it ends the connection and goes no further.
    pub async fn serve<T, B>(
        &self,
        handshake: impl Future<Output = io::Result<T>>,
        service: impl Service<B>,
        annotate: Option<Annotate>,
    ) where
        T: AsyncRead + AsyncWrite + Send + Unpin + 'static,
        B: Reply,
    {
        let deadline = Instant::now() + self.header_timeout;
        let open = async {
            let mut io = Io::new(handshake.await?);
            io.starts_with_preface().await.map(|is_http2| (io, is_http2))
        };
        let Ok(Ok(Ok((io, is_http2)))) =
            open.timeout_at(deadline).until(&self.shutdown.last_call).await
        else {
            return;
        };
        let has_had_request = &AtomicBool::new(false);
        let service = Dispatch { service: RefCell::new(service), annotate, has_had_request };
        if is_http2 {
            // Boxed, or every HTTP/1 connection's G would have room for it.
            let mut connection = Box::pin(self.http2.serve_connection(io, service));
            if self.run(connection.as_mut(), deadline, has_had_request).await {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        } else {
            let mut connection = pin!(self.http1.serve_connection(io, service).with_upgrades());
            if self.run(connection.as_mut(), deadline, has_had_request).await {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        }
    }

    /// Runs `connection` until it ends, is too late for a first request, or the server drains.
    /// Returns whether it may have requests to finish.
    async fn run(
        &self,
        mut connection: Pin<&mut impl Future>,
        deadline: Instant,
        has_had_request: &AtomicBool,
    ) -> bool {
        let lives_to_a_request = poll_fn(|cx| match connection.as_mut().poll(cx) {
            Poll::Ready(_) => Poll::Ready(false),
            Poll::Pending if has_had_request.load(Relaxed) => Poll::Ready(true),
            Poll::Pending => Poll::Pending,
        });
        let first = lives_to_a_request.timeout_at(deadline).until(&self.shutdown.last_call).await;
        matches!(first, Ok(Ok(true))) && connection.until(&self.shutdown.draining).await.is_err()
    }
}

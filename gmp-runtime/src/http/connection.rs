//! One connection, from its handshake to its end.

use super::service::{Annotate, Dispatch, Reply, Service};
use super::shutdown::Shutdown;
use super::traffic::{SharedTraffic, Watched};
use super::watchdog::{Decision, Limits, Watchdog};
use super::{Io, Timer};
use crate::net::Monitor;
use crate::prelude::*;
use gmp_core::tuning::{HTTP2_MAX_STREAMS, HTTP2_WINDOW};
use hyper_util::server::conn::auto::Builder;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::Duration;
use std::{io, mem};
use tokio::io::{AsyncRead, AsyncWrite};

/// For hyper's timeouts, which it adds to the time unchecked.
const NEVER: Duration = Duration::from_secs(u32::MAX as u64);

impl<F: Future<Output: Send + 'static> + Send + 'static> hyper::rt::Executor<F> for Shutdown {
    fn execute(&self, request: F) {
        self.spawn_request(request);
    }
}

/// A failure here is one client's, so it ends the connection and goes no further.
pub(super) async fn serve<T, B>(
    handshake: impl Future<Output = io::Result<T>>,
    monitor: Monitor,
    service: impl Service<B>,
    annotate: Option<Annotate>,
    limits: Limits,
    shutdown: &Shutdown,
) where
    T: AsyncRead + AsyncWrite + Send + Unpin + 'static,
    B: Reply,
{
    let traffic = SharedTraffic::default();
    let mut watchdog = Watchdog::new(limits, traffic.clone(), monitor);
    let handshake = handshake.timeout(limits.header_timeout).until(&shutdown.last_call);
    let Ok(Ok(Ok(stream))) = handshake.await else { return };

    // The watchdog enforces every timeout, since hyper's do not know what has been delivered.
    let mut builder = Builder::new(shutdown.clone());
    // Without `half_close`, hyper would also read while it needs nothing from the client.
    builder.http1().timer(traffic.clone()).header_read_timeout(NEVER).half_close(true);
    let mut http2 = builder.http2();
    http2
        .timer(Timer)
        .keep_alive_interval(limits.header_timeout.min(NEVER))
        .keep_alive_timeout(NEVER);
    http2.initial_connection_window_size(HTTP2_WINDOW).initial_stream_window_size(HTTP2_WINDOW);
    http2.max_concurrent_streams(HTTP2_MAX_STREAMS).enable_connect_protocol();

    let io = Io::new(Watched::new(stream, traffic.clone()));
    let service = Dispatch::new(service, annotate, traffic.clone());
    let mut connection = pin!(builder.serve_connection_with_upgrades(io, service));
    let (mut draining, mut last_call) = (shutdown.draining.done(), shutdown.last_call.done());
    poll_fn(|cx| {
        let mut is_first_poll = true;
        loop {
            if connection.as_mut().poll(cx).is_ready() {
                return Poll::Ready(());
            }
            watchdog.observe(cx);
            // A handler may have blocked in that poll, after hyper last tried the socket.
            if mem::take(&mut is_first_poll) && watchdog.is_due() {
                continue;
            }
            let stop = if watchdog.has_had_request() { &mut draining } else { &mut last_call };
            let is_stopping = Pin::new(stop).poll(cx).is_ready();
            match watchdog.decide(is_stopping, cx) {
                Decision::GoOn => return Poll::Pending,
                Decision::FinishAndClose => connection.as_mut().graceful_shutdown(),
                Decision::Close => return Poll::Ready(()),
            }
        }
    })
    .await;
}

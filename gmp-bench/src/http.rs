//! The server's side of the `http` rows. `sample-http-load` is the other side.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

use anyhow::Result;

use crate::contender::AsyncRuntime;
use crate::measure::Outcome;
use crate::workloads::hogs_and_blockers;

/// The body of every reply.
pub const GREETING: &str = "Hello, World!";

/// A request for this path blocks its thread before it is answered.
pub const BLOCKING_PATH: &str = "/block";

/// How long it blocks.
pub const BLOCK: Duration = Duration::from_millis(50);

/// Whether `row` has a server, and not a workload.
pub(crate) fn is_served(row: &str) -> bool {
    row.starts_with("http") || matches!(row, "dropin_http" | "dropin_mixed")
}

/// Prints `port N`, and serves there until the standard input ends. A server therefore never
/// outlives the program that loads it.
pub(crate) fn serve<R: AsyncRuntime>(runtime: &R, row: &str) -> Result<Outcome> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    let port = listener.local_addr()?.port();
    let Some(server) = R::http_server(listener, row == "http") else {
        return Ok(Outcome::Unsupported);
    };
    runtime.detach_from_outside(async { server.await.expect("the server accepts") });
    let neighbours = (row == "dropin_mixed").then(|| hogs_and_blockers(runtime));
    println!("port {port}");
    io::copy(&mut io::stdin(), &mut io::sink())?;
    neighbours.into_iter().for_each(|stop| stop());
    Ok(Outcome::Measured(Default::default()))
}

/// The handler that every Rust runtime runs.
#[cfg(any(feature = "gmp-http", feature = "smol-http", feature = "tokio-http"))]
pub(crate) async fn greet<R: AsyncRuntime, B>(
    request: hyper::Request<B>,
) -> Result<hyper::Response<http_body_util::Full<hyper::body::Bytes>>, std::convert::Infallible> {
    if request.uri().path() == BLOCKING_PATH {
        crate::contender::block::<R>(|| std::thread::sleep(BLOCK)).await;
    }
    Ok(hyper::Response::new(GREETING.into()))
}

/// Serves one connection with nothing but HTTP/1: no timeouts, and no graceful shutdown.
#[cfg(any(feature = "gmp-http", feature = "smol-http", feature = "tokio-http"))]
pub(crate) async fn converse<R: AsyncRuntime>(
    stream: impl hyper::rt::Read + hyper::rt::Write + Unpin,
) {
    let builder = hyper::server::conn::http1::Builder::new();
    // wrk ends by resetting its connections. The clients check every reply.
    let _ = builder.serve_connection(stream, hyper::service::service_fn(greet::<R, _>)).await;
}

//! The program of `docs/tutorial.md`. A test checks that the two are the same.

use axum::{Router, extract::Path, routing::get};
use gmp_runtime::{Ctx, http, net::TcpListener};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static BUSY: AtomicUsize = AtomicUsize::new(0);

async fn health() -> String {
    format!("ok, {} busy\n", BUSY.load(Relaxed))
}

/// Counts the primes below `limit`. It is slow, and has no `.await`.
async fn primes(Path(limit): Path<u64>) -> String {
    BUSY.fetch_add(1, Relaxed);
    let count = (2..limit).filter(|&n| (2..n).all(|d| n % d != 0)).count();
    BUSY.fetch_sub(1, Relaxed);
    format!("{count}\n")
}

fn app() -> Router {
    Router::new().route("/health", get(health)).route("/primes/{limit}", get(primes))
}

#[gmp_runtime::main]
async fn main() -> std::io::Result<()> {
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:3000".to_owned());
    let (listener, stop) = (TcpListener::bind(address)?, Ctx::on_shutdown_signal()?);
    println!("listening on {}", listener.local_addr()?);
    http::serve(listener, app(), &stop).await
}

#[cfg(test)]
mod tests {
    use super::*;
    use gmp_runtime::{net::TcpStream, spawn};
    use std::net::SocketAddr;

    async fn fetch(server: SocketAddr, path: &str) -> std::io::Result<String> {
        let (stream, mut reply) = (TcpStream::connect(server).await?, Vec::new());
        stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).await?;
        stream.read_to_end(&mut reply).await?;
        Ok(String::from_utf8_lossy(&reply).into_owned())
    }

    #[gmp_runtime::test(procs = 1)]
    async fn the_service_answers_beside_a_hog() -> std::io::Result<()> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let server = listener.local_addr()?;
        spawn(http::serve(listener, app(), &Ctx::root()));

        spawn(fetch(server, "/primes/1000000000"));
        while !fetch(server, "/health").await?.ends_with("ok, 1 busy\n") {}
        assert!(fetch(server, "/primes/100").await?.ends_with("25\n"));
        Ok(())
    }
}

//! The server's timeouts, on the virtual clock.

use crate::common::on_seeds;
use crate::fixture::{EMPTY_SETTINGS, PREFACE, Probes, app, request_for};
use gmp_runtime::http::{Executor, Io, Server};
use gmp_runtime::net::{TcpListener, TcpStream};
use gmp_runtime::prelude::*;
use gmp_runtime::{Ctx, spawn, time};
use hyper::client::conn::http2;
use std::net::SocketAddr;
use std::time::Duration;

const MINUTE: Duration = Duration::from_secs(60);

/// Serves on the current runtime.
fn serve(header_timeout: Duration) -> (SocketAddr, Probes) {
    let (listener, (app, probes)) = (TcpListener::bind("127.0.0.1:0").unwrap(), app());
    let address = listener.local_addr().unwrap();
    spawn(Server::new(listener).header_timeout(header_timeout).serve(app, &Ctx::root()));
    (address, probes)
}

async fn send(address: SocketAddr, bytes: &[u8]) -> TcpStream {
    let client = TcpStream::connect(address).await.unwrap();
    client.write_all(bytes).await.unwrap();
    client
}

async fn reply(client: &TcpStream) -> String {
    let mut buffer = [0; 1024];
    let length = client.read(&mut buffer).await.unwrap_or(0);
    String::from_utf8_lossy(&buffer[..length]).into_owned()
}

#[test]
fn dribbling_does_not_put_the_header_timeout_off() {
    on_seeds(|| async {
        let began = time::now();
        let client = send(serve(MINUTE).0, b"GET /thread HTTP/1.1\r\nx: ").await;
        while reply(&client).timeout(MINUTE / 7).await.is_err() {
            client.write_all(b"a").await.unwrap();
        }
        assert_eq!(time::now() - began, MINUTE);
    });
}

#[test]
fn the_header_timeout_does_not_limit_a_handler() {
    on_seeds(|| async {
        let (address, probes) = serve(MINUTE);
        let http1 = send(address, &request_for("/held")).await;
        let io = Io::new(send(address, b"").await);
        let (mut http2, connection) = http2::handshake(Executor::new(), io).await.unwrap();
        spawn(connection);
        let request = hyper::Request::get("http://127.0.0.1/held").body(String::new()).unwrap();
        let response = http2.send_request(request);
        time::sleep(24 * 60 * MINUTE).await;
        probes.release.cancel();
        assert!(reply(&http1).await.ends_with("released"));
        assert_eq!(response.await.unwrap().status(), 200);
    });
}

#[test]
fn requests_that_come_a_byte_at_a_time_are_served() {
    on_seeds(|| async {
        let address = serve(Duration::MAX).0;
        let dribble = async |bytes: &[u8]| {
            let client = send(address, b"").await;
            for byte in bytes {
                client.write_all(&[*byte]).await.unwrap();
                time::sleep(MINUTE / 60).await;
            }
            reply(&client).await
        };
        // It begins as the preface does.
        let post = b"POST /echo HTTP/1.1\r\nhost: test\r\ncontent-length: 4\r\n\r\nslow";
        assert!(dribble(post).await.ends_with("slow"));
        assert_eq!(dribble(PREFACE).await.as_bytes()[3], EMPTY_SETTINGS[3]);
    });
}

//! What handlers and services can count on.

use crate::common::probes::Count;
use crate::common::waiters::Manual;
use crate::fixture::*;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::{Extension, Router, routing::get};
use gmp_runtime::http::{self, Io, Server, Timer};
use gmp_runtime::net::{TcpListener, TcpStream};
use gmp_runtime::{Ctx, Done, chan, prelude::*, spawn};
use hyper::rt::Timer as _;
use std::future::{self, Ready};
use std::io::{self, Read, Write};
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

#[test]
fn a_panic_hurts_only_its_own_connection_or_stream() {
    on_every_site(
        |server| server,
        |site| {
            let (mut http1, mut http2) = (site.request("/held"), site.http2());
            let sibling = http2.get("/held");
            site.probes.entered.wait_for(2);
            assert_eq!(until_closed(site.request("/panic")), b"");
            assert!(http2.get("/panic").wait().is_err());
            site.probes.release.cancel();
            assert_eq!([body(&mut http1), sibling.wait().unwrap()], ["released"; 2]);
            site.finish().unwrap();
        },
    );
}

#[test]
fn a_handler_can_learn_its_peer() {
    on_a_runtime(|rt| {
        let peer = get(async |Extension(peer): Extension<SocketAddr>| peer.to_string());
        let app = Router::new().route("/peer", peer);
        let site = Site::start(rt, |server| server.peer_extension(|peer| peer), None, app);
        for mut client in [site.request("/peer"), site.request("/peer")] {
            assert_eq!(body(&mut client), client.local_addr().unwrap().to_string());
        }
        assert!(site.http2().get("/peer").wait().unwrap().starts_with("127.0.0.1:"));
    });
}

#[test]
fn an_upgraded_connection_keeps_early_bytes_and_outlives_the_server() {
    async fn upgrade(request: Request) -> impl axum::response::IntoResponse {
        spawn(async {
            let upgraded = Io::new(hyper::upgrade::on(request).await.unwrap());
            let (mut reader, mut writer) = tokio::io::split(upgraded);
            tokio::io::copy(&mut reader, &mut writer).await.unwrap();
        });
        (StatusCode::SWITCHING_PROTOCOLS, [("connection", "upgrade"), ("upgrade", "websocket")])
    }
    on_a_runtime(|rt| {
        let site = Site::start(rt, |server| server, None, Router::new().route("/", get(upgrade)));
        let mut client =
            site.send(b"GET / HTTP/1.1\r\nconnection: upgrade\r\nupgrade: websocket\r\n\r\nearly");
        assert!(head(&mut client).starts_with("HTTP/1.1 101"));
        site.stop.cancel();
        site.serving.wait().unwrap().unwrap();
        client.write_all(b", late").unwrap();
        let mut echoed = [0; 11];
        client.read_exact(&mut echoed).unwrap();
        assert_eq!(&echoed, b"early, late");
    });
}

#[test]
fn nodelay_is_on_unless_it_is_turned_off() {
    on_a_runtime(|rt| {
        let cases: [(Settings, _); 2] = [(|server| server, true), (|s| s.nodelay(false), false)];
        for (settings, expected) in cases {
            let (listener, (tx, rx)) =
                (TcpListener::bind("127.0.0.1:0").unwrap(), chan::unbounded());
            let _client = send(listener.local_addr().unwrap(), b"");
            let inspect = move |stream: TcpStream| {
                tx.try_send(stream.nodelay().unwrap()).unwrap();
                future::ready(Ok(stream))
            };
            rt.spawn(settings(Server::new(listener)).serve_tls(inspect, app().0, &Ctx::root()));
            assert_eq!(rx.recv().wait(), Some(expected));
        }
    });
}

/// Is ready once `open` ends, and answers with whether this very clone had said so.
struct SlowToBeReady {
    open: Ctx,
    waiting: Option<Done>,
    asked: Count,
    is_ready: bool,
}

impl Clone for SlowToBeReady {
    fn clone(&self) -> Self {
        Self { open: self.open.clone(), waiting: None, asked: self.asked.clone(), is_ready: false }
    }
}

impl<R> tower_service::Service<R> for SlowToBeReady {
    type Response = hyper::Response<String>;
    type Error = io::Error;
    type Future = Ready<io::Result<Self::Response>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let opened = Pin::new(self.waiting.get_or_insert_with(|| self.open.done())).poll(cx);
        self.asked.add();
        ready!(opened);
        self.is_ready = true;
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: R) -> Self::Future {
        future::ready(Ok(hyper::Response::new(std::mem::take(&mut self.is_ready).to_string())))
    }
}

#[test]
fn a_service_is_called_only_once_it_is_ready() {
    on_a_runtime(|rt| {
        let (open, asked) = (Ctx::root(), Count::default());
        let service = SlowToBeReady {
            open: open.clone(),
            waiting: None,
            asked: asked.clone(),
            is_ready: false,
        };
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut client = request(listener.local_addr().unwrap(), "/");
        rt.spawn(http::serve(listener, service, &Ctx::root()));
        asked.wait_for(2);
        open.cancel();
        assert_eq!(body(&mut client), "true");
        client.write_all(&request_for("/")).unwrap();
        assert_eq!(body(&mut client), "true");
    });
}

#[test]
fn hypers_timer_keeps_to_the_latest_reset_in_either_direction() {
    on_a_runtime(|rt| {
        let (timer, step) = (Timer::new(), Duration::from_millis(5));
        let mut sleep = timer.sleep(Duration::MAX);
        rt.block_on(async { Manual::waiting(&mut sleep) });
        timer.reset(&mut sleep, Instant::now() + step);
        let later = Instant::now() + 3 * step;
        timer.reset(&mut sleep, later);
        rt.block_on(&mut sleep);
        assert!(Instant::now() >= later);
    });
}

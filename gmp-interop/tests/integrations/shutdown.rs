//! Stopping a server that has work in hand.

use crate::common::probes::Gate;
use crate::common::{eventually, watched};
use crate::fixture::*;
use axum::{Router, routing::get};
use gmp_runtime::net::TcpListener;
use gmp_runtime::{Ctx, Runtime, http, prelude::*};
use std::io::{ErrorKind, Write};
use std::thread;
use std::time::Duration;

/// A `/block` route, whose handler holds its thread until `gate` opens.
fn blocking_at(gate: Gate) -> Router {
    Router::new().route("/block", get(move || async move { gate.pass() }))
}

#[test]
fn shutdown_finishes_requests_in_flight_and_closes_the_rest() {
    on_every_site(
        |server| server.shutdown_grace(Duration::MAX).header_timeout(Duration::MAX),
        |site| {
            let head = request_for("/thread");
            let (mut newcomer, mut idle) = (site.send(&head[..5]), site.request("/thread"));
            assert_eq!(body(&mut idle), WORKER);
            let (mut http1, mut http2) = (site.request("/held"), site.http2());
            let streams = [http2.get("/held"), http2.get("/held")];
            site.probes.entered.wait_for(3);

            site.stop.cancel();
            assert_eq!(until_closed(idle), b"");
            newcomer.write_all(&head[5..]).unwrap();
            assert_eq!(body(&mut newcomer), WORKER);
            assert_eq!(until_closed(newcomer), b"");
            eventually(|| http2.get("/thread").wait().is_err());
            assert!(!site.serving.is_finished());

            site.probes.release.cancel();
            assert_eq!(body(&mut http1), "released");
            assert_eq!(until_closed(http1), b"");
            assert_eq!(streams.map(|stream| stream.wait().unwrap()), ["released"; 2]);
            site.finish().unwrap();
        },
    );
}

#[test]
#[ignore = "it needs curl, which `.ci/run clients` installs"]
fn shutdown_waits_for_a_handler_whose_http2_client_has_gone() {
    on_a_runtime(|rt| {
        let gate = Gate::default();
        let brief: Settings = |server| server.shutdown_grace(Duration::from_millis(100));
        let site = Site::start(rt, brief, None, blocking_at(gate.clone()));
        let mut client = std::process::Command::new("curl");
        let url = site.url("/block");
        let mut client =
            client.args(["-s", "--noproxy", "*", "--http2-prior-knowledge", &url]).spawn().unwrap();
        gate.arrivals.wait_for(1);
        client.kill().and_then(|()| client.wait()).unwrap();
        site.stop.cancel();
        assert_eq!(site.serving.wait().unwrap().unwrap_err().kind(), ErrorKind::TimedOut);
        gate.open();
    });
}

#[test]
fn shutdown_closes_the_listener_before_it_waits() {
    on_a_runtime(|rt| {
        let (directory, stop, (app, probes)) = (tempfile::tempdir().unwrap(), Ctx::root(), app());
        let path = directory.path().join("http");
        let listener = gmp_runtime::net::UnixListener::bind(&path).unwrap();
        let serving = rt.spawn(http::serve(listener, app, &stop));
        let connect = || std::os::unix::net::UnixStream::connect(&path);
        let mut client = connect().unwrap();
        client.write_all(&request_for("/held")).unwrap();
        probes.entered.wait_for(1);
        stop.cancel();
        eventually(|| connect().is_err());
        probes.release.cancel();
        assert_eq!(body(&mut client), "released");
        serving.wait().unwrap().unwrap();
    });
}

#[test]
#[ignore = "it needs curl, which `.ci/run clients` installs"]
fn shutdown_finishes_requests_over_tls() {
    on_a_tls_site(
        |server| server.header_timeout(Duration::MAX).shutdown_grace(Duration::from_secs(20)),
        |site, certificate| {
            let (url, stalled) = (&format!("https://{}/held", site.address), site.send(b"\x16"));
            thread::scope(|scope| {
                let call = |flag| scope.spawn(move || curl(&[flag, "--cacert", certificate, url]));
                let calls = ["--http1.1", "--http2"].map(call);
                site.probes.entered.wait_for(2);
                site.stop.cancel();
                until_closed(stalled);
                site.probes.release.cancel();
                assert_eq!(calls.map(|call| call.join().unwrap()), ["released 1.1", "released 2"]);
            });
            site.finish().unwrap();
        },
    );
}

#[test]
fn past_the_grace_connections_are_cut_off_and_counted() {
    on_every_site(
        |server| server.shutdown_grace(Duration::from_millis(10)),
        |site| {
            let (http1, http2) = (site.request("/held"), site.http2().get("/held"));
            site.probes.entered.wait_for(2);
            site.stop.cancel();
            let error = site.serving.wait().unwrap().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::TimedOut);
            assert!(error.to_string().ends_with("10ms: 2"), "{error}");
            assert_eq!(until_closed(http1), b"");
            assert!(http2.wait().is_err());
            site.probes.dropped.wait_for(2);
        },
    );
}

#[test]
fn a_handler_that_blocks_cannot_hold_shutdown_past_the_grace() {
    watched("one P", || {
        let (rt, gate) = (Runtime::builder().procs(1).build().unwrap(), Gate::default());
        let site = Site::start(
            rt,
            |server| server.shutdown_grace(Duration::ZERO),
            None,
            blocking_at(gate.clone()),
        );
        let _client = site.request("/block");
        gate.arrivals.wait_for(1);
        site.assert_serves();
        site.stop.cancel();
        assert_eq!(site.serving.wait().unwrap().unwrap_err().kind(), ErrorKind::TimedOut);
        gate.open();
    });
}

#[test]
fn dropping_the_server_closes_its_connections() {
    on_every_site(
        |server| server,
        |site| {
            let client = site.request("/held");
            site.probes.entered.wait_for(1);
            site.serving.abort();
            assert_eq!(until_closed(client), b"");
            site.probes.dropped.wait_for(1);
        },
    );
}

#[test]
fn a_server_that_cannot_work_says_why() {
    on_a_runtime(|rt| {
        let bind = || TcpListener::bind("127.0.0.1:0").unwrap();
        let server = http::Server::new(bind()).header_timeout(Duration::ZERO);
        let error = rt.block_on(server.serve(app().0, &Ctx::root())).unwrap_err();
        assert!(error.to_string().contains("header_timeout"), "{error}");

        let server = http::Server::new(bind()).stall_timeout(Duration::ZERO);
        let error = rt.block_on(server.serve(app().0, &Ctx::root())).unwrap_err();
        assert!(error.to_string().contains("stall_timeout"), "{error}");

        let closed = bind();
        closed.close();
        let error = rt.block_on(http::serve(closed, app().0, &Ctx::root())).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotConnected);
    });
}

//! A client that leaves or stalls is dropped, and one that makes progress is served whole.

use crate::common::eventually;
use crate::common::probes::{Count, Gate};
use crate::fixture::*;
use axum::Router;
use axum::body::{Body, Bytes};
use axum::routing::{get, post};
use gmp_runtime::prelude::*;
use http_body_util::BodyExt;
use socket2::{Domain, Socket, Type};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

const LARGE: usize = 16 << 20;
const SHORT: Duration = Duration::from_millis(100);

/// A slow client pauses for a small part of this, so that only a broken server cuts it off.
const PATIENT: Duration = Duration::from_secs(20);

/// Runs `test` with more routes, and a count of the uploads that have ended.
fn on_a_large_site(settings: Settings, test: impl FnOnce(Site, Count)) {
    let uploads = Count::default();
    let ended = uploads.clone();
    let upload = async move |body: Body| {
        let _ended = ended.on_drop();
        body.collect().await.map_or(0, |body| body.to_bytes().len()).to_string()
    };
    let large = async || Bytes::from(vec![b'x'; LARGE]);
    let routes =
        Router::new().route("/large", get(large).post(large)).route("/upload", post(upload));
    on_a_runtime(|rt| test(Site::start(rt, settings, None, routes), uploads));
}

/// A client whose kernel takes little of a response.
fn connect_with_small_buffer(site: &Site) -> TcpStream {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.set_recv_buffer_size(64 << 10).unwrap();
    socket.connect(&site.address.into()).unwrap();
    socket.into()
}

/// Reads a body of `LARGE` bytes, in no less than `time`.
fn read_slowly(client: &mut TcpStream, time: Duration) {
    const PIECES: usize = 256;
    assert!(head(client).starts_with("HTTP/1.1 200"));
    for _ in 0..PIECES {
        client.read_exact(&mut vec![0; LARGE / PIECES]).expect("the response was cut off");
        thread::sleep(time / PIECES as u32);
    }
}

#[test]
fn the_handler_of_a_client_that_leaves_is_dropped_whatever_is_left_unread() {
    on_every_site(
        |server| server,
        |site| {
            let get = request_for("/held");
            let with_body = b"GET /held HTTP/1.1\r\nhost: test\r\ncontent-length: 60000\r\n\r\n";
            let starts = [
                get.clone(),
                [&get[..], &get].concat(),
                [with_body, &[0; 60_000][..]].concat(),
                [with_body, &[0; 9][..]].concat(),
                [PREFACE, EMPTY_SETTINGS, &http2_request(1, "GET", "/held")].concat(),
            ];
            let clients = starts.map(|start| site.send(&start));
            site.probes.entered.wait_for(clients.len());
            drop(clients);
            site.probes.dropped.wait_for(5);
            site.finish().unwrap();
        },
    );
}

#[test]
fn a_client_that_stops_in_the_middle_of_its_body_is_closed() {
    on_a_large_site(
        |server| server.stall_timeout(SHORT).header_timeout(Duration::MAX),
        |site, uploads| {
            let start = b"POST /upload HTTP/1.1\r\nhost: test\r\n";
            let clients = [
                [start, &b"content-length: 9\r\n\r\nhalf"[..]].concat(),
                [start, &b"transfer-encoding: chunked\r\n\r\n4\r\nhalf\r\n"[..]].concat(),
                [PREFACE, EMPTY_SETTINGS, &http2_request(1, "POST", "/upload")].concat(),
            ];
            clients.map(|start| site.send(&start)).into_iter().for_each(|it| _ = until_closed(it));
            uploads.wait_for(3);
        },
    );
}

#[test]
fn a_client_that_never_reads_its_response_is_closed() {
    on_a_site(
        |server| server.stall_timeout(SHORT).header_timeout(Duration::MAX),
        |site| {
            let _http1 = site.request("/endless");
            // This one reads from its socket and answers pings, but grants no more room.
            let mut http2 = site.http2();
            let _response = http2.send("GET", "/endless").wait().unwrap();
            site.probes.dropped.wait_for(2);
        },
    );
}

#[test]
fn a_stalled_stream_does_not_end_a_long_poll_beside_it() {
    on_a_site(
        |server| server.stall_timeout(SHORT),
        |site| {
            let mut http2 = site.http2();
            let (held, _stalled) = (http2.send("GET", "/held"), http2.send("GET", "/endless"));
            // The stall makes the server refuse new streams.
            eventually(|| http2.send("GET", "/none").wait().is_err());
            site.probes.release.cancel();
            assert!(held.wait().unwrap().status().is_success());
            site.probes.dropped.wait_for(2);
        },
    );
}

#[test]
fn the_stall_timeout_does_not_limit_a_handler() {
    on_a_site(
        |server| server.stall_timeout(SHORT),
        |site| {
            let (mut http1, http2) = (site.request("/held"), site.http2().get("/held"));
            site.probes.entered.wait_for(2);
            // This one came later, so the others' timeouts have passed by the time that it ends.
            let _stalled = site.request("/endless");
            site.probes.dropped.wait_for(1);
            site.probes.release.cancel();
            assert_eq!([body(&mut http1), http2.wait().unwrap()], ["released"; 2]);
        },
    );
}

#[test]
fn a_slow_reader_gets_all_of_a_response_to_a_request_whose_body_was_ignored() {
    on_a_large_site(
        |server| server.header_timeout(Duration::from_millis(500)).stall_timeout(PATIENT),
        |site, _| {
            thread::scope(|scope| {
                // hyper discards the first body, and leaves the second in the socket.
                for len in [4_000, 100_000] {
                    let mut client = connect_with_small_buffer(&site);
                    let head = format!(
                        "POST /large HTTP/1.1\r\nhost: test\r\ncontent-length: {len}\r\n\r\n"
                    );
                    client.write_all(&[head.into_bytes(), vec![0; len]].concat()).unwrap();
                    scope.spawn(move || read_slowly(&mut client, Duration::from_secs(3)));
                }
            });
        },
    );
}

#[test]
fn progress_that_is_too_slow_to_make_the_socket_writable_still_counts() {
    on_a_large_site(
        |server| server.stall_timeout(Duration::from_secs(3)),
        |site, _| {
            let mut client = connect_with_small_buffer(&site);
            client.write_all(&request_for("/large")).unwrap();
            head(&mut client);
            // 800 kB in over 4 s. The server's socket turns writable after more than a megabyte.
            for _ in 0..200 {
                client.read_exact(&mut [0; 4000]).unwrap();
                thread::sleep(Duration::from_millis(20));
            }
            client.read_exact(&mut vec![0; LARGE - 800_000]).expect("the response was cut off");
        },
    );
}

#[test]
#[ignore = "it needs curl, which `.ci/run clients` installs"]
fn a_slow_http2_download_is_not_cut_off_by_the_ping_behind_it() {
    on_a_large_site(
        |server| server.header_timeout(Duration::from_millis(500)).stall_timeout(PATIENT),
        |site, _| {
            let args = ["--http2-prior-knowledge", "--limit-rate", "4M", &site.url("/large")];
            assert_eq!(curl(&args).len(), LARGE + " 2".len());
        },
    );
}

#[test]
fn handlers_that_run_on_after_a_reset_count_against_the_limit_on_streams() {
    const LIMIT: usize = 200;
    let gate = Gate::default();
    let blocker = gate.clone();
    let routes = Router::new().route("/block", get(async move || blocker.pass()));
    on_a_runtime(|rt| {
        let site = Site::start(rt, |server| server, None, routes);
        let mut client = site.send(&[PREFACE, EMPTY_SETTINGS].concat());
        let mut streams = (1..).step_by(2);
        for (sent, stream) in streams.by_ref().take(LIMIT).enumerate() {
            client.write_all(&http2_request(stream, "GET", "/block")).unwrap();
            gate.arrivals.wait_for(sent + 1);
            client.write_all(&frame(RST_STREAM, 0, stream, &[0, 0, 0, 8])).unwrap();
        }
        let stream = streams.next().unwrap();
        client.write_all(&http2_request(stream, "GET", "/block")).unwrap();
        // The request's G either waits for a permit or has called the handler.
        eventually(|| {
            let groups = site.rt.dump().groups;
            let waits = |it: &gmp_runtime::diagnostics::Group| {
                it.waits_on.contains(&gmp_runtime::diagnostics::WaitReason::Lock)
            };
            groups.iter().any(waits) || gate.arrivals.get() > LIMIT
        });
        assert_eq!(gate.arrivals.get(), LIMIT);
        gate.open();
        while next_frame(&mut client) != Some((HEADERS, stream)) {}
    });
}

#[test]
fn an_http2_client_is_told_before_it_is_closed() {
    let is_told = |mut client: TcpStream| {
        std::iter::from_fn(|| next_frame(&mut client)).any(|(kind, _)| kind == GOAWAY)
    };
    let start = [PREFACE, EMPTY_SETTINGS].concat();
    on_a_site(
        |server| server.header_timeout(Duration::from_secs(2)),
        |site| assert!(is_told(site.send(&start))),
    );
    on_a_site(
        |server| server.header_timeout(Duration::MAX).shutdown_grace(PATIENT),
        |site| {
            let (mut newcomer, mut idle) = (site.send(&start), site.send(&start));
            idle.write_all(&http2_request(1, "GET", "/thread")).unwrap();
            next_frame(&mut newcomer).unwrap();
            while next_frame(&mut idle) != Some((HEADERS, 1)) {}
            // Neither answers the ping that follows, and neither holds the server for its grace.
            site.finish().unwrap();
            assert!(is_told(newcomer) && is_told(idle));
        },
    );
}

#[test]
fn the_time_for_which_a_handler_blocks_is_not_the_clients() {
    const STALL: Duration = Duration::from_secs(1);
    let gate = Gate::default();
    let blocker = gate.clone();
    let upload = async move |body: Body| {
        gmp_runtime::yield_now().await;
        blocker.pass();
        thread::sleep(2 * STALL);
        body.collect().await.map_or(0, |body| body.to_bytes().len()).to_string()
    };
    on_a_runtime(|rt| {
        let routes = Router::new().route("/upload", post(upload));
        let site = Site::start(rt, |server| server.stall_timeout(STALL), None, routes);
        let mut client =
            site.send(b"POST /upload HTTP/1.1\r\nhost: test\r\ncontent-length: 2\r\n\r\n");
        gate.arrivals.wait_for(1);
        client.write_all(b"ab").unwrap();
        gate.open();
        assert_eq!(body(&mut client), "2");
    });
}

#[test]
fn a_silent_http2_client_that_has_its_whole_response_does_not_outlast_the_grace() {
    on_a_large_site(
        |server| server.shutdown_grace(Duration::from_secs(10)),
        |site, _| {
            let window = 0x4000_0000_u32.to_be_bytes();
            let settings = frame(4, 0, 0, &[&[0, 4], &window[..]].concat());
            let request = http2_request(1, "GET", "/large");
            let mut client =
                site.send(&[PREFACE, &settings, &frame(8, 0, 0, &window), &request].concat());
            // Each frame of data has the default size.
            let mut frames =
                std::iter::from_fn(|| next_frame(&mut client)).filter(|it| *it == (0, 1));
            assert!(frames.nth(LARGE / (16 << 10) - 1).is_some());
            site.finish().unwrap();
        },
    );
}

//! Clients that are slow, silent, half-closed or gone.

use crate::common::{eventually, in_children};
use crate::fixture::*;
use gmp_runtime::diagnostics::WaitReason;
use socket2::{Domain, SockRef, Socket, Type};
use std::io::Write;
use std::iter;
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

const SHORT: Duration = Duration::from_millis(50);

#[test]
fn a_client_that_stops_anywhere_short_of_a_request_is_closed() {
    on_every_site(
        |server| server.header_timeout(SHORT),
        |site| {
            let starts: [&[u8]; 6] = [
                b"",
                b"G",
                b"GET /thread HTTP/1.1\r\nhost: te",
                &PREFACE[..12],
                PREFACE,
                &[PREFACE, EMPTY_SETTINGS].concat(),
            ];
            let began = Instant::now();
            for client in starts.map(|start| site.send(start)) {
                until_closed(client);
                assert!(began.elapsed() >= SHORT);
            }
            site.finish().unwrap();
        },
    );
}

#[test]
fn a_client_that_falls_silent_after_a_request_is_closed() {
    on_a_runtime(|rt| {
        let get = request_for("/thread");
        let starts = [
            get.clone(),
            [&get, &get[..9]].concat(),
            [PREFACE, EMPTY_SETTINGS, &http2_request(1, "GET", "/thread")].concat(),
        ];
        // The requests are there before the server starts, so no timeout can come ahead of them.
        let listener = gmp_runtime::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let clients = starts.map(|start| send(listener.local_addr().unwrap(), &start));
        let settings: Settings = |server| server.header_timeout(SHORT);
        let _site = Site::start_on(listener, rt, settings, None, axum::Router::new());
        for client in clients {
            assert!(String::from_utf8_lossy(&until_closed(client)).contains(WORKER));
        }
    });
}

#[test]
fn a_silent_tls_client_is_closed() {
    on_a_tls_site(
        |server| server.header_timeout(SHORT),
        |site, _| {
            for client in [site.send(b""), site.send(b"\x16\x03")] {
                assert_eq!(until_closed(client), b"");
            }
        },
    );
}

#[test]
fn with_half_close_a_half_closed_client_gets_its_response() {
    on_every_site(
        |server| server.half_close(true),
        |site| {
            let mut client = site.request("/held");
            client.shutdown(Shutdown::Write).unwrap();
            site.probes.entered.wait_for(1);
            site.assert_serves();
            site.probes.release.cancel();
            assert_eq!(body(&mut client), "released");
            assert_eq!(until_closed(client), b"");
        },
    );
}

#[test]
fn a_client_that_vanishes_mid_reply_frees_its_response() {
    on_every_site(
        |server| server,
        |site| {
            for (gone, linger) in [None, Some(Duration::ZERO)].into_iter().enumerate() {
                let mut client = site.request("/endless");
                head(&mut client);
                // The client reads no more, and holds nobody else up.
                site.assert_serves();
                SockRef::from(&client).set_linger(linger).unwrap();
                drop(client);
                site.probes.dropped.wait_for(gone + 1);
            }
            site.finish().unwrap();
        },
    );
}

#[test]
fn a_server_out_of_descriptors_backs_off_and_recovers() {
    let exhaust = |site: Site| {
        let mut established = site.request("/thread");
        assert_eq!(body(&mut established), WORKER);
        let mut late = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        // SAFETY: the pointer is to a live `rlimit`.
        let lowered = unsafe {
            libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: 64, rlim_max: 64 })
        };
        assert_eq!(lowered, 0);
        let hoard: Vec<_> = iter::from_fn(|| late.as_fd().try_clone_to_owned().ok()).collect();

        late.connect(&site.address.into()).unwrap();
        late.write_all(&request_for("/thread")).unwrap();
        eventually(|| {
            let groups = site.rt.dump().groups;
            let accepting = groups.iter().find(|group| group.site.file().ends_with("fixture.rs"));
            accepting.unwrap().waits_on.contains(&WaitReason::Timer)
        });
        established.write_all(&request_for("/thread")).unwrap();
        assert_eq!(body(&mut established), WORKER);

        drop(hoard);
        assert_eq!(body(&mut late), WORKER);
        site.finish().unwrap();
    };
    let output = &in_children(&["64 descriptors"], |_, _| {}, |_| on_a_site(|s| s, exhaust))[0];
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{stderr}");
    assert_eq!(stderr.matches("Too many open files").count(), 1, "{stderr}");
}

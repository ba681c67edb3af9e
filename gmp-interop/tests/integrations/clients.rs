//! curl, wrk and reqwest against our server.

use crate::common::{in_g, watched};
use crate::fixture::*;
use axum::{Router, routing::get};
use gmp_runtime::net::UnixListener;
use gmp_runtime::{Ctx, Runtime, http};

#[test]
#[ignore = "it needs curl, which `.ci/run clients` installs"]
fn curl_is_served_over_both_protocols_on_our_threads() {
    on_every_site(
        |server| server,
        |site| {
            assert_eq!(curl(&["--http1.1", &site.url("/thread")]), format!("{WORKER} 1.1"));
            let http2 = curl(&["--http2-prior-knowledge", &site.url("/thread")]);
            assert_eq!(http2, format!("{WORKER} 2"));
            site.finish().unwrap();
        },
    );
}

#[test]
#[ignore = "it needs curl, which `.ci/run clients` installs"]
fn curl_is_served_over_tls_after_others_failed_or_stalled_their_handshakes() {
    on_a_tls_site(
        |server| server,
        |site, certificate| {
            let _stalled = site.send(b"\x16\x03");
            assert!(!until_closed(site.request("/thread")).starts_with(b"HTTP"));
            let url = format!("https://{}/thread", site.address);
            for (flag, version) in [("--http1.1", "1.1"), ("--http2", "2")] {
                let answer = curl(&[flag, "--cacert", certificate, &url]);
                assert_eq!(answer, format!("{WORKER} {version}"));
            }
            site.finish().unwrap();
        },
    );
}

#[test]
#[ignore = "it needs curl, which `.ci/run clients` installs"]
fn a_large_body_comes_back_whole() {
    on_a_site(
        |server| server,
        |site| {
            let text: String = (0..200_000).map(|n| format!("{n},")).collect();
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, &text).unwrap();
            let upload = format!("@{}", file.path().display());
            for (flag, version) in [("--http1.1", "1.1"), ("--http2-prior-knowledge", "2")] {
                let echoed = curl(&[flag, "--data-binary", &upload, &site.url("/echo")]);
                assert!(echoed == format!("{text} {version}"), "over HTTP/{version}");
            }
        },
    );
}

#[test]
#[ignore = "it needs curl, which `.ci/run clients` installs"]
fn curl_is_served_on_a_unix_socket() {
    on_a_runtime(|rt| {
        let (directory, stop) = (tempfile::tempdir().unwrap(), Ctx::root());
        let path = directory.path().join("http");
        let serving = rt.spawn(http::serve(UnixListener::bind(&path).unwrap(), app().0, &stop));
        let answer = curl(&["--unix-socket", path.to_str().unwrap(), "http://localhost/thread"]);
        assert_eq!(answer, format!("{WORKER} 1.1"));
        stop.cancel();
        serving.wait().unwrap().unwrap();
    });
}

#[test]
#[ignore = "it needs wrk, which `.ci/run clients` installs"]
fn wrk_meets_no_error() {
    on_a_site(
        |server| server,
        |site| {
            let args = ["-t1", "-c32", "-d1s", "--timeout", "50s", &site.url("/thread")];
            let report = output_of("wrk", &args);
            let count = report.lines().find_map(|line| line.trim().split_once(" requests in"));
            assert!(count.unwrap().0.parse::<u64>().unwrap() > 0, "{report}");
            assert!(!report.contains("Socket errors") && !report.contains("Non-2xx"), "{report}");
            site.finish().unwrap();
        },
    );
}

#[test]
fn reqwest_works_inside_a_g_and_handlers_stay_on_our_threads() {
    watched("a runtime with tokio", || {
        let rt = Runtime::builder().procs(1).enable_tokio().build().unwrap();
        let spawned = get(async || tokio::spawn(async { thread_name() }).await.unwrap());
        let site = Site::start(rt, |server| server, None, Router::new().route("/spawned", spawned));
        for (path, thread) in [("/thread", WORKER), ("/spawned", "gmp-tokio")] {
            let url = site.url(path);
            let names = in_g(&site.rt, async {
                let client = reqwest::Client::builder().no_proxy().build().unwrap();
                (client.get(url).send().await.unwrap().text().await.unwrap(), thread_name())
            });
            assert_eq!(names, (thread.to_owned(), WORKER.to_owned()));
        }
        site.finish().unwrap();
    });
}

//! The showcase, as a process.

use crate::common::{eventually, watched};
use crate::fixture::{body, request, response};
use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};

const PROGRAM: &str = env!("CARGO_BIN_EXE_showcase");

struct Showcase(Child, SocketAddr);

impl Showcase {
    fn start() -> Self {
        Self::start_with("", Stdio::inherit())
    }

    fn start_with(settings: &str, stderr: Stdio) -> Self {
        let mut command = Command::new(PROGRAM);
        command.env("GMP_DEBUG", settings).stderr(stderr);
        command.arg("127.0.0.1:0").env("GMP_MAXPROCS", "2").stdout(Stdio::piped());
        let (mut child, mut banner) = (command.spawn().unwrap(), String::new());
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut banner).unwrap();
        let address = banner.trim_start_matches("http://").strip_suffix(" with 2 procs\n");
        Self(child, address.expect(&banner).parse().unwrap())
    }

    fn health(&self) -> String {
        body(&mut request(self.1, "/health"))
    }
}

impl Drop for Showcase {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn health_answers_beside_more_sleepers_and_spinners_than_procs() {
    watched("the showcase", || {
        let showcase = Showcase::start();
        let paths = ["/sleep/20000?key=secret", "/spin/20000"].repeat(3);
        let _held: Vec<_> = paths.iter().map(|path| request(showcase.1, path)).collect();
        let busy = "ok: 3 sleeping, 3 spinning\n";
        eventually(|| showcase.health() == busy);
        let (head, dump) = response(&mut request(showcase.1, "/debug/gs"));
        assert!(head.contains("content-type: text/plain"), "{head}");
        assert!(dump.contains("blocked") && dump.contains("server.rs"), "{dump}");
        assert!(
            dump.contains(r#"named "GET /sleep/20000" (3)"#) && !dump.contains("secret"),
            "{dump}"
        );
        assert_eq!(showcase.health(), busy);
    });
}

#[test]
#[cfg(not(any(gmp_portable, gmp_qemu)))]
fn a_stall_report_leads_from_the_route_to_the_line() {
    let source = include_str!("../../src/bin/showcase.rs");
    for (path, code) in
        [("/sleep/20000", "thread::sleep)"), ("/spin/20000", "&SPINNING, |duration|")]
    {
        let line = 1 + source.lines().position(|line| line.contains(code)).unwrap();
        watched("the showcase", || {
            let mut showcase = Showcase::start_with("stalls=50", Stdio::piped());
            let _held = request(showcase.1, path);
            let mut report =
                BufReader::new(showcase.0.stderr.take().unwrap()).lines().map(Result::unwrap);
            assert!(report.next().unwrap().starts_with(&format!("gmp: stall: G \"GET {path}\"")));
            assert!(report.any(|it| it.ends_with(&format!("src/bin/showcase.rs:{line}"))));
        });
    }
}

#[test]
fn a_signal_lets_a_request_in_flight_finish() {
    for signal in [libc::SIGINT, libc::SIGTERM] {
        watched("the showcase", || {
            let mut showcase = Showcase::start();
            let mut sleeper = request(showcase.1, "/sleep/300");
            sleeper.set_nonblocking(true).unwrap();
            eventually(|| {
                showcase.health().contains("1 sleeping") || sleeper.peek(&mut [0]).is_ok()
            });
            sleeper.set_nonblocking(false).unwrap();
            // SAFETY: the call takes no pointer, and the child has not been waited for.
            assert_eq!(unsafe { libc::kill(showcase.0.id().cast_signed(), signal) }, 0);
            assert_eq!(body(&mut sleeper), "held a thread for 300 ms\n");
            assert!(showcase.0.wait().unwrap().success());
        });
    }
}

#[test]
fn bad_durations_and_addresses_are_refused_by_name() {
    watched("the showcase", || {
        let showcase = Showcase::start();
        for (path, cause) in
            [("/sleep/20001", "limit"), ("/spin/20001", "limit"), ("/spin/-1", "-1")]
        {
            let (head, text) = response(&mut request(showcase.1, path));
            assert!(head.starts_with("HTTP/1.1 400") && text.contains(cause), "{head}{text}");
        }
        let taken = showcase.1.to_string();
        let second = Command::new(PROGRAM).arg(&taken).output().unwrap();
        assert!(!second.status.success());
        assert!(String::from_utf8_lossy(&second.stderr).contains(&format!("listen on {taken}")));
    });
}

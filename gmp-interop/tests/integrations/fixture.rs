//! A server for the tests to steer, and the clients that they call it with.

use crate::common::probes::Count;
use crate::common::{on_every_runtime, watched};
use axum::body::Body;
use axum::{Router, routing::get};
use futures_util::stream;
use gmp_runtime::http::{Executor, Io, Server};
use gmp_runtime::net::{self, TcpListener};
use gmp_runtime::{Ctx, JoinHandle, Runtime, spawn};
use http_body_util::BodyExt;
use hyper::client::conn::http2;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::Command;
use std::sync::Arc;
use std::thread;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::{ServerConfig, crypto::ring};

/// The name of a runtime's threads, which `/thread` answers with.
pub const WORKER: &str = "gmp-worker";
pub const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
pub const EMPTY_SETTINGS: &[u8] = &[0, 0, 0, 4, 0, 0, 0, 0, 0];

/// Kinds of HTTP/2 frame.
pub const HEADERS: u8 = 1;
pub const RST_STREAM: u8 = 3;
pub const GOAWAY: u8 = 7;

pub type Settings = fn(Server<TcpListener>) -> Server<TcpListener>;

/// What the handlers report, and what they wait for.
#[derive(Clone)]
pub struct Probes {
    pub entered: Count,
    pub dropped: Count,
    pub release: Ctx,
}

pub fn thread_name() -> String {
    thread::current().name().unwrap_or_default().to_owned()
}

pub fn app() -> (Router, Probes) {
    let probes =
        Probes { entered: Count::default(), dropped: Count::default(), release: Ctx::root() };
    let (Probes { entered, dropped, release }, ended) = (probes.clone(), probes.dropped.clone());
    let held = move || async move {
        let _dropped = dropped.on_drop();
        entered.add();
        release.done().await;
        "released"
    };
    let endless = move || async move {
        let dropped = ended.on_drop();
        Body::from_stream(stream::repeat_with(move || {
            let _ = &dropped;
            io::Result::Ok(&[b'x'; 1 << 16][..])
        }))
    };
    let router = Router::new()
        .route("/thread", get(async || thread_name()))
        .route("/held", get(held))
        .route("/endless", get(endless))
        .route("/echo", axum::routing::post(async |body: Body| body))
        .route("/panic", get(async || -> () { crate::common::probes::panic_quietly(()) }));
    (router, probes)
}

pub struct Site {
    pub rt: Runtime,
    pub address: SocketAddr,
    pub probes: Probes,
    pub stop: Ctx,
    pub serving: JoinHandle<io::Result<()>>,
}

impl Site {
    pub fn start(rt: Runtime, settings: Settings, tls: Option<TlsAcceptor>, more: Router) -> Self {
        Self::start_on(TcpListener::bind("127.0.0.1:0").unwrap(), rt, settings, tls, more)
    }

    pub fn start_on(
        listener: TcpListener,
        rt: Runtime,
        settings: Settings,
        tls: Option<TlsAcceptor>,
        more: Router,
    ) -> Self {
        let (address, stop, (app, probes)) = (listener.local_addr().unwrap(), Ctx::root(), app());
        let (server, app) = (settings(Server::new(listener)), app.merge(more));
        let serving = match tls {
            None => rt.spawn(server.serve(app, &stop)),
            Some(tls) => rt.spawn(server.serve_tls(move |stream| tls.accept(stream), app, &stop)),
        };
        Self { rt, address, probes, stop, serving }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn send(&self, bytes: &[u8]) -> TcpStream {
        send(self.address, bytes)
    }

    pub fn request(&self, path: &str) -> TcpStream {
        request(self.address, path)
    }

    #[track_caller]
    pub fn assert_serves(&self) {
        assert_eq!(body(&mut self.request("/thread")), WORKER);
    }

    /// An HTTP/2 connection, made with our adapters.
    pub fn http2(&self) -> Http2 {
        self.rt.block_on(async {
            let io = Io::new(net::TcpStream::connect(self.address).await.unwrap());
            let (sender, connection) = http2::handshake(Executor::new(), io).await.unwrap();
            spawn(connection);
            Http2(sender)
        })
    }

    pub fn finish(self) -> io::Result<()> {
        self.stop.cancel();
        self.serving.wait().unwrap()
    }
}

/// Runs `test` against a server on each backend, with one P.
pub fn on_every_site(settings: Settings, mut test: impl FnMut(Site)) {
    on_every_runtime(&[1], |rt| test(Site::start(rt, settings, None, Router::new())));
}

/// Runs `test` once, under the watchdog, with two Ps.
pub fn on_a_runtime(test: impl FnOnce(Runtime)) {
    watched("the default backend", || test(Runtime::builder().procs(2).build().unwrap()));
}

pub fn on_a_site(settings: Settings, test: impl FnOnce(Site)) {
    on_a_runtime(|rt| test(Site::start(rt, settings, None, Router::new())));
}

/// Runs `test` with the path of a certificate for 127.0.0.1 that was made for it.
pub fn on_a_tls_site(settings: Settings, test: impl FnOnce(Site, &str)) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let mut certificate = tempfile::NamedTempFile::new().unwrap();
    certificate.write_all(made.cert.pem().as_bytes()).unwrap();
    let key = made.signing_key.serialize_der().try_into().unwrap();
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but is quick to build")]
    let config = ServerConfig::builder_with_provider(ring::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let mut config = config.with_single_cert(vec![made.cert.der().clone()], key).unwrap();
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    let (tls, path) = (Some(Arc::new(config).into()), certificate.path().to_str().unwrap());
    on_a_runtime(|rt| test(Site::start(rt, settings, tls, Router::new()), path));
}

#[derive(Clone)]
pub struct Http2(http2::SendRequest<String>);

impl Http2 {
    /// Sends the request at once, and gives the response with its body unread.
    pub fn send(
        &mut self,
        method: &str,
        path: &str,
    ) -> impl Future<Output = hyper::Result<hyper::Response<hyper::body::Incoming>>> + use<> {
        let request =
            hyper::Request::builder().method(method).uri(format!("http://127.0.0.1{path}"));
        self.0.send_request(request.body(String::new()).unwrap())
    }

    /// Sends the request at once.
    pub fn get(&mut self, path: &str) -> impl Future<Output = hyper::Result<String>> + use<> {
        let response = self.send("GET", path);
        async {
            let body = response.await?.into_body().collect().await?.to_bytes();
            Ok(String::from_utf8(body.into()).unwrap())
        }
    }
}

pub fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    let len = (payload.len() as u32).to_be_bytes();
    [&len[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

/// The head of an HTTP/2 request. A `POST` leaves its stream open for a body.
pub fn http2_request(stream: u32, method: &str, path: &str) -> Vec<u8> {
    // From HPACK's static table: the method, `http`, and the name `:path`.
    let (method, flags) = if method == "POST" { (0x83, 4) } else { (0x82, 5) };
    frame(HEADERS, flags, stream, &[&[method, 0x86, 4, path.len() as u8], path.as_bytes()].concat())
}

/// The kind and stream of the next HTTP/2 frame, or `None` at the end.
pub fn next_frame(client: &mut TcpStream) -> Option<(u8, u32)> {
    let mut header = [0; 9];
    client.read_exact(&mut header).ok()?;
    let [a, b, c, kind, _flags, stream @ ..] = header;
    client.read_exact(&mut vec![0; u32::from_be_bytes([0, a, b, c]) as usize]).ok()?;
    Some((kind, u32::from_be_bytes(stream)))
}

pub fn send(address: SocketAddr, bytes: &[u8]) -> TcpStream {
    let mut client = TcpStream::connect(address).unwrap();
    client.set_nodelay(true).unwrap();
    client.write_all(bytes).unwrap();
    client
}

pub fn request_for(path: &str) -> Vec<u8> {
    format!("GET {path} HTTP/1.1\r\nhost: test\r\n\r\n").into()
}

pub fn request(address: SocketAddr, path: &str) -> TcpStream {
    send(address, &request_for(path))
}

/// Reads a response's status line and headers, and no further.
pub fn head(client: &mut impl Read) -> String {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        client.read_exact(&mut byte).expect("the response ended early");
        head.extend(byte);
    }
    String::from_utf8(head).unwrap()
}

/// Reads one response, and returns its head and body.
pub fn response(client: &mut impl Read) -> (String, String) {
    let head = head(client);
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    client.read_exact(&mut body).unwrap();
    (head, String::from_utf8(body).unwrap())
}

#[track_caller]
pub fn body(client: &mut impl Read) -> String {
    let (head, body) = response(client);
    assert!(head.starts_with("HTTP/1.1 200"), "{head}{body}");
    body
}

/// Waits until the server closes the connection, and returns what it sent before.
pub fn until_closed(mut client: TcpStream) -> Vec<u8> {
    let mut rest = Vec::new();
    if let Err(error) = client.read_to_end(&mut rest) {
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    }
    rest
}

/// What a program that must succeed printed.
pub fn output_of(program: &str, args: &[&str]) -> String {
    let output = Command::new(program).args(args).output();
    let output =
        output.unwrap_or_else(|error| panic!("install `{program}` for this test: {error}"));
    assert!(output.status.success(), "{program} {args:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The body, a space, and the HTTP version.
pub fn curl(args: &[&str]) -> String {
    let fixed = ["-q", "-sS", "--fail", "--noproxy", "*", "-m", "50", "-w", " %{http_version}"];
    output_of("curl", &[&fixed, args].concat())
}

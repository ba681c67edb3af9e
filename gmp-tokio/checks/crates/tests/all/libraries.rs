//! Other people's crates, each with both its ends beside hogs and blockers.

use crate::{beside_hogs_and_blockers, is_on_gmp};
use axum::extract::WebSocketUpgrade;
use axum::routing::get;
use futures_util::{SinkExt, StreamExt};
use std::sync::Arc;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{RootCertStore, ServerConfig};
use tokio_tungstenite::tungstenite::Message;

async fn listen() -> (TcpListener, std::net::SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

fn certificate() -> (CertificateDer<'static>, PrivateKeyDer<'static>) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    (made.cert.der().clone(), PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into()))
}

fn client() -> reqwest::ClientBuilder {
    reqwest::Client::builder().no_proxy()
}

async fn fetch(client: reqwest::ClientBuilder, url: String) -> String {
    client.build().unwrap().get(url).send().await.unwrap().text().await.unwrap()
}

#[test]
fn axum_echoes_on_a_websocket() {
    beside_hogs_and_blockers(async {
        let echo = |upgrade: WebSocketUpgrade| async {
            upgrade.on_upgrade(|mut socket| async move {
                while let Some(Ok(message)) = socket.recv().await {
                    assert!(is_on_gmp());
                    socket.send(message).await.unwrap();
                }
            })
        };
        let (listener, address) = listen().await;
        tokio::spawn(
            axum::serve(listener, axum::Router::new().route("/", get(echo))).into_future(),
        );
        let (stream, url) = (TcpStream::connect(address).await.unwrap(), format!("ws://{address}"));
        let (mut socket, _) = tokio_tungstenite::client_async(url, stream).await.unwrap();
        for message in (0..20).map(|number| Message::text(number.to_string())) {
            socket.send(message.clone()).await.unwrap();
            assert_eq!(socket.next().await.unwrap().unwrap(), message);
        }
    });
}

#[test]
fn axum_finishes_a_request_as_it_shuts_down() {
    beside_hogs_and_blockers(async {
        let [arrived, release] = [(); 2].map(|()| Arc::new(Notify::new()));
        let (shutdown, released) = (Arc::clone(&arrived), Arc::clone(&release));
        let handler = || async move {
            arrived.notify_one();
            released.notified().await;
            "late"
        };
        let (listener, address) = listen().await;
        let server = axum::serve(listener, axum::Router::new().route("/", get(handler)));
        let server = server.with_graceful_shutdown(async move { shutdown.notified().await });
        let server = tokio::spawn(server.into_future());
        let reply = tokio::spawn(fetch(client(), format!("http://{address}")));
        while TcpStream::connect(address).await.is_ok() {
            tokio::time::sleep(std::time::Duration::from_millis(1)).await;
        }
        assert!(!server.is_finished());
        release.notify_one();
        assert_eq!(reply.await.unwrap(), "late");
        server.await.unwrap().unwrap();
    });
}

#[test]
#[allow(deprecated, reason = "rustls prefers a provider that takes minutes to build")]
fn reqwest_fetches_over_tls() {
    beside_hogs_and_blockers(async {
        let ((listener, address), (certificate, key)) = (listen().await, certificate());
        let root = reqwest::Certificate::from_der(&certificate).unwrap();
        let config =
            ServerConfig::builder().with_no_client_auth().with_single_cert(vec![certificate], key);
        let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
        let server = tokio::spawn(async move {
            let stream = acceptor.accept(listener.accept().await.unwrap().0).await.unwrap();
            let mut lines = BufReader::new(stream).lines();
            while !lines.next_line().await.unwrap().unwrap().is_empty() {}
            let stream = lines.get_mut();
            stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 6\r\n\r\nsecret").await.unwrap();
            stream.flush().await.unwrap();
        });
        assert_eq!(
            fetch(client().add_root_certificate(root), format!("https://{address}")).await,
            "secret"
        );
        server.await.unwrap();
    });
}

#[test]
fn tonic_answers_a_call_and_a_stream() {
    use tonic::transport::{Endpoint, Server, server::TcpIncoming};
    use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};
    use tonic_health::{ServingStatus, pb::health_check_response::ServingStatus as Reported};

    beside_hogs_and_blockers(async {
        let ((listener, address), (reporter, service)) =
            (listen().await, tonic_health::server::health_reporter());
        tokio::spawn(
            Server::builder().add_service(service).serve_with_incoming(TcpIncoming::from(listener)),
        );
        let channel = Endpoint::new(format!("http://{address}")).unwrap().connect().await.unwrap();
        let mut client = HealthClient::new(channel);
        let reply = client.check(HealthCheckRequest::default()).await.unwrap();
        assert_eq!(reply.get_ref().status(), Reported::Serving);

        let mut changes = client.watch(HealthCheckRequest::default()).await.unwrap().into_inner();
        assert_eq!(changes.message().await.unwrap().unwrap().status(), Reported::Serving);
        reporter.set_service_status("", ServingStatus::NotServing).await;
        assert_eq!(changes.message().await.unwrap().unwrap().status(), Reported::NotServing);
    });
}

#[test]
#[ignore = "it needs a server, at the address in GMP_TEST_POSTGRES"]
fn tokio_postgres_writes_and_reads() {
    beside_hogs_and_blockers(async {
        let address = std::env::var("GMP_TEST_POSTGRES").unwrap();
        let (client, connection) =
            tokio_postgres::connect(&address, tokio_postgres::NoTls).await.unwrap();
        let connection = tokio::spawn(connection);
        client.batch_execute("create temporary table numbers (n integer)").await.unwrap();
        for number in 1..=20 {
            client.execute("insert into numbers values ($1)", &[&number]).await.unwrap();
        }
        let row = client.query_one("select sum(n) from numbers", &[]).await.unwrap();
        assert_eq!(row.get::<_, i64>(0), 210);
        drop(client);
        connection.await.unwrap().unwrap();
    });
}

#[test]
fn quinn_echoes_on_a_stream() {
    beside_hogs_and_blockers(async {
        let ((certificate, key), any) = (certificate(), "127.0.0.1:0".parse().unwrap());
        let mut roots = RootCertStore::empty();
        roots.add(certificate.clone()).unwrap();
        let config = quinn::ServerConfig::with_single_cert(vec![certificate], key).unwrap();
        let server = quinn::Endpoint::server(config, any).unwrap();
        let address = server.local_addr().unwrap();
        tokio::spawn(async move {
            let connection = server.accept().await.unwrap().await.unwrap();
            let (mut send, mut receive) = connection.accept_bi().await.unwrap();
            send.write_all(&receive.read_to_end(100).await.unwrap()).await.unwrap();
            send.finish().unwrap();
            connection.closed().await;
        });
        let config = quinn::ClientConfig::with_root_certificates(Arc::new(roots)).unwrap();
        let client = quinn::Endpoint::client(any).unwrap();
        let connection = client.connect_with(config, address, "127.0.0.1").unwrap().await.unwrap();
        let (mut send, mut receive) = connection.open_bi().await.unwrap();
        send.write_all(b"hello").await.unwrap();
        send.finish().unwrap();
        assert_eq!(receive.read_to_end(100).await.unwrap(), b"hello");
    });
}

/// Its workers are single-threaded runtimes of its own.
#[test]
fn actix_web_answers_but_not_from_a_g() {
    use actix_web::{App, HttpServer, web};

    beside_hogs_and_blockers(async {
        let (address, server) = {
            let app = || App::new().default_service(web::to(|| async { is_on_gmp().to_string() }));
            let server =
                HttpServer::new(app).workers(1).disable_signals().bind("127.0.0.1:0").unwrap();
            (server.addrs()[0], server.run())
        };
        let (handle, server) = (server.handle(), tokio::spawn(server));
        assert_eq!(fetch(client(), format!("http://{address}")).await, "false");
        handle.stop(true).await;
        server.await.unwrap().unwrap();
    });
}

//! An HTTP/1 and HTTP/2 server whose handlers run as Gs, and the adapters that run hyper on gmp.
//! It needs the `hyper` feature, and no tokio runtime.
//!
//! [`serve`] takes any tower service, such as an axum `Router`. [`Server`] adds settings and TLS.
//!
//! ```
//! use gmp_runtime::{Ctx, http, net::TcpListener, net::TcpStream};
//! # use std::{convert::Infallible, future, task::{Context, Poll}};
//! # #[derive(Clone)]
//! # struct Hello;
//! # impl<R> tower_service::Service<R> for Hello {
//! #     type Response = hyper::Response<String>;
//! #     type Error = Infallible;
//! #     type Future = future::Ready<Result<Self::Response, Infallible>>;
//! #     fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
//! #         Poll::Ready(Ok(()))
//! #     }
//! #     fn call(&mut self, _: R) -> Self::Future {
//! #         future::ready(Ok(hyper::Response::new("hello".to_owned())))
//! #     }
//! # }
//! # let app = Hello;
//!
//! let listener = TcpListener::bind("127.0.0.1:0")?;
//! let (address, stop) = (listener.local_addr()?, Ctx::root());
//! let server = gmp_runtime::spawn(http::serve(listener, app, &stop));
//!
//! gmp_runtime::run(async {
//!     let (client, mut reply) = (TcpStream::connect(address).await?, Vec::new());
//!     client.write_all(b"GET / HTTP/1.0\r\n\r\n").await?;
//!     client.read_to_end(&mut reply).await?;
//!     assert!(reply.ends_with(b"hello"));
//!     stop.cancel();
//!     server.await.unwrap()
//! })?;
//! # std::io::Result::Ok(())
//! ```
//!
//! For a client, or for more of hyper's options than `Server` has, give hyper's own builders an
//! [`Executor`], a [`Timer`] and an [`Io`].

mod connection;
mod http2_streams;
mod io;
mod listener;
mod request_name;
mod rt;
mod server;
mod service;
mod shutdown;
mod traffic;
mod watchdog;

pub use io::Io;
pub use listener::Listener;
pub use rt::{Executor, Timer};
pub use server::{Server, serve};
pub use service::Service;

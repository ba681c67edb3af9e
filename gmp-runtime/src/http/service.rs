//! A tower service, as hyper calls it.

use hyper::body::{Body, Incoming};
use hyper::http::{Extensions, Request, Response};
use pin_project_lite::pin_project;
use std::cell::RefCell;
use std::error::Error;
use std::mem;
use std::pin::Pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Waker, ready};

type BoxError = Box<dyn Error + Send + Sync>;

/// A name for the tower services that a server can run, such as an axum `Router`. Every one of them
/// has this trait, with `B` as the body of its responses.
///
/// Each connection gets a clone. An error from the service ends its HTTP/1 connection, or its
/// HTTP/2 stream.
///
/// ```
/// use gmp_runtime::{Ctx, http, net::TcpListener};
///
/// async fn run(app: impl http::Service<String>, stop: &Ctx) -> std::io::Result<()> {
///     http::serve(TcpListener::bind("127.0.0.1:3000")?, app, stop).await
/// }
/// ```
pub trait Service<B>:
    tower_service::Service<
        Request<Incoming>,
        Response = Response<B>,
        Error: Into<BoxError> + Send,
        Future: Send + 'static,
    > + Clone
    + Send
    + 'static
{
}

impl<B, S> Service<B> for S where
    S: tower_service::Service<
            Request<Incoming>,
            Response = Response<B>,
            Error: Into<BoxError> + Send,
            Future: Send + 'static,
        > + Clone
        + Send
        + 'static
{
}

/// Shorthand for what hyper asks of a response's body.
pub(super) trait Reply: Body<Data: Send, Error: Into<BoxError>> + Send + 'static {}

impl<B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static> Reply for B {}

/// Adds what is known of a connection to each of its requests.
pub(super) type Annotate = Box<dyn Fn(&mut Extensions) + Send + Sync>;

/// One connection's service.
pub(super) struct Dispatch<'a, S> {
    pub service: RefCell<S>,
    pub annotate: Option<Annotate>,
    pub has_had_request: &'a AtomicBool,
}

impl<S> hyper::service::Service<Request<Incoming>> for Dispatch<'_, S>
where
    S: tower_service::Service<Request<Incoming>> + Clone,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = Call<S>;

    #[inline]
    fn call(&self, mut request: Request<Incoming>) -> Call<S> {
        self.has_had_request.store(true, Relaxed);
        if let Some(annotate) = &self.annotate {
            annotate(request.extensions_mut());
        }
        let service = &mut *self.service.borrow_mut();
        // Most services are always ready, and then a request costs no clone.
        match service.poll_ready(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(Ok(())) => Call::Called { future: service.call(request) },
            not_ready => {
                // The one that was asked may hold a place in a queue, so it goes with the request.
                let asked = mem::replace(service, service.clone());
                match not_ready {
                    Poll::Ready(Err(error)) => Call::Failed { error: Some(error) },
                    _ => Call::Waiting { parts: Some(Box::new((asked, request))) },
                }
            }
        }
    }
}

pin_project! {
    #[project = Stage]
    pub(super) enum Call<S>
    where
        S: tower_service::Service<Request<Incoming>>,
    {
        Waiting { parts: Option<Box<(S, Request<Incoming>)>> },
        Called { #[pin] future: S::Future },
        Failed { error: Option<S::Error> },
    }
}

impl<S: tower_service::Service<Request<Incoming>>> Future for Call<S> {
    type Output = Result<S::Response, S::Error>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        const ENDED: &str = "a call was polled after it had ended";
        loop {
            match self.as_mut().project() {
                Stage::Called { future } => return future.poll(cx),
                Stage::Failed { error } => return Poll::Ready(Err(error.take().expect(ENDED))),
                Stage::Waiting { parts } => {
                    ready!(parts.as_mut().expect(ENDED).0.poll_ready(cx))?;
                    let (mut service, request) = *parts.take().expect(ENDED);
                    self.set(Self::Called { future: service.call(request) });
                }
            }
        }
    }
}

//! A tower service, as hyper calls it.

use super::request_name::{RequestName, RequestNames};
use super::traffic::SharedTraffic;
use crate::sync::{OwnedSemaphorePermit, Semaphore};
use gmp_core::tuning::HTTP2_MAX_STREAMS;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::http::{Extensions, Method, Request, Response, Version};
use pin_project_lite::pin_project;
use std::cell::{OnceCell, RefCell};
use std::error::Error;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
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
pub(super) struct Dispatch<S> {
    service: RefCell<S>,
    annotate: Option<Annotate>,
    traffic: SharedTraffic,
    names: RefCell<RequestNames>,
    /// A permit for each HTTP/2 handler. The limit on streams is not enough: a client can reset a
    /// stream, which frees its place, while the handler is blocked or computing.
    handlers: OnceCell<Arc<Semaphore>>,
}

impl<S> Dispatch<S> {
    pub fn new(service: S, annotate: Option<Annotate>, traffic: SharedTraffic) -> Self {
        Self {
            service: RefCell::new(service),
            annotate,
            traffic,
            names: RefCell::default(),
            handlers: OnceCell::new(),
        }
    }
}

impl<S, B> hyper::service::Service<Request<Incoming>> for Dispatch<S>
where
    S: tower_service::Service<Request<Incoming>, Response = Response<B>> + Clone,
{
    type Response = Response<Permitted<B>>;
    type Error = S::Error;
    type Future = Call<S>;

    #[inline]
    fn call(&self, mut request: Request<Incoming>) -> Call<S> {
        let is_open_ended =
            request.method() == Method::CONNECT || request.body().size_hint().exact().is_none();
        self.traffic.note_request(is_open_ended);
        if let Some(annotate) = &self.annotate {
            annotate(request.extensions_mut());
        }
        let (service, mut permit) = (&mut *self.service.borrow_mut(), None);
        let mut name = self.names.borrow_mut().of(&request);
        if request.version() == Version::HTTP_2 {
            let handlers =
                self.handlers.get_or_init(|| Arc::new(Semaphore::new(HTTP2_MAX_STREAMS as usize)));
            permit = Arc::clone(handlers).try_acquire_owned();
            if permit.is_none() {
                let acquire = Box::pin(Arc::clone(handlers).acquire_owned());
                let parts = Some(Box::new((service.clone(), request)));
                return Call { stage: CallState::Queued { acquire, parts }, permit, name };
            }
        } else {
            // This G will poll the call too. Over HTTP/2, another does.
            name.give();
        }
        // Most services are always ready, and then a request costs no clone.
        let stage = match service.poll_ready(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(Ok(())) => CallState::Called { future: service.call(request) },
            not_ready => {
                // The one that was asked may hold a place in a queue, so it goes with the request.
                let asked = mem::replace(service, service.clone());
                match not_ready {
                    Poll::Ready(Err(error)) => CallState::Failed { error: Some(error) },
                    _ => CallState::Waiting { parts: Some(Box::new((asked, request))) },
                }
            }
        };
        Call { stage, permit, name }
    }
}

type Parts<S> = Option<Box<(S, Request<Incoming>)>>;

pin_project! {
    pub(super) struct Call<S>
    where
        S: tower_service::Service<Request<Incoming>>,
    {
        #[pin]
        stage: CallState<S>,
        permit: Option<OwnedSemaphorePermit>,
        name: RequestName,
    }
}

pin_project! {
    #[project = StageProjection]
    enum CallState<S>
    where
        S: tower_service::Service<Request<Incoming>>,
    {
        // For a permit. hyper drops it here if the client resets the stream.
        Queued { acquire: Pin<Box<dyn Future<Output = OwnedSemaphorePermit> + Send>>, parts: Parts<S> },
        // For the service to be ready.
        Waiting { parts: Parts<S> },
        Called { #[pin] future: S::Future },
        Failed { error: Option<S::Error> },
    }
}

impl<S: tower_service::Service<Request<Incoming>, Response = Response<B>>, B> Future for Call<S> {
    type Output = Result<Response<Permitted<B>>, S::Error>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        const ENDED: &str = "a call was polled after it had ended";
        let mut this = self.project();
        this.name.give();
        loop {
            let next = match this.stage.as_mut().project() {
                StageProjection::Called { future } => {
                    let response = ready!(future.poll(cx))?;
                    let (permit, name) = (this.permit.take(), this.name.take());
                    return Poll::Ready(Ok(response.map(|body| Permitted { body, permit, name })));
                }
                StageProjection::Failed { error } => {
                    return Poll::Ready(Err(error.take().expect(ENDED)));
                }
                StageProjection::Queued { acquire, parts } => {
                    *this.permit = Some(ready!(acquire.as_mut().poll(cx)));
                    CallState::Waiting { parts: parts.take() }
                }
                StageProjection::Waiting { parts } => {
                    ready!(parts.as_mut().expect(ENDED).0.poll_ready(cx))?;
                    let (mut service, request) = *parts.take().expect(ENDED);
                    CallState::Called { future: service.call(request) }
                }
            };
            this.stage.set(next);
        }
    }
}

pin_project! {
    /// A response's body, which is a part of the handler and so keeps its permit and its name.
    pub(super) struct Permitted<B> {
        #[pin]
        body: B,
        permit: Option<OwnedSemaphorePermit>,
        name: RequestName,
    }
}

impl<B: Body> Body for Permitted<B> {
    type Data = B::Data;
    type Error = B::Error;

    #[inline]
    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, B::Error>>> {
        self.project().body.poll_frame(cx)
    }

    #[inline]
    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    #[inline]
    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

//! Naming a G after the request that it serves, for dumps, stall reports and traces.

use crate::g::{self, Id};
use gmp_core::tuning::REQUEST_NAME_BYTES;
use hyper::http::Request;
use std::sync::Arc;

/// Makes one connection's names. It allocates only for a request that differs from the last.
#[derive(Default)]
pub(super) struct RequestNames {
    text: String,
    last: Arc<str>,
}

/// The method and the path. The query is left out, since it may hold secrets.
pub(super) struct RequestName {
    /// `None` once it has been given.
    name: Option<Arc<str>>,
    given_to: Option<Id>,
}

impl RequestNames {
    pub fn of<B>(&mut self, request: &Request<B>) -> RequestName {
        self.text.clear();
        self.text.extend([request.method().as_str(), " ", request.uri().path()]);
        let longest = self.text.len().min(REQUEST_NAME_BYTES);
        let end = (0..=longest).rfind(|&at| self.text.is_char_boundary(at));
        self.text.truncate(end.unwrap_or(0));
        if *self.last != self.text {
            self.last = self.text.as_str().into();
        }
        RequestName { name: Some(Arc::clone(&self.last)), given_to: None }
    }
}

impl RequestName {
    /// The first call names the running G, until this is dropped.
    #[inline]
    pub fn give(&mut self) {
        if self.name.is_some() {
            self.given_to = g::running_here().map(|(id, _)| id);
            g::rename_running(self.name.take());
        }
    }

    /// Leaves one that does nothing.
    pub fn take(&mut self) -> Self {
        Self { name: self.name.take(), given_to: self.given_to.take() }
    }
}

impl Drop for RequestName {
    fn drop(&mut self) {
        // Anywhere else, the G has ended and its name has gone with it.
        if self.given_to.is_some_and(|id| g::running_here().is_some_and(|(own, _)| own == id)) {
            g::rename_running(None);
        }
    }
}

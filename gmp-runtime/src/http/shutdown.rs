//! A server's Gs, and the steps by which they end.

use crate::Ctx;
use crate::prelude::*;
use crate::sync::WaitGroup;
use gmp_core::tuning::FIRST_REQUEST_DIVISOR;
use std::io::{self, ErrorKind};
use std::time::Duration;

#[derive(Clone)]
pub(super) struct Shutdown {
    /// Ends when connections should finish their requests and close.
    pub draining: Ctx,
    /// Ends when those that have yet to send a request should close.
    pub last_call: Ctx,
    /// Ends when every G should be dropped.
    cut_off: Ctx,
    connections: WaitGroup,
    /// HTTP/2's, which can outlive their connections.
    requests: WaitGroup,
}

impl Shutdown {
    pub fn new() -> Self {
        let (draining, last_call, cut_off) = (Ctx::root(), Ctx::root(), Ctx::root());
        Self {
            draining,
            last_call,
            cut_off,
            connections: WaitGroup::new(),
            requests: WaitGroup::new(),
        }
    }

    #[track_caller]
    pub fn spawn_request(&self, request: impl Future<Output: Send + 'static> + Send + 'static) {
        self.requests.spawn(request.until(&self.cut_off));
    }

    #[track_caller]
    pub fn spawn_connection(&self, connection: impl Future<Output = ()> + Send + 'static) {
        self.connections.spawn(connection.until(&self.cut_off));
    }

    /// Cuts off whatever is left when the result is dropped.
    pub fn cut_off_on_drop(&self) -> impl Drop + use<> {
        struct Cancel(Ctx);
        impl Drop for Cancel {
            fn drop(&mut self) {
                self.0.cancel();
            }
        }
        Cancel(self.cut_off.clone())
    }

    /// Waits for every G to end, for at most `grace`.
    pub async fn drain(&self, grace: Duration) -> io::Result<()> {
        self.draining.cancel();
        let all_end = async {
            let _ = self.connections.join().timeout(grace / FIRST_REQUEST_DIVISOR).await;
            self.last_call.cancel();
            self.connections.join().await;
            self.requests.join().await;
        };
        let _ = all_end.timeout(grace).await;
        let (what, count) = match (self.connections.count(), self.requests.count()) {
            (0, 0) => return Ok(()),
            (0, requests) => ("requests", requests),
            (connections, _) => ("connections", connections),
        };
        let problem = format!("HTTP {what} cut off after a shutdown grace of {grace:?}: {count}");
        Err(io::Error::new(ErrorKind::TimedOut, problem))
    }
}

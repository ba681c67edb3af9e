//! Tickers as streams.

use super::Ticker;
use futures_core::{FusedStream, Stream};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Instant;

/// Gives what [`tick`](Ticker::tick) does, without end. A dropped `next()` loses no tick.
impl Stream for Ticker {
    type Item = Instant;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Instant>> {
        self.get_mut().poll_tick(cx).map(Some)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (usize::MAX, None)
    }
}

impl FusedStream for Ticker {
    fn is_terminated(&self) -> bool {
        false
    }
}

//! Receivers and tickers as streams.

use crate::chan::Receiver;
use crate::time::Ticker;
use futures_core::{FusedStream, Stream};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Instant;

/// Gives what [`recv`](Receiver::recv) does. A dropped `next()` neither loses a value nor keeps one
/// from other receivers.
///
/// A stream is never told that its `next()` was dropped, so no value is set aside for it. A send
/// wakes every waiting stream, and a waiting `recv` comes before them. For a large pool of workers,
/// use `recv`.
impl<T: Send + 'static> Stream for Receiver<T> {
    type Item = T;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        self.get_mut().poll_unreserved(cx)
    }
}

impl<T: Send + 'static> FusedStream for Receiver<T> {
    fn is_terminated(&self) -> bool {
        self.has_given_its_end()
    }
}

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

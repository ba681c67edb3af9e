//! A receiver as a `Stream`.

use super::ends::Receiver;
use super::state::Side;
use crate::context::budget;
use crate::g::{WaitReason, noted};
use futures_core::{FusedStream, Stream};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// Gives what [`recv`](Receiver::recv) does, and a send wakes one receiver.
///
/// A stream is not told that its `next()` was dropped, so no value is reserved for it, and a waiting
/// `recv` comes before it. If a stream is woken and not polled, the next is woken within 100 ms.
impl<T> Stream for Receiver<T> {
    type Item = T;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        let (this, mut slot) = (self.get_mut(), None);
        if this.as_stream.is_none() {
            ready!(budget::spend(cx));
        }
        let poll = this.channel.poll(Side::Stream, &mut this.as_stream, &mut slot, cx.waker());
        ready!(noted(poll, cx.waker(), WaitReason::Receive));
        this.has_given_its_end = slot.is_none();
        Poll::Ready(slot)
    }
}

impl<T> FusedStream for Receiver<T> {
    fn is_terminated(&self) -> bool {
        self.has_given_its_end
    }
}

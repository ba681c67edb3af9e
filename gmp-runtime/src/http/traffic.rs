//! What passes between hyper and a connection, recorded for the watchdog.

use super::http2_streams::{Peer, Streams};
use crate::util::lock::{Guard, Lock};
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// How every HTTP/2 connection begins.
const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

#[derive(Default)]
pub(super) struct Traffic {
    pub bytes_read: u64,
    pub bytes_written: u64,
    pub requests: u64,
    /// A read has had to wait, during this poll and for the current request.
    pub read_waits: bool,
    /// The last write or flush had to wait.
    pub write_waits: bool,
    /// An HTTP/1 request has been dispatched, and hyper has not begun to read the next.
    pub is_in_request: bool,
    /// Some request has had a body of unknown length.
    pub has_duplex: bool,
    /// hyper has ended its writing, and what the client still sends is being discarded.
    pub is_lingering: bool,
    /// There has been something to discard.
    pub has_discarded: bool,
    /// The watchdog is gone, so the stream is an upgraded connection's.
    pub is_upgraded: bool,
    /// Present once the client has sent HTTP/2's preface.
    pub http2: Option<Box<Streams>>,
}

impl Traffic {
    fn note_read(&mut self, mut bytes: &[u8]) {
        if self.bytes_read == 0
            && let Some(rest) = bytes.strip_prefix(PREFACE)
        {
            (self.http2, bytes) = (Some(Box::new(Streams::new())), rest);
            self.bytes_read = PREFACE.len() as u64;
        }
        self.bytes_read += bytes.len() as u64;
        if let Some(streams) = &mut self.http2 {
            streams.follow(Peer::Client, bytes);
        }
    }

    /// `buffers` are those of the write that gave `result`.
    fn note_write(&mut self, result: &Poll<io::Result<usize>>, buffers: &[IoSlice<'_>]) {
        self.write_waits = result.is_pending();
        let &Poll::Ready(Ok(mut count)) = result else { return };
        self.bytes_written += count as u64;
        let Some(streams) = &mut self.http2 else { return };
        for buffer in buffers {
            let written = &buffer[..buffer.len().min(count)];
            streams.follow(Peer::Server, written);
            count -= written.len();
        }
    }
}

/// Only the connection's G uses it, but hyper wants each of its parts to be `Send`.
#[derive(Clone, Default)]
pub(super) struct SharedTraffic(Arc<Lock<Traffic>>);

impl SharedTraffic {
    #[inline]
    pub fn lock(&self) -> Guard<'_, Traffic> {
        self.0.lock()
    }

    pub fn note_request(&self, is_open_ended: bool) {
        let mut traffic = self.lock();
        traffic.requests += 1;
        traffic.has_duplex |= is_open_ended;
        (traffic.is_in_request, traffic.read_waits) = (true, false);
    }
}

/// hyper sets its header timer when it begins to read an HTTP/1 head, and says so in no other way.
/// This timer notes that, and never fires.
impl hyper::rt::Timer for SharedTraffic {
    fn sleep(&self, _: Duration) -> Pin<Box<dyn hyper::rt::Sleep>> {
        self.lock().is_in_request = false;
        Box::pin(Never)
    }

    fn sleep_until(&self, _: Instant) -> Pin<Box<dyn hyper::rt::Sleep>> {
        self.sleep(Duration::MAX)
    }

    fn reset(&self, _: &mut Pin<Box<dyn hyper::rt::Sleep>>, _: Instant) {
        self.lock().is_in_request = false;
    }
}

struct Never;

impl Future for Never {
    type Output = ();

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<()> {
        Poll::Pending
    }
}

impl hyper::rt::Sleep for Never {}

/// A connection whose traffic is recorded.
pub(super) struct Watched<T> {
    stream: T,
    traffic: SharedTraffic,
    /// How much of the preface has come, until the protocol is known.
    held_back: Option<usize>,
    has_shut_down: bool,
}

impl<T> Watched<T> {
    pub fn new(stream: T, traffic: SharedTraffic) -> Self {
        Self { stream, traffic, held_back: Some(0), has_shut_down: false }
    }
}

impl<T: AsyncRead + Unpin> Watched<T> {
    /// Reads until it is clear whether the client sends HTTP/2's preface. hyper would take a part of
    /// that for a bad HTTP/1 request.
    #[cold]
    fn poll_first_read(
        &mut self,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let start = buf.filled().len();
        while let Some(held) = self.held_back {
            buf.set_filled(start);
            buf.put_slice(&PREFACE[..held]);
            let poll = Pin::new(&mut self.stream).poll_read(cx, buf);
            if !matches!(poll, Poll::Ready(Ok(()))) {
                buf.set_filled(start);
                return poll;
            }
            let so_far = &buf.filled()[start..];
            let is_unclear =
                (held + 1..PREFACE.len()).contains(&so_far.len()) && PREFACE.starts_with(so_far);
            self.held_back = is_unclear.then_some(so_far.len());
        }
        Poll::Ready(Ok(()))
    }
}

impl<T: AsyncRead + Unpin> AsyncRead for Watched<T> {
    #[inline]
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buf.filled().len();
        let poll = match self.held_back {
            Some(_) => self.poll_first_read(cx, buf),
            None => Pin::new(&mut self.stream).poll_read(cx, buf),
        };
        let bytes = &buf.filled()[before..];
        let mut traffic = self.traffic.lock();
        traffic.read_waits = poll.is_pending();
        traffic.note_read(bytes);
        poll
    }
}

impl<T: AsyncRead + AsyncWrite + Unpin> AsyncWrite for Watched<T> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        let poll = Pin::new(&mut self.stream).poll_write(cx, buf);
        self.traffic.lock().note_write(&poll, &[IoSlice::new(buf)]);
        poll
    }

    #[inline]
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let poll = Pin::new(&mut self.stream).poll_write_vectored(cx, bufs);
        self.traffic.lock().note_write(&poll, bufs);
        poll
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    #[inline]
    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let poll = Pin::new(&mut self.stream).poll_flush(cx);
        self.traffic.lock().write_waits = poll.is_pending();
        poll
    }

    /// Closing a socket that has unread input resets it, which discards the end of the response. So
    /// this goes on to read and discard, until the client closes or the watchdog ends the wait.
    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if !self.has_shut_down {
            let poll = Pin::new(&mut self.stream).poll_shutdown(cx);
            self.traffic.lock().write_waits = poll.is_pending();
            ready!(poll)?;
            self.has_shut_down = true;
        }
        let mut traffic = self.traffic.lock();
        if traffic.is_upgraded {
            return Poll::Ready(Ok(()));
        }
        traffic.is_lingering = true;
        drop(traffic);
        loop {
            let mut room = [MaybeUninit::uninit(); 8 << 10];
            let mut buf = ReadBuf::uninit(&mut room);
            if ready!(self.as_mut().poll_read(cx, &mut buf)).is_err() || buf.filled().is_empty() {
                return Poll::Ready(Ok(()));
            }
            self.traffic.lock().has_discarded = true;
        }
    }
}

//! Which of an HTTP/2 connection's streams wait for the client.
//!
//! hyper does not say, and a client that has stalled a stream may still answer pings. So this follows
//! the frames in both directions (RFC 9113), for their flags and flow control alone. It checks
//! nothing, since hyper ends a connection that breaks the rules.

use gmp_core::Nanos;
use gmp_core::tuning::HTTP2_MAX_STREAMS;
use rustc_hash::FxHashMap;

/// A window's size until a frame changes it.
const FIRST_WINDOW: i64 = 65_535;

/// Streams beyond the limit are refused soon after they open, and at most this many are followed.
const MOST_FOLLOWED: usize = 8 * HTTP2_MAX_STREAMS as usize;

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const GOAWAY: u8 = 7;
const WINDOW_UPDATE: u8 = 8;
const CONTINUATION: u8 = 9;

const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;
const INITIAL_WINDOW_SIZE: [u8; 2] = [0, 4];

/// Who sent a frame. It indexes the arrays below.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Peer {
    Client,
    Server,
}

const CLIENT: usize = Peer::Client as usize;
const SERVER: usize = Peer::Server as usize;

#[derive(Clone, Copy, Default)]
struct FrameHeader {
    kind: u8,
    flags: u8,
    stream: u32,
    /// How much of its payload is still to come.
    left: usize,
    /// The rest of its payload is of no interest.
    ignores_rest: bool,
}

/// A place in one direction's bytes.
#[derive(Default)]
struct FrameParser {
    /// `None` while the next frame's header is collected.
    frame: Option<FrameHeader>,
    /// The start of a header, a setting or a window's increment.
    field: Vec<u8>,
    /// A block of headers that is not yet complete ends its stream.
    headers_end_stream: bool,
}

#[derive(Default)]
struct Http2Stream {
    /// How far each side's window has moved from its initial size.
    windows: [i64; 2],
    has_ended: [bool; 2],
    has_response: bool,
    /// When `waiting_since` first found it waiting for the client, if it has not moved since.
    waiting_since: Option<Nanos>,
}

pub(super) struct Streams {
    cursors: [FrameParser; 2],
    open: FxHashMap<u32, Http2Stream>,
    newest: u32,
    /// After its GOAWAY, the server ignores later streams than this, and never ends them.
    last_allowed: u32,
    /// How much each side may still send on the connection.
    windows: [i64; 2],
    /// And on a new stream.
    initial_windows: [i64; 2],
    /// How many bytes of bodies have moved, in both directions.
    pub data_bytes: u64,
}

impl Streams {
    /// For a connection whose preface has just been read.
    pub fn new() -> Self {
        Self {
            cursors: Default::default(),
            open: FxHashMap::default(),
            newest: 0,
            last_allowed: u32::MAX,
            windows: [FIRST_WINDOW; 2],
            initial_windows: [FIRST_WINDOW; 2],
            data_bytes: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// Follows the next of the bytes that `sender` has sent.
    pub fn follow(&mut self, sender: Peer, mut bytes: &[u8]) {
        let side = sender as usize;
        while !bytes.is_empty() {
            let frame = match self.cursors[side].frame {
                Some(frame) => self.follow_payload(side, frame, &mut bytes),
                None => match self.cursors[side].collect::<9>(&mut bytes) {
                    Some([a, b, c, kind, flags, stream @ ..]) => {
                        let left = u32::from_be_bytes([0, a, b, c]) as usize;
                        FrameHeader {
                            kind,
                            flags,
                            stream: without_top_bit(stream),
                            left,
                            ignores_rest: false,
                        }
                    }
                    None => return,
                },
            };
            if frame.left == 0 {
                self.cursors[side].field.clear();
                self.end_frame(side, frame);
            }
            self.cursors[side].frame = (frame.left > 0).then_some(frame);
        }
    }

    /// Takes some of the frame's payload from `bytes`, and returns the frame as it is then.
    fn follow_payload(
        &mut self,
        side: usize,
        mut frame: FrameHeader,
        bytes: &mut &[u8],
    ) -> FrameHeader {
        let (mut payload, rest) = bytes.split_at(frame.left.min(bytes.len()));
        let (len, peer) = (payload.len(), 1 - side);
        let stream = self.open.get_mut(&frame.stream);
        match frame.kind {
            DATA => {
                self.data_bytes += len as u64;
                self.windows[side] -= len as i64;
                if let Some(stream) = stream {
                    (stream.windows[side], stream.waiting_since) =
                        (stream.windows[side] - len as i64, None);
                }
            }
            WINDOW_UPDATE => {
                let increment = self.cursors[side].collect(&mut payload).map_or(0, without_top_bit);
                let windows = match stream {
                    Some(stream) => Some(&mut stream.windows),
                    None => (frame.stream == 0).then_some(&mut self.windows),
                };
                windows.into_iter().for_each(|windows| windows[peer] += i64::from(increment));
            }
            GOAWAY if side == SERVER && !frame.ignores_rest => {
                if let Some(last) = self.cursors[side].collect(&mut payload).map(without_top_bit) {
                    (self.last_allowed, frame.ignores_rest) = (last, true);
                    self.open.retain(|&stream, _| stream <= last);
                }
            }
            SETTINGS => {
                while let Some::<[u8; 6]>([a, b, size @ ..]) =
                    self.cursors[side].collect(&mut payload)
                {
                    if [a, b] == INITIAL_WINDOW_SIZE {
                        self.initial_windows[peer] = u32::from_be_bytes(size).into();
                    }
                }
            }
            _ => {}
        }
        *bytes = rest;
        FrameHeader { left: frame.left - len, ..frame }
    }

    fn end_frame(&mut self, side: usize, frame: FrameHeader) {
        let mut ends_stream = frame.flags & END_STREAM != 0;
        match frame.kind {
            DATA => {}
            HEADERS | CONTINUATION => {
                if frame.kind == HEADERS {
                    self.cursors[side].headers_end_stream = ends_stream;
                }
                if frame.flags & END_HEADERS == 0 {
                    return;
                }
                ends_stream = self.cursors[side].headers_end_stream;
                let is_new = frame.stream > self.newest && frame.stream <= self.last_allowed;
                if side == CLIENT && is_new && self.open.len() < MOST_FOLLOWED {
                    self.newest = frame.stream;
                    self.open.insert(frame.stream, Http2Stream::default());
                }
            }
            RST_STREAM => _ = self.open.remove(&frame.stream),
            _ => return,
        }
        let Some(stream) = self.open.get_mut(&frame.stream) else { return };
        stream.has_ended[side] |= ends_stream;
        stream.has_response |= side == SERVER;
        if stream.has_ended == [true; 2] {
            self.open.remove(&frame.stream);
        }
    }

    /// For each stream, since when it has waited for the client. A wait counts from the first call that
    /// sees it.
    ///
    /// If the connection `has_duplex` streams, as gRPC and tunnels do, a request that stays open while
    /// it is being answered is not waiting.
    pub fn waiting_since(
        &mut self,
        now: Nanos,
        has_duplex: bool,
    ) -> impl Iterator<Item = Option<Nanos>> {
        let (shared, initial) = (self.windows, self.initial_windows);
        self.open.values_mut().map(move |stream| {
            let has_room = |side: usize| initial[side] + stream.windows[side] > 0;
            let is_responding = stream.has_response && !stream.has_ended[SERVER];
            let owes_body = !(stream.has_ended[CLIENT] || (has_duplex && is_responding));
            let awaits_body = owes_body && has_room(CLIENT) && shared[CLIENT] > 0;
            let awaits_room = is_responding && !(has_room(SERVER) && shared[SERVER] > 0);
            let waits = awaits_body || awaits_room;
            stream.waiting_since = waits.then(|| stream.waiting_since.unwrap_or(now));
            stream.waiting_since
        })
    }
}

impl FrameParser {
    /// Moves bytes to the field, and takes that once it has `N`.
    fn collect<const N: usize>(&mut self, bytes: &mut &[u8]) -> Option<[u8; N]> {
        let (now, later) = bytes.split_at(bytes.len().min(N - self.field.len()));
        self.field.extend_from_slice(now);
        *bytes = later;
        self.field[..].try_into().ok().inspect(|_| self.field.clear())
    }
}

/// That bit of a stream's number or a window's increment is reserved.
fn without_top_bit(bytes: [u8; 4]) -> u32 {
    u32::from_be_bytes(bytes) & !(1 << 31)
}

#[cfg(test)]
mod tests {
    use super::Peer::{Client, Server};
    use super::*;

    const WHOLE: u8 = END_HEADERS | END_STREAM;

    /// Follows the frames in pieces of every size, and returns whether each stream waits.
    fn waits(has_duplex: bool, frames: &[(Peer, u8, u8, u32, &[u8])]) -> Vec<bool> {
        let outcomes = [1, 2, 7, usize::MAX].map(|piece| {
            let mut streams = Streams::new();
            for &(sender, kind, flags, stream, payload) in frames {
                let len = (payload.len() as u32).to_be_bytes();
                let frame = [&len[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat();
                frame.chunks(piece).for_each(|bytes| streams.follow(sender, bytes));
            }
            Vec::from_iter(streams.waiting_since(1, has_duplex).map(|since| since.is_some()))
        });
        assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]));
        outcomes[0].clone()
    }

    #[test]
    fn a_stream_is_open_from_its_last_header_until_both_sides_end_or_one_resets() {
        let (begun, rest) = (
            (Client, HEADERS, END_STREAM, 1, &b"a"[..]),
            (Client, CONTINUATION, END_HEADERS, 1, &b"b"[..]),
        );
        assert!(waits(false, &[begun]).is_empty());
        assert_eq!(waits(false, &[begun, rest]), [false]);
        assert!(waits(false, &[begun, rest, (Server, HEADERS, WHOLE, 1, b"c")]).is_empty());
        assert!(waits(false, &[begun, rest, (Client, RST_STREAM, 0, 1, &[0; 4])]).is_empty());
    }

    #[test]
    fn streams_that_a_goaway_leaves_out_are_not_open() {
        let get = |stream| (Client, HEADERS, WHOLE, stream, &b""[..]);
        let goaway = (Server, GOAWAY, 0, 0, &[0, 0, 0, 1, 0, 0, 0, 0][..]);
        assert_eq!(waits(false, &[get(1), get(3), goaway, get(5)]), [false]);
    }

    #[test]
    fn a_request_waits_for_its_body_only_while_the_client_may_send_it() {
        let (post, full) =
            ((Client, HEADERS, END_HEADERS, 1, &b""[..]), (Client, DATA, 0, 1, &[0; 65_535][..]));
        let room = [0, 1].map(|stream| (Server, WINDOW_UPDATE, 0, stream, &[0, 0, 0, 1][..]));
        assert_eq!(waits(false, &[post]), [true]);
        assert_eq!(waits(false, &[post, (Client, DATA, END_STREAM, 1, b"")]), [false]);
        assert_eq!(waits(false, &[post, full, room[0]]), [false]);
        assert_eq!(waits(false, &[post, full, room[0], room[1]]), [true]);
        let answer = (Server, HEADERS, END_HEADERS, 1, &b""[..]);
        assert_eq!(
            [waits(false, &[post, answer]), waits(true, &[post, answer])],
            [[true], [false]]
        );
    }

    #[test]
    fn a_response_waits_once_the_clients_window_is_used_up() {
        let small_window = (Client, SETTINGS, 0, 0, &[0, 3, 0, 0, 0, 9, 0, 4, 0, 0, 0, 2][..]);
        let begun = [
            small_window,
            (Client, HEADERS, WHOLE, 1, b""),
            (Server, HEADERS, END_HEADERS, 1, b""),
        ];
        let (byte, room) =
            ((Server, DATA, 0, 1, &b"x"[..]), (Client, WINDOW_UPDATE, 0, 1, &[0, 0, 0, 1][..]));
        assert_eq!(waits(false, &[&begun[..], &[byte]].concat()), [false]);
        assert_eq!(waits(false, &[&begun[..], &[byte, byte]].concat()), [true]);
        assert_eq!(waits(false, &[&begun[..], &[byte, byte, room]].concat()), [false]);
    }
}

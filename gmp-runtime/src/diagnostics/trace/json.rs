//! The spelling of Chrome's trace event format.

use super::TraceSummary;
use gmp_core::Nanos;
use std::fmt::Write;

/// The end of a document whose writing failed.
pub(super) const CUT_SHORT: &[u8] = b"\n],\"otherData\":{\"cut_short\":true}}\n";

/// A name is repeated on every slice, so it is cut after this many bytes.
const TEXT_LIMIT: usize = 1024;

/// Viewers show this number beside a track's name, and give 0 and 1 meanings of their own.
const FIRST_THREAD: u64 = 1000;

/// Appends to a document.
pub(super) struct Json<'a>(pub &'a mut String);

impl Json<'_> {
    pub fn begin_document(self, title: &str) {
        self.raw(r#"{"displayTimeUnit":"ns","traceEvents":["#)
            .raw("\n")
            .raw(r#"{"ph":"M","pid":1,"name":"process_name","args":{"name":"#)
            .text(title)
            .raw("}}");
    }

    pub fn end_document(self, summary: TraceSummary) {
        self.raw("\n]")
            .raw(r#","otherData":{"written":"#)
            .number(summary.written)
            .field("dropped", summary.dropped)
            .raw("}}\n");
    }

    /// Opens an event's object. Tracks are shown as threads.
    #[inline]
    pub fn event(self, phase: &str, track: usize, time: Nanos) -> Self {
        self.raw(",\n{\"ph\":\"")
            .raw(phase)
            .raw(r#"","pid":1,"tid":"#)
            .number(FIRST_THREAD + track as u64)
            .raw(r#","ts":"#)
            .micros(time)
    }

    #[inline]
    pub fn slice(self, track: usize, from: Nanos, until: Nanos) -> Self {
        self.event("X", track, from).raw(r#","dur":"#).micros(until - from)
    }

    /// `category` and `name` are the runtime's own, and need no escapes.
    #[inline]
    pub fn titled(self, category: &str, name: &str) -> Self {
        self.raw(r#","cat":""#).raw(category).raw(r#"","name":""#).raw(name).raw("\"")
    }

    #[inline]
    pub fn field(self, key: &str, value: u64) -> Self {
        self.raw(",\"").raw(key).raw("\":").number(value)
    }

    #[inline]
    pub fn raw(self, json: &str) -> Self {
        self.0.push_str(json);
        self
    }

    #[inline]
    pub fn number(self, number: u64) -> Self {
        self.raw(itoa::Buffer::new().format(number))
    }

    fn micros(self, nanos: Nanos) -> Self {
        let mut fraction = itoa::Buffer::new();
        self.number(nanos / 1000).raw(".").raw(&fraction.format(1000 + nanos % 1000)[1..])
    }

    /// A string that stays one even if the document is pasted into a page's script. It escapes no
    /// more than it must, since Perfetto 52 may show a `\u` escape as it is spelt.
    pub fn text(self, text: &str) -> Self {
        self.0.push('"');
        for (at, character) in text.char_indices() {
            let is_unsafe = match character {
                '<' => text[at + 1..].starts_with(['/', '!']),
                // Perfetto 52 misses the end of a string that ends in `\\`.
                '\\' | '\u{2028}' | '\u{2029}' => true,
                _ => character.is_control(),
            };
            match character {
                _ if at >= TEXT_LIMIT => return self.raw("…\""),
                _ if is_unsafe => _ = write!(self.0, "\\u{:04x}", u32::from(character)),
                '"' => self.0.push_str("\\\""),
                _ => self.0.push(character),
            }
        }
        self.raw("\"")
    }
}

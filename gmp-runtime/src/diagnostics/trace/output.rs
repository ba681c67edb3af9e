//! The file of a trace. After each write it is a whole document, whose end the next one replaces.

use super::json;
use super::timeline::Timeline;
use crate::sys;
use crate::util::DebugOptions;
use gmp_core::Nanos;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

pub(super) struct Output {
    file: File,
    /// How many bytes are final. A pipe or device has `None`, and gets its end only once.
    final_len: Option<u64>,
    /// The size at which a file stops growing.
    limit: u64,
}

impl Output {
    /// The size at which a new file would stop growing.
    pub fn limit() -> u64 {
        DebugOptions::of_process().trace_size.min(sys::longest_file())
    }

    pub fn create(path: &Path) -> io::Result<Self> {
        let file = File::options().write(true).create(true).truncate(false).open(path)?;
        let limit = Self::limit();
        if !file.metadata()?.is_file() {
            return Ok(Self { file, final_len: None, limit });
        }
        if !sys::try_lock_file(&file) {
            return Err(io::Error::new(io::ErrorKind::ResourceBusy, "another trace is writing it"));
        }
        let output = Self { file, final_len: Some(0), limit };
        output.file.set_len(0)?;
        Ok(output)
    }

    /// Moves the timeline's text to the file, and ends the document as it would end at `time`.
    pub fn append(&mut self, timeline: &mut Timeline, time: Nanos) -> io::Result<()> {
        match self.final_len {
            Some(_) => self.finish(timeline, time),
            None => self.write(timeline, 0),
        }
    }

    pub fn finish(&mut self, timeline: &mut Timeline, time: Nanos) -> io::Result<()> {
        let lasting = timeline.text.len();
        timeline.draw_end(time);
        self.write(timeline, lasting)
    }

    /// The next write begins after the first `lasting` bytes of this one.
    fn write(&mut self, timeline: &mut Timeline, lasting: usize) -> io::Result<()> {
        let text = timeline.text.as_bytes();
        let result = match self.final_len {
            None => self.file.write_all(text),
            Some(at) => self.replace_from(at, text).inspect_err(|_| {
                // This is shorter than the end that it replaces, so it fits on a full disk.
                let _ = self.replace_from(at, if at == 0 { b"" } else { json::CUT_SHORT });
            }),
        };
        self.final_len = self.final_len.map(|at| at + lasting as u64);
        timeline.text.clear();
        result
    }

    fn replace_from(&self, at: u64, text: &[u8]) -> io::Result<()> {
        if at + text.len() as u64 > self.limit {
            let problem = format!(
                "it has reached its limit of {} bytes; `GMP_DEBUG=tracesize=<megabytes>` sets another",
                self.limit
            );
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, problem));
        }
        self.file.write_all_at(text, at)?;
        self.file.set_len(at + text.len() as u64)
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        sys::unlock_file(&self.file);
    }
}

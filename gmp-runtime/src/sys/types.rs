//! What both platforms report in the same form.

use super::{Memory, Registers};
use std::ops::Range;

/// How many CPUs the process has.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cpus {
    /// Those on which its threads can run at the same moment.
    pub allowed: usize,
    /// Those that its quota lets it keep busy.
    pub usable: usize,
}

/// The program, or one of its shared libraries.
#[derive(Debug, Default)]
pub(crate) struct LoadedObject {
    pub code: Vec<Range<usize>>,
    /// All that is mapped, the code included.
    pub segments: Vec<Range<usize>>,
    /// Its `.eh_frame_hdr`.
    pub unwind_index: Option<Range<usize>>,
}

/// Where a signal has found a thread.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Interruption {
    pub registers: Registers,
    pub at_safe_point: bool,
}

impl Memory {
    /// As much of `range` as is mapped, from its start.
    pub fn copy(&self, range: Range<usize>) -> Vec<u8> {
        let mut bytes = vec![0; range.len()];
        let read = self.read(range.start, &mut bytes);
        bytes.truncate(read);
        bytes
    }

    /// The whole words of that.
    pub fn words(&self, range: Range<usize>) -> Vec<usize> {
        self.copy(range).as_chunks().0.iter().copied().map(usize::from_ne_bytes).collect()
    }
}

//! The stacks of Gs that hold threads.
//!
//! Taking one only copies it (`take.rs`). It is unwound (`unwind.rs`) and its functions are named when
//! it is shown, so a report whose stack nobody reads stays cheap.

mod take;
mod unwind;

pub(super) use take::take_stacks;
pub(super) use unwind::Unwinder;

use crate::sched::StackCopy;
use std::path::PathBuf;
use std::sync::Arc;
use std::{fmt, ptr};

/// The function through which every G is polled. The frames above it are the scheduler's.
const POLL: &str = "::g::cell::advance";

/// Where a G's thread was. It prints as one frame after another, innermost first.
#[derive(Clone)]
pub struct Stack(Taken);

#[derive(Clone)]
enum Taken {
    Copy(Arc<StackCopy>),
    /// An address within each frame's current instruction.
    Unwound(Vec<usize>),
    /// With the reason.
    Missing(&'static str),
}

/// One call in a [`Stack`]. Only a program that is built with line tables has files, lines and the calls
/// that were inlined.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// The function's full name, or its address if the program was stripped.
    pub function: String,
    /// The source file.
    pub file: Option<PathBuf>,
    /// The line in it.
    pub line: Option<u32>,
}

impl Stack {
    pub(super) fn missing(reason: &'static str) -> Self {
        Self(Taken::Missing(reason))
    }

    /// Its calls, innermost first. It is empty if the stack could not be taken. The first call in a
    /// process reads the program's symbols, and keeps them.
    pub fn frames(&self) -> Vec<Frame> {
        name_frames(&self.unwind(&mut Unwinder::default()).unwrap_or_default())
    }

    pub(super) fn unwind(&self, unwinder: &mut Unwinder) -> Unwound {
        match &self.0 {
            Taken::Copy(copy) => Ok(unwinder.unwind(copy)),
            Taken::Unwound(addresses) => Ok(addresses.clone()),
            Taken::Missing(reason) => Err(reason),
        }
    }
}

/// A stack's addresses, or why there are none.
pub(super) type Unwound = Result<Vec<usize>, &'static str>;

fn name_frames(addresses: &[usize]) -> Vec<Frame> {
    let mut frames = Vec::new();
    for &address in addresses {
        let (before, unnamed) = (frames.len(), || format!("{address:#x}"));
        // It takes a return address, and looks at the byte before.
        backtrace::resolve(ptr::without_provenance_mut(address + 1), |symbol| {
            let function = symbol.name().map_or_else(unnamed, |name| format!("{name:#}"));
            let file = symbol.filename().map(Into::into);
            frames.push(Frame { function, file, line: symbol.lineno() });
        });
        if frames.len() == before {
            frames.push(Frame { function: unnamed(), file: None, line: None });
        }
    }
    let poll = frames.iter().rposition(|frame| frame.function.contains(POLL));
    frames.truncate(poll.map_or(usize::MAX, |at| at + 1));
    frames
}

pub(super) fn write_stack(f: &mut fmt::Formatter<'_>, stack: &Unwound) -> fmt::Result {
    let frames = match stack {
        Ok(addresses) => name_frames(addresses),
        Err(reason) => return write!(f, "    no stack: {reason}"),
    };
    let lines: Vec<_> = frames.iter().map(|frame| format!("    {frame}")).collect();
    f.write_str(&lines.join("\n"))?;
    // The C library may have lines when the program has none.
    if frames.last().is_some_and(|outermost| outermost.line.is_none()) {
        f.write_str("\n    (for files and lines, build with `debug = \"line-tables-only\"`)")?;
    }
    Ok(())
}

impl fmt::Display for Stack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_stack(f, &self.unwind(&mut Unwinder::default()))
    }
}

/// It shows nothing of the copy, which holds the G's data.
impl fmt::Debug for Stack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stack").finish_non_exhaustive()
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.function)?;
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "\n        at {}:{line}", file.display()),
            _ => Ok(()),
        }
    }
}

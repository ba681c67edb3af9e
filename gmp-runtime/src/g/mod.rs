//! The G: one cell behind one thin pointer, holding a state word, a label, an id, a future and then
//! its output.
//!
//! # Who may touch what
//!
//! 1. Four kinds of holder keep a cell allocated, each with its own part of the state word: the
//!    unfinished G itself (`LIVE`), the thread that runs it (`RUNNING`), its [`JoinHandle`]
//!    (`HANDLE`) and its wakers (a count). Whoever releases the last hold frees the cell.
//! 2. A [`Runnable`] exists exactly while the G is `LIVE` and `QUEUED` but not `RUNNING`. Whoever
//!    brings that state about makes it.
//! 3. The future belongs to the thread that set `RUNNING`.
//! 4. The output belongs to that thread until it clears `LIVE`. From then on it belongs to the
//!    handle; if there is none, it is dropped before `LIVE` is cleared.
//! 5. The joiner's waker belongs to the handle while `JOINING` is clear. While that is set, the
//!    handle may take it back only if the G is `LIVE`, and otherwise the finishing thread takes it.
//! 6. The state word, the label and the id are only ever accessed atomically, even in a free cell, so
//!    that the [`GPool`] can list its live Gs by reading its own memory. No G is registered anywhere.
//! 7. An allocated cell keeps its [`GPool`], and so its runtime, allocated.
//! 8. A handle may set `TAKEN` while no thread runs the G. The future and the output then belong to
//!    the handle, whatever rules 3 and 4 say, and the G ends without touching them.

mod abort;
mod activity;
mod cache;
mod cell;
mod error;
mod id;
mod join;
mod label;
mod memory;
mod names;
mod pool;
mod runnable;
mod state;
mod waker;

pub use abort::AbortHandle;
#[cfg(feature = "hyper")]
pub(crate) use activity::rename_running;
pub(crate) use activity::{
    ActivitySnapshot, BlockReason, ThreadActivity, forget_waits, giving_up, note_started,
    note_wait, noted, running_here, running_on,
};
pub(crate) use cache::CellCache;
pub(crate) use cell::{BlockingJob, GAddress, Kind, LARGEST_POOLED, Plain, create};
pub(crate) use error::Cancellation;
pub use error::JoinError;
pub use id::Id;
pub(crate) use id::IdSource;
pub use join::JoinHandle;
pub use label::{GKind, WaitReason};
pub(crate) use label::{Label, Waits};
pub(crate) use pool::{GPool, GSnapshot, Schedule};
pub use runnable::Runnable;
pub(crate) use state::{RunState, STAMP_BITS};
pub(crate) use waker::is_own_waker;

/// Where a G was spawned.
pub(crate) type Site = &'static std::panic::Location<'static>;

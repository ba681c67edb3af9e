//! Why a G gave no output.

use super::Id;
use std::any::Any;
use std::sync::{Mutex, PoisonError};
use std::{fmt, io, panic};

type PanicPayload = Box<dyn Any + Send>;

/// The payload with which a deterministic runtime unwinds a wait that can never end.
pub(crate) struct Cancellation;

impl Cancellation {
    /// It prints nothing, and the G counts as cancelled.
    #[cold]
    #[inline(never)]
    pub fn raise() -> ! {
        panic::resume_unwind(Box::new(Self))
    }
}

/// A G panicked, or was cancelled by [`abort`](crate::JoinHandle::abort) or by shutdown.
// The box keeps it to one word in every cell.
pub struct JoinError(Box<Details>);

struct Details {
    id: Id,
    /// The mutex makes the error `Sync`.
    panic: Option<Mutex<PanicPayload>>,
}

impl JoinError {
    #[inline(never)]
    pub(super) fn cancelled(id: Id) -> Self {
        Self(Box::new(Details { id, panic: None }))
    }

    #[cold]
    pub(crate) fn panicked(id: Id, payload: PanicPayload) -> Self {
        let panic = (!payload.is::<Cancellation>()).then(|| Mutex::new(payload));
        Self(Box::new(Details { id, panic }))
    }

    /// Which G it was.
    pub fn id(&self) -> Id {
        self.0.id
    }

    /// Whether the G panicked, as it ran or as it was dropped.
    pub fn is_panic(&self) -> bool {
        self.0.panic.is_some()
    }

    /// Whether the G was dropped before it finished.
    pub fn is_cancelled(&self) -> bool {
        self.0.panic.is_none()
    }

    /// The panic's payload, for [`std::panic::resume_unwind`].
    ///
    /// # Panics
    /// If the G was cancelled.
    #[track_caller]
    pub fn into_panic(self) -> Box<dyn Any + Send> {
        self.try_into_panic().expect("the G did not panic")
    }

    /// The panic's payload, or this error back if the G was cancelled.
    pub fn try_into_panic(mut self) -> Result<Box<dyn Any + Send>, Self> {
        let payload = self.0.panic.take().ok_or(self)?;
        Ok(payload.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { id, panic } = &*self.0;
        let Some(payload) = panic else { return write!(f, "the G was cancelled (id {id})") };
        let payload = payload.lock().unwrap_or_else(PoisonError::into_inner);
        let formatted = || payload.downcast_ref::<String>().map(String::as_str);
        match payload.downcast_ref::<&str>().copied().or_else(formatted) {
            Some(message) => write!(f, "the G panicked: {message} (id {id})"),
            None => write!(f, "the G panicked (id {id})"),
        }
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JoinError({self})")
    }
}

impl std::error::Error for JoinError {}

impl From<JoinError> for io::Error {
    fn from(error: JoinError) -> Self {
        Self::other(error)
    }
}

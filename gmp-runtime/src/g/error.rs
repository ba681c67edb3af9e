//! Why a G gave no output.

use std::any::Any;
use std::sync::{Mutex, PoisonError};
use std::{fmt, io};

type PanicPayload = Box<dyn Any + Send>;

/// A G panicked, or was cancelled by [`abort`](crate::JoinHandle::abort) or by shutdown.
pub struct JoinError {
    // The mutex makes the error `Sync`, and the box keeps it to one word in every cell.
    panic: Option<Box<Mutex<PanicPayload>>>,
}

impl JoinError {
    pub(super) fn cancelled() -> Self {
        Self { panic: None }
    }

    #[cold]
    pub(crate) fn panicked(payload: PanicPayload) -> Self {
        Self { panic: Some(Box::new(Mutex::new(payload))) }
    }

    /// Whether the G panicked, as it ran or as it was dropped.
    pub fn is_panic(&self) -> bool {
        self.panic.is_some()
    }

    /// Whether the G was dropped before it finished.
    pub fn is_cancelled(&self) -> bool {
        self.panic.is_none()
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
    pub fn try_into_panic(self) -> Result<Box<dyn Any + Send>, Self> {
        let payload = self.panic.ok_or_else(Self::cancelled)?;
        Ok(payload.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(payload) = &self.panic else { return f.write_str("the G was cancelled") };
        let payload = payload.lock().unwrap_or_else(PoisonError::into_inner);
        let formatted = || payload.downcast_ref::<String>().map(String::as_str);
        match payload.downcast_ref::<&str>().copied().or_else(formatted) {
            Some(message) => write!(f, "the G panicked: {message}"),
            None => f.write_str("the G panicked"),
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

//! Why a task gave no output. Programs match on its messages, so they are tokio's.

use super::Id;
use std::any::Any;
use std::sync::{Mutex, PoisonError};
use std::{fmt, io};

type Payload = Box<dyn Any + Send>;

/// Why a task gave no output.
pub struct JoinError {
    id: Id,
    /// The mutex makes the error `Sync`.
    panic: Option<Mutex<Payload>>,
}

impl JoinError {
    pub(super) fn new(id: Id, panic: Option<Payload>) -> Self {
        Self { id, panic: panic.map(Mutex::new) }
    }

    /// Whether the task was aborted, or its runtime shut down.
    pub fn is_cancelled(&self) -> bool {
        self.panic.is_none()
    }

    /// Whether the task panicked.
    pub fn is_panic(&self) -> bool {
        self.panic.is_some()
    }

    /// What the task panicked with. This panics if it did not.
    #[track_caller]
    pub fn into_panic(self) -> Box<dyn Any + Send + 'static> {
        self.try_into_panic().expect("the task did not panic")
    }

    /// What the task panicked with, if it did.
    pub fn try_into_panic(self) -> Result<Box<dyn Any + Send + 'static>, Self> {
        match self.panic {
            Some(payload) => Ok(payload.into_inner().unwrap_or_else(PoisonError::into_inner)),
            None => Err(self),
        }
    }

    /// The task's id.
    pub fn id(&self) -> Id {
        self.id
    }

    fn message(&self) -> Option<String> {
        let payload = self.panic.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner);
        let literal = || payload.downcast_ref::<&str>().map(|&text| text.to_owned());
        payload.downcast_ref::<String>().cloned().or_else(literal)
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.message() {
            Some(message) => write!(f, "task {} panicked with message {message:?}", self.id),
            None if self.is_panic() => write!(f, "task {} panicked", self.id),
            None => write!(f, "task {} was cancelled", self.id),
        }
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.message() {
            Some(message) => write!(f, "JoinError::Panic({:?}, {message:?}, ...)", self.id),
            None if self.is_panic() => write!(f, "JoinError::Panic({:?}, ...)", self.id),
            None => write!(f, "JoinError::Cancelled({:?})", self.id),
        }
    }
}

impl std::error::Error for JoinError {}

impl From<JoinError> for io::Error {
    fn from(error: JoinError) -> Self {
        Self::other(if error.is_panic() { "task panicked" } else { "task was cancelled" })
    }
}
